#pragma once

#include <cstddef>
#include <cstdint>

// pjrun's own kernels for NVIDIA's GPUs. Each is put on a stream, and takes device memory.

namespace pjrun::kernels {

/// Writes `count` pointers, from `first` on and `stride` bytes apart, as batched routines take
/// them.
void fill_pointers(void* stream, void* pointers, const void* first, std::size_t stride,
                   std::size_t count);

/// For each of `count` lists of `steps` pivots, which count from 0, the order that `size` rows have
/// after each is swapped with its pivot.
void pivots_to_permutations(void* stream, const std::int32_t* pivots, std::int32_t* permutations,
                            std::size_t steps, std::size_t size, std::size_t count);

}  // namespace pjrun::kernels
