#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "pjrun/array_file.h"
#include "support/file.h"

namespace pjrun {

struct ArrayHeader {
  ArrayType type;
  /// As in NamedArray.
  bool untyped = false;
};

/// An array that has not been read yet. So its type can be checked before it takes any memory, and
/// one that nothing wants need not even be readable.
struct StoredArray {
  std::string name;
  std::function<ArrayHeader()> header;
  /// Call it once.
  std::function<Array()> values;

  static StoredArray of(NamedArray named);
  NamedArray read() const { return {.name = name, .array = values(), .untyped = header().untyped}; }
  /// The same, with failures that start with what was being done.
  StoredArray described_as(const std::string& doing) &&;
};

std::vector<StoredArray> as_stored(std::vector<NamedArray> arrays);

/// Of an .npy, .npz or .safetensors file. `maps` is as for `map_arrays`.
std::vector<StoredArray> list_arrays(const std::filesystem::path& path, bool maps = false);
/// `to_map` is the file that the bytes are the whole of, if arrays may stay in it.
std::vector<StoredArray> list_arrays_in(const SharedBytes& bytes,
                                        const std::shared_ptr<const File>& to_map = nullptr);

}  // namespace pjrun
