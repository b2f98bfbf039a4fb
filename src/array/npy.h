#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "base/zip.h"
#include "pjrun/array_file.h"

namespace pjrun {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// Reads an .npy stream of `size` bytes. The name is left empty.
NamedArray read_npy(const ReadExactly& read, std::size_t size);
NamedArray read_npy(std::string_view bytes);

/// What comes before the array's bytes in an .npy file.
std::string npy_header(const ArrayType& type);

}  // namespace pjrun
