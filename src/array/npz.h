#pragma once

#include <span>
#include <vector>

#include "array/stored_array.h"
#include "support/file.h"

namespace pjrun {

std::vector<StoredArray> list_npz(const SharedBytes& bytes);

/// Uncompressed, as np.savez writes it.
void write_npz(const File& file, std::span<const NamedArray> arrays);

}  // namespace pjrun
