#include "kernels/transpose.h"

#include "array/strided_copy.h"
#include "base/fail.h"

namespace pjrun::kernels {

void transpose_matrices(const CustomCall& call) {
  const CallBuffer from = call.argument_buffer(0);
  const CallBuffer to = call.result_buffer(0, from.element);
  if (from.shape.size() != 3 || to.bytes.size() != from.bytes.size())
    reject("its result does not fit its argument");
  const std::size_t size = byte_size(from.element);
  const auto rows = static_cast<std::size_t>(from.shape[1]);
  const auto columns = static_cast<std::size_t>(from.shape[2]);
  for (std::size_t start = 0; start < from.bytes.size(); start += rows * columns * size)
    copy_in_tiles(&to.bytes[start], &from.bytes[start], size, {columns, size, rows * size},
                  {rows, columns * size, size});
}

}  // namespace pjrun::kernels
