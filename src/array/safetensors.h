#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "array/stored_array.h"
#include "support/file.h"

namespace pjrun {

bool looks_like_safetensors(std::string_view bytes);
std::vector<StoredArray> list_safetensors(const SharedBytes& bytes,
                                          const std::shared_ptr<const File>& to_map);
void write_safetensors(const File& file, std::span<const NamedArray> arrays);

}  // namespace pjrun
