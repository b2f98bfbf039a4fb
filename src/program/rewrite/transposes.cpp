#include "program/rewrite/transposes.h"

#include <algorithm>

#include "base/text.h"
#include "program/call_site.h"
#include "program/rewrite/dataflow.h"
#include "program/rewrite/stored.h"
#include "program/rewrite/tensor_ops.h"

namespace pjrun::bytecode {
namespace {

constexpr std::int64_t fewest_transposed_elements = 1 << 12;
constexpr std::int64_t shortest_transposed_side = 16;

/// Others, such as a product or a reduction, may read it for free in the order that it has.
bool needs_it_in_order(std::string_view reader) {
  constexpr std::string_view readers_in_order = "add subtract pad concatenate complex fft result";
  return reader == matrix_product_target || reader == stored_target ||
         is_listed(readers_in_order, reader);
}

/// As [batch, rows, columns], if the permutation only swaps two runs of axes at the end.
std::optional<Shape> as_matrices(const Shape& shape, const Shape& permutation) {
  std::int64_t kept = 0;
  while (kept < std::ssize(permutation) && permutation[kept] == kept) ++kept;
  if (kept == std::ssize(permutation)) return std::nullopt;
  Shape rotated = permutation;
  std::ranges::sort(rotated);
  std::rotate(rotated.begin() + kept, std::ranges::find(rotated, permutation[kept]), rotated.end());
  if (rotated != permutation) return std::nullopt;
  const auto cut = shape.begin() + permutation[kept];
  return Shape{element_count({shape.begin(), shape.begin() + kept}),
               element_count({shape.begin() + kept, cut}), element_count({cut, shape.end()})};
}

}  // namespace

void rewrite_transposes(Module& module) {
  const Dataflow dataflow(module);
  rewrite_ops(module, [&](Graph& graph, const Op& op) -> std::optional<Tensors> {
    if (!op.is("transpose_v1")) return std::nullopt;
    const Tensor x(graph, op.operands.at(0));
    const std::size_t bytes = byte_size(x.element());
    const std::optional<Shape> matrices =
        as_matrices(x.shape(), Properties(module, op).integers("permutation"));
    const std::vector<std::string_view> readers = dataflow.readers_of(op.results.at(0));
    if (!matrices || (bytes != 4 && bytes != 8) ||
        element_count(*matrices) < fewest_transposed_elements ||
        std::min((*matrices)[1], (*matrices)[2]) < shortest_transposed_side ||
        std::ranges::none_of(readers, needs_it_in_order))
      return std::nullopt;
    const Tensor moved = custom_call(transpose_target, {reshape(x, *matrices)},
                                     {{picked(*matrices, {0, 2, 1}), x.element()}})[0];
    return Tensors{reshape(moved, Tensor(graph, op.results[0]).shape())};
  });
}

}  // namespace pjrun::bytecode
