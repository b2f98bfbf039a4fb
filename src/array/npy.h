#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "array/stored_array.h"
#include "support/zip.h"

namespace pjrun {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// `open` starts reading an .npy stream of `size` bytes. The name is left empty.
StoredArray stored_npy(const std::function<ReadExactly()>& open, std::size_t size);
StoredArray stored_npy(const SharedBytes& bytes);

/// What comes before the array's bytes in an .npy file.
std::string npy_header(const ArrayType& type);

}  // namespace pjrun
