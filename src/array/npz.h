#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "pjrun/array_file.h"

namespace pjrun {

std::vector<NamedArray> read_npz(std::string_view bytes);

/// Uncompressed, as np.savez writes it.
void write_npz(const File& file, std::span<const NamedArray> arrays);

}  // namespace pjrun
