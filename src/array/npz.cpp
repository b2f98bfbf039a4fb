#include "array/npz.h"

#include <deque>

#include "array/npy.h"
#include "support/fail.h"
#include "support/host.h"
#include "support/text.h"
#include "support/zip.h"

namespace pjrun {
namespace {

constexpr std::string_view member_suffix = ".npy";

/// What macOS adds to an archive that it re-zips.
bool is_clutter(std::string_view name) {
  return name.starts_with("__MACOSX/") || name.ends_with(".DS_Store");
}

}  // namespace

std::vector<StoredArray> list_npz(const SharedBytes& bytes) {
  std::vector<StoredArray> arrays;
  std::size_t total = 0;
  for (const ZipMember& member : list_zip(bytes)) {
    std::string_view name = member.name;
    if (is_clutter(name)) continue;
    if (name.ends_with(".pkl"))
      reject("it is a PyTorch pickle, which pjrun never loads; save it as .safetensors");
    if (name.ends_with(member_suffix)) name.remove_suffix(member_suffix.size());
    total += member.size;
    arrays.push_back(stored_npy(member.open, member.size)
                         .described_as(std::format("member '{}'", printable(member.name))));
    arrays.back().name = name;
  }
  if (total > physical_memory()) {
    fail(ErrorCode::resource_exhausted, "it unpacks to {}, and this machine has {} of memory",
         format_bytes(total), format_bytes(physical_memory()));
  }
  return arrays;
}

void write_npz(const File& file, std::span<const NamedArray> arrays) {
  std::deque<std::string> headers;
  std::vector<ZipContents> members;
  for (const NamedArray& named : arrays) {
    members.push_back(
        {named.name + std::string(member_suffix),
         {headers.emplace_back(npy_header(named.array.type())), as_text(named.array.bytes())}});
  }
  write_zip(file, members);
}

}  // namespace pjrun
