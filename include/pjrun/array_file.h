#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "pjrun/api.h"
#include "pjrun/array.h"

namespace pjrun {

struct NamedArray {
  std::string name;  ///< Empty for the one array of an .npy file.
  Array array;
  /// NumPy saves float8 and int4 as one-byte void, losing which it was. Such an array is read as
  /// uint8, and takes the type of the argument that it is given to.
  bool untyped = false;
};

/// Reads an .npy, .npz or .safetensors file, recognised by content, in the file's own order.
PJRUN_API std::vector<NamedArray> read_arrays(const std::filesystem::path& path);

/// The same, but a .safetensors file's large arrays stay in the file's own pages, which processes
/// share, wherever they start at a multiple of 64 bytes. `pjrun convert` lays them out so. While
/// they live the file may be replaced or removed, but must not be written to.
PJRUN_API std::vector<NamedArray> map_arrays(const std::filesystem::path& path);

/// Writes the format that the extension names. The file appears whole or not at all.
PJRUN_API void write_arrays(const std::filesystem::path& path, std::span<const NamedArray> arrays);

}  // namespace pjrun
