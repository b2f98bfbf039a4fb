#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "pjrun/array_file.h"

namespace pjrun {

bool looks_like_safetensors(std::string_view bytes);
/// `to_map` is the file that the bytes are the whole of, if arrays may stay in it.
std::vector<NamedArray> read_safetensors(std::string_view bytes, const File* to_map = nullptr);
void write_safetensors(const File& file, std::span<const NamedArray> arrays);

}  // namespace pjrun
