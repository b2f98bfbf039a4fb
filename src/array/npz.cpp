#include "array/npz.h"

#include <zip.h>

#include <array>
#include <deque>
#include <memory>

#include "array/npy.h"
#include "base/fail.h"
#include "base/text.h"

namespace pjrun {
namespace {

constexpr std::string_view member_suffix = ".npy";
constexpr std::size_t max_members = 1'000'000;
// What deflate can reach. A member that claims more is lying, or built to exhaust memory.
constexpr std::size_t max_compression_ratio = 1100;

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Member = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;
using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

Source memory_source(std::string_view bytes) {
  Source source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free);
  if (!source) throw std::bad_alloc();
  return source;
}

Archive open_archive(const Source& source, int flags) {
  zip_error_t error;
  zip_error_init(&error);
  Archive archive(zip_open_from_source(source.get(), flags, &error), zip_discard);
  const std::string reason = archive ? "" : zip_error_strerror(&error);
  zip_error_fini(&error);
  if (!archive) reject("it is a truncated or damaged .npz archive ({})", reason);
  // The archive took over one reference.
  zip_source_keep(source.get());
  return archive;
}

NamedArray read_member(zip_t* archive, const zip_stat_t& entry) {
  const Member member(zip_fopen_index(archive, entry.index, 0), zip_fclose);
  if (!member) reject("{}", zip_strerror(archive));
  const auto read_some = [&](std::span<std::byte> to) {
    const zip_int64_t count = zip_fread(member.get(), to.data(), to.size());
    if (count < 0) reject("it is damaged ({})", zip_file_strerror(member.get()));
    return static_cast<std::size_t>(count);
  };
  const auto read_exactly = [&](std::span<std::byte> to) {
    while (!to.empty()) {
      const std::size_t count = read_some(to);
      if (count == 0) reject("it is truncated");
      to = to.subspan(count);
    }
  };
  NamedArray array = read_npy(read_exactly, entry.size);
  // libzip checks the CRC only on reaching the end.
  std::array<std::byte, 1> beyond = {};
  if (read_some(beyond) != 0) reject("it is longer than the archive says");
  return array;
}

/// Folders, and what macOS adds to an archive that it re-zips.
bool is_clutter(std::string_view name) {
  return name.ends_with('/') || name.starts_with("__MACOSX/") || name.ends_with(".DS_Store");
}

}  // namespace

std::vector<NamedArray> read_npz(std::string_view bytes) {
  const Archive archive = open_archive(memory_source(bytes), ZIP_RDONLY);
  const auto count = static_cast<std::size_t>(zip_get_num_entries(archive.get(), 0));
  if (count > max_members) reject("it has {} members, and the limit is {}", count, max_members);
  std::size_t budget = bytes.size() * max_compression_ratio;
  std::vector<NamedArray> arrays;
  for (std::size_t index = 0; index < count; ++index) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), index, 0, &entry) != 0) {
      reject("{}", zip_strerror(archive.get()));
    }
    std::string_view name = entry.name;
    if (is_clutter(name)) continue;
    if (name.ends_with(".pkl")) {
      reject("it is a PyTorch pickle, which pjrun never loads; save it as .safetensors");
    }
    if (entry.size > budget) reject("it claims more data than its {} bytes can hold", bytes.size());
    budget -= entry.size;
    if (name.ends_with(member_suffix)) name.remove_suffix(member_suffix.size());
    arrays.push_back(while_doing(fmt::format("member '{}'", printable(name)),
                                 [&] { return read_member(archive.get(), entry); }));
    arrays.back().name = name;
  }
  return arrays;
}

void write_npz(const File& file, std::span<const NamedArray> arrays) {
  if (arrays.empty()) {
    // libzip writes nothing for an archive with no members; NumPy needs its end record.
    return file.write(std::string("PK\x05\x06").append(18, '\0'));
  }
  const Source output = memory_source({});
  Archive archive = open_archive(output, ZIP_TRUNCATE);
  const auto check = [&](bool succeeded) {
    if (!succeeded) reject("cannot build the archive: {}", zip_strerror(archive.get()));
  };
  std::deque<std::string> headers;
  for (const NamedArray& named : arrays) {
    std::string& header = headers.emplace_back(npy_header(named.array.type()));
    const std::span<const std::byte> data = named.array.bytes();
    const auto pieces = std::to_array<zip_buffer_fragment_t>({
        {reinterpret_cast<zip_uint8_t*>(header.data()), header.size()},
        {reinterpret_cast<zip_uint8_t*>(const_cast<std::byte*>(data.data())), data.size()},
    });
    const Source member(zip_source_buffer_fragment(archive.get(), pieces.data(), pieces.size(), 0),
                        zip_source_free);
    check(member != nullptr);
    const std::string name = named.name + std::string(member_suffix);
    const zip_int64_t index = zip_file_add(archive.get(), name.c_str(), member.get(), 0);
    check(index >= 0);
    zip_source_keep(member.get());
    check(zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0);
  }
  check(zip_close(archive.get()) == 0);
  static_cast<void>(archive.release());

  if (zip_source_open(output.get()) != 0) throw std::bad_alloc();
  std::vector<char> chunk(std::size_t{256} << 10);
  while (const zip_int64_t count = zip_source_read(output.get(), chunk.data(), chunk.size())) {
    if (count < 0) fail(ErrorCode::internal, "cannot read back the archive");
    file.write({chunk.data(), static_cast<std::size_t>(count)});
  }
}

}  // namespace pjrun
