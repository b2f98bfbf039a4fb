#include "platform/cluster/target_text.h"

#include <algorithm>
#include <map>
#include <protozero/pbf_writer.hpp>

#include "stablehlo/text/scanner.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun {
namespace {

constexpr int max_depth = 16;

enum class Kind { integer, real, text, message };

struct Field {
  std::uint32_t number;
  Kind kind;
};

using Schema = std::map<std::string_view, Field>;

/// By the name of the field that holds the message, which is empty for the whole.
const Schema& schema_of(std::string_view holder) {
  using enum Kind;
  static const Schema version = {
      {"major", {1, integer}}, {"minor", {2, integer}}, {"patch", {3, integer}}};
  static const std::map<std::string_view, Schema> schemas = {
      {"",
       {{"gpu_device_info", {1, message}},
        {"platform_name", {4, text}},
        {"dnn_version_info", {5, message}},
        {"device_description_str", {7, text}},
        {"runtime_version", {8, message}}}},
      {"gpu_device_info",
       {{"threads_per_block_limit", {1, integer}},
        {"threads_per_warp", {2, integer}},
        {"shared_memory_per_block", {3, integer}},
        {"shared_memory_per_core", {4, integer}},
        {"threads_per_core_limit", {5, integer}},
        {"core_count", {6, integer}},
        {"fpus_per_core", {7, integer}},
        {"block_dim_limit_x", {8, integer}},
        {"block_dim_limit_y", {9, integer}},
        {"block_dim_limit_z", {10, integer}},
        {"memory_bandwidth", {11, integer}},
        {"l2_cache_size", {12, integer}},
        {"clock_rate_ghz", {13, real}},
        {"device_memory_size", {14, integer}},
        {"shared_memory_per_block_optin", {15, integer}},
        {"cuda_compute_capability", {16, message}},
        {"rocm_compute_capability", {17, message}},
        {"registers_per_core_limit", {18, integer}},
        {"registers_per_block_limit", {19, integer}},
        {"driver_version", {23, text}},
        {"runtime_version", {25, text}},
        {"compile_time_toolkit_version", {26, text}},
        {"dnn_version", {27, text}},
        {"cub_version", {28, text}},
        {"device_vendor", {30, text}},
        {"name", {34, text}},
        {"thread_dim_limit_x", {37, integer}},
        {"thread_dim_limit_y", {38, integer}},
        {"thread_dim_limit_z", {39, integer}},
        {"reserved_shared_memory_per_block", {44, integer}},
        {"max_blocks_per_multiprocessor", {45, integer}},
        {"collective_memory_granularity", {46, integer}}}},
      {"cuda_compute_capability",
       {{"major", {1, integer}}, {"minor", {2, integer}}, {"feature_extension", {3, integer}}}},
      {"rocm_compute_capability", {{"gcn_arch_name", {1, text}}}},
      {"dnn_version_info", version},
      {"runtime_version", version},
  };
  static const Schema unknown;
  const auto entry = schemas.find(holder);
  return entry == schemas.end() ? unknown : entry->second;
}

std::string without_comments(std::string_view text) {
  std::string kept;
  bool quoted = false;
  bool in_comment = false;
  for (const char c : text) {
    if (c == '\n' || c == '\r') quoted = in_comment = false;
    if (c == '"') quoted = !quoted;
    if (c == '#' && !quoted) in_comment = true;
    if (!in_comment) kept += c;
  }
  return kept;
}

class TextEncoder {
 public:
  explicit TextEncoder(std::string_view text) : scanner_(text) {}

  /// Its fields come out in order of number, and zeros are left out, as protobuf writes them.
  std::string message(std::string_view name, int depth) {
    if (depth > max_depth)
      reject("line {}: it nests over {} deep", scanner_.position().line, max_depth);
    std::map<std::uint32_t, std::string> fields;
    while (depth == 0 ? !scanner_.done() : !scanner_.accept("}")) {
      if (scanner_.done()) scanner_.expect("}");
      const std::string_view key = scanner_.next();
      if (scanner_.peek() != "{") scanner_.expect(":");
      const bool is_message = scanner_.accept("{");
      const std::string value = is_message ? message(key, depth + 1) : scalar();
      if (!scanner_.accept(",")) scanner_.accept(";");
      const auto known = schema_of(name).find(key);
      if (known == schema_of(name).end()) continue;
      require(is_message == (known->second.kind == Kind::message), key);
      if (!fields.emplace(known->second.number, encode(key, known->second, value)).second)
        reject("it sets {} twice", key);
    }
    std::string bytes;
    for (const auto& [number, field] : fields) bytes += field;
    return bytes;
  }

 private:
  void require(bool understood, std::string_view key) const {
    if (!understood)
      reject("line {}: {} has a value of the wrong kind", scanner_.position().line, key);
  }

  std::string scalar() {
    std::string value(scanner_.next_group());
    while (value == "-" || scanner_.peek() == "+" || scanner_.peek() == "-" ||
           value.ends_with('+') || value.ends_with('-')) {
      value += scanner_.next_group();
    }
    return value;
  }

  std::string encode(std::string_view key, Field field, const std::string& value) const {
    std::string bytes;
    protozero::pbf_writer writer(bytes);
    if (field.kind == Kind::message) {
      writer.add_message(field.number, value);
    } else if (field.kind == Kind::text) {
      require(value.size() >= 2 && value.starts_with('"') && value.ends_with('"'), key);
      if (value.size() > 2) writer.add_string(field.number, value.substr(1, value.size() - 2));
    } else if (field.kind == Kind::real) {
      const std::optional<float> number = parse_number<float>(value);
      require(number.has_value(), key);
      if (*number != 0) writer.add_float(field.number, *number);
    } else {
      constexpr std::array extensions = {"UNSPECIFIED", "NONE", "ACCELERATED_FEATURES",
                                         "FAMILY_COMPATIBLE_FEATURES"};
      const auto* named = std::ranges::find(extensions, value);
      const auto number = named != extensions.end() ? named - extensions.begin()
                                                    : parse_number<std::int64_t>(value);
      require(number.has_value(), key);
      if (*number != 0) writer.add_int64(field.number, *number);
    }
    return bytes;
  }

  text::Scanner scanner_;
};

}  // namespace

std::string encode_target_text(std::string_view text) {
  const std::string plain = without_comments(plain_text(text));
  return TextEncoder(plain).message("", 0);
}

}  // namespace pjrun
