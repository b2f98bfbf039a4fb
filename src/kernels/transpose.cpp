#include "kernels/transpose.h"

#include <algorithm>

#include "array/strided_copy.h"
#include "base/fail.h"
#include "kernels/shared_work.h"

namespace pjrun::kernels {
namespace {

// Waking a thread takes about as long as moving this much.
constexpr std::int64_t bytes_for_a_thread = 256 << 10;
constexpr std::int64_t columns_in_a_band = 128;

}  // namespace

void transpose_matrices(const CustomCall& call) {
  const CallBuffer from = call.argument_buffer(0);
  const CallBuffer to = call.result_buffer(0, from.element);
  if (from.shape.size() != 3 || to.bytes.size() != from.bytes.size())
    reject("its result does not fit its argument");
  const std::size_t size = byte_size(from.element);
  const auto rows = static_cast<std::size_t>(from.shape[1]);
  const auto columns = static_cast<std::size_t>(from.shape[2]);
  const std::int64_t threads = threads_for(call, std::ssize(from.bytes) / bytes_for_a_thread);
  const std::int64_t bands =
      threads == 1 ? 1 : std::max<std::int64_t>(from.shape[2] / columns_in_a_band, 1);
  const auto copy_band = [&](std::int64_t band) {
    const std::size_t start = band / bands * rows * columns * size;
    const std::size_t first = band % bands * columns_in_a_band;
    const std::size_t count = band % bands + 1 == bands ? columns - first : columns_in_a_band;
    copy_in_tiles(&to.bytes[start + first * rows * size], &from.bytes[start + first * size], size,
                  {count, size, rows * size}, {rows, columns * size, size});
  };
  if (threads != 1) return share_parts(call, threads, from.shape[0] * bands, copy_band);
  for (std::int64_t matrix = 0; matrix < from.shape[0]; ++matrix) copy_band(matrix);
}

}  // namespace pjrun::kernels
