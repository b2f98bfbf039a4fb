#include "plan/bundle.h"

#include "support/attribute_json.h"
#include "support/byte_reader.h"
#include "support/hash.h"
#include "support/message.h"

namespace pjrun {
namespace {

// As in PNG, the first byte and the line end show a transfer in text mode.
constexpr std::string_view magic = "\x89pjrun\r\n";
constexpr std::uint64_t format_version = 4;

enum Part { manifest_part, source_part, first_code_part };

Json to_json(const Bundle::Entry& entry) {
  const BundledCode& about = entry.about;
  Json json = {{"target", about.target},
               {"platform", about.platform},
               {"engine", to_string(about.engine)},
               {"dimensions", about.dimensions},
               {"vjp_order", entry.vjp_order},
               {"input_shapes", entry.input_shapes},
               {"features", entry.features},
               {"plugin", entry.plugin}};
  if (about.memory_needed) json["memory_needed"] = *about.memory_needed;
  if (about.memory_available) json["memory_available"] = *about.memory_available;
  return json;
}

Bundle::Entry from_json(const Json& json, SharedBytes code) {
  Bundle::Entry entry = {
      .about = {.target = json.at("target"),
                .platform = json.at("platform"),
                .engine = json.at("engine") == "direct" ? Engine::direct : Engine::pjrt,
                .dimensions = json.at("dimensions").get<Dimensions>()},
      .vjp_order = json.at("vjp_order"),
      .input_shapes = json.at("input_shapes").get<std::vector<Shape>>(),
      .features = json.at("features").get<std::vector<std::string>>(),
      .plugin = json.at("plugin"),
      .code = std::move(code)};
  if (json.contains("memory_needed"))
    entry.about.memory_needed = json["memory_needed"].get<std::int64_t>();
  if (json.contains("memory_available"))
    entry.about.memory_available = json["memory_available"].get<std::int64_t>();
  if (entry.features.empty()) reject("its code names no hardware");
  return entry;
}

Bundle parse(const SharedBytes& bytes, std::uint64_t version) {
  // The older formats have the same layout.
  const bool is_outdated = version < format_version;
  Message parts = read_message(bytes);
  const SharedBytes checksum = parts.back();
  parts.pop_back();
  if (parts.size() < first_code_part || checksum.view() != digest(view_of(parts)))
    reject("its checksum is wrong");
  const auto is_shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > 8) reject("its manifest nests too deeply");
    return true;
  };
  const Json manifest = Json::parse(parts[manifest_part].view(), is_shallow);
  // The checksum does not cover the header.
  if (manifest.value("format", version) != version) reject("its format's number is wrong");
  Bundle bundle = {.source = parts[source_part], .is_outdated = is_outdated};
  for (const Json& entry : manifest.at("code")) {
    const SharedBytes& code = parts.at(first_code_part + bundle.entries.size());
    bundle.entries.push_back(from_json(entry, is_outdated ? SharedBytes() : code));
  }
  return bundle;
}

}  // namespace

bool Bundle::is_one(std::string_view bytes) {
  return bytes.starts_with(magic.substr(0, magic.find('\r')));
}

Bundle Bundle::read(const SharedBytes& bytes) {
  ByteReader reader(bytes.view());
  try {
    if (reader.take(magic.size()) != magic) reject("it was copied as text");
    const auto version = reader.read<std::uint64_t>();
    if (version == 0 || version > format_version)
      reject("it has format version {}, and this pjrun reads up to {}; a newer one may", version,
             format_version);
    return parse(bytes.share(reader.rest()), version);
  } catch (const std::exception& error) {
    reject("it is a bundle that is damaged or unreadable: {}", error.what());
  }
}

void Bundle::write(const File& file) const {
  Json manifest = {{"pjrun", version()}, {"format", format_version}, {"code", Json::array()}};
  for (const Entry& entry : entries) manifest["code"].push_back(to_json(entry));
  const std::string text = manifest.dump(-1, ' ', false, Json::error_handler_t::replace);
  MessageView parts = {text, source.view()};
  for (const Entry& entry : entries) parts.push_back(entry.code.view());
  const std::string checksum = digest(parts);
  parts.push_back(checksum);
  file.write(magic);
  file.write(bytes_of(format_version));
  write_message(file, parts);
}

}  // namespace pjrun
