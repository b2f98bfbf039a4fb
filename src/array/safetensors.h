#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "pjrun/array_file.h"

namespace pjrun {

bool looks_like_safetensors(std::string_view bytes);
std::vector<NamedArray> read_safetensors(std::string_view bytes);
void write_safetensors(const File& file, std::span<const NamedArray> arrays);

}  // namespace pjrun
