#include "pjrun/array_file.h"

#include <sys/stat.h>

#include <ranges>
#include <set>

#include "array/array_format.h"
#include "array/npy.h"
#include "array/npz.h"
#include "array/safetensors.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun {
namespace {

constexpr std::size_t max_piped_bytes = std::size_t{4} << 30;

void require_distinct_names(const auto& arrays) {
  std::set<std::string_view> names;
  for (const auto& array : arrays) {
    if (!names.insert(array.name).second)
      reject("two arrays are named '{}'", printable(array.name));
  }
}

std::vector<NamedArray> read_all(const std::vector<StoredArray>& arrays) {
  return arrays | std::views::transform(&StoredArray::read) | std::ranges::to<std::vector>();
}

}  // namespace

std::vector<StoredArray> list_arrays_in(const SharedBytes& bytes,
                                        const std::shared_ptr<const File>& to_map) {
  const std::optional<ArrayFormat> format = recognise_array_format(bytes.view());
  if (format == ArrayFormat::npz) return list_npz(bytes);
  if (format == ArrayFormat::safetensors) return list_safetensors(bytes, to_map);
  if (format == ArrayFormat::npy) return {stored_npy(bytes)};
  reject_known_foreign(bytes.view());
  reject("it is not an .npy, .npz or .safetensors file");
}

std::vector<StoredArray> list_arrays(const std::filesystem::path& path, bool maps) {
  const std::string doing = "cannot read " + path.native();
  return while_doing(doing, [&] {
    const auto file = std::make_shared<const File>(File::open(path));
    const bool regular = S_ISREG(file->status().st_mode);
    std::vector<StoredArray> arrays = list_arrays_in(
        regular ? file->map() : file->read(max_piped_bytes), maps && regular ? file : nullptr);
    require_distinct_names(arrays);
    for (StoredArray& array : arrays) array = std::move(array).described_as(doing);
    return arrays;
  });
}

std::optional<ArrayFormat> recognise_array_format(std::string_view bytes) {
  if (bytes.starts_with(npy_magic)) return ArrayFormat::npy;
  if (looks_like_safetensors(bytes)) return ArrayFormat::safetensors;
  if (bytes.starts_with(zip_magic)) return ArrayFormat::npz;
  return std::nullopt;
}

void reject_known_foreign(std::string_view bytes) {
  if (bytes.empty()) reject("the file is empty");
  if (bytes.starts_with('\x80')) reject("it is a Python pickle, which pjrun never loads");
  if (bytes.starts_with("\x1f\x8b")) reject("it is compressed with gzip; unpack it first");
  if (bytes.starts_with("version https://git-lfs")) {
    reject("it is a Git LFS pointer; fetch the real file with 'git lfs pull'");
  }
}

ArrayFormat format_for_writing(const std::filesystem::path& path, std::size_t array_count) {
  const std::string extension = lowercase(path.extension().native());
  if (extension == ".npz") return ArrayFormat::npz;
  if (extension == ".safetensors") return ArrayFormat::safetensors;
  if (extension != ".npy") reject("the name must end in .npy, .npz or .safetensors");
  if (array_count != 1) {
    reject("an .npy file holds one array, and there are {}; use .npz or .safetensors", array_count);
  }
  return ArrayFormat::npy;
}

std::vector<NamedArray> read_arrays(const std::filesystem::path& path) {
  return read_all(list_arrays(path));
}

std::vector<NamedArray> map_arrays(const std::filesystem::path& path) {
  return read_all(list_arrays(path, /*maps=*/true));
}

void write_arrays(const std::filesystem::path& path, std::span<const NamedArray> arrays) {
  while_doing("cannot write " + path.native(), [&] {
    const ArrayFormat format = format_for_writing(path, arrays.size());
    require_distinct_names(arrays);
    replace_file(path, [&](const File& file) {
      if (format == ArrayFormat::npz) return write_npz(file, arrays);
      if (format == ArrayFormat::safetensors) return write_safetensors(file, arrays);
      file.write(npy_header(arrays[0].array.type()));
      file.write(as_text(arrays[0].array.bytes()));
    });
  });
}

}  // namespace pjrun
