#include "stablehlo/rewrite/long_matmuls.h"

#include <set>

namespace pjrun::bytecode {
namespace {

// XLA adds a product's terms one by one if it has a vector, or no more rows and columns than this.
constexpr std::int64_t largest_side_in_one_chain = 3;
// Along the rows of one matrix, XLA keeps a chain in each lane of a vector.
constexpr std::int64_t longest_row_in_lanes = 8 * longest_plain_sum;

/// Both are [batch, others, terms].
Tensor sum_all_pairs(const Tensor& a, const Tensor& b) {
  const Shape shape = {a.size(0), a.size(1), b.size(1), a.size(2)};
  return reduce("add_v1", broadcast(a, shape, {0, 1, 3}) * broadcast(b, shape, {0, 2, 3}), {3}, 0);
}

/// [batch, others, terms] times [batch, 1, terms], as a sum over the matrix in its own order.
Tensor sum_in_place(const Grouped& matrix, const Tensor& vector) {
  const Shape shape = matrix.tensor.shape();
  const auto& [batch, others, terms] = matrix.groups;
  const Shape shared = joined(batch, terms);
  const Tensor weights = broadcast(reshape(vector, picked(shape, shared)), shape, shared);
  const Shape kept = without_axes(axes_of(matrix.tensor), terms);
  Shape order;
  for (const std::int64_t axis : joined(batch, others))
    order.push_back(std::ranges::find(kept, axis) - kept.begin());
  // An axis at a time, since XLA's own stages over several axes are long.
  Tensor sum = matrix.tensor * weights;
  for (const std::int64_t axis : std::set(terms.begin(), terms.end(), std::greater()))
    sum = reduce("add_v1", sum, {axis}, 0);
  return transpose(sum, order);
}

}  // namespace

std::optional<Tensors> sum_narrow_matmul(Graph& graph, Op& op) {
  if (op.is("convolution_v1")) return std::nullopt;
  return in_working_type(graph, op, [&](const Tensors& x) -> std::optional<Tensor> {
    const auto operands = group_operands(op, x);
    if (!operands) return std::nullopt;
    const auto [matrix, vector] = as_matrix_and_vector((*operands)[0], (*operands)[1]);
    if (vector.count(1) > 1 &&
        std::max(matrix.count(1), vector.count(1)) <= largest_side_in_one_chain &&
        matrix.count(2) > longest_plain_sum)
      return sum_all_pairs((*operands)[0].copied(), (*operands)[1].transposed().copied());
    const bool is_in_lanes = matrix.count(0) == 1 && matrix.count(1) > 1 && matrix.is_along_rows();
    if (vector.count(1) != 1 ||
        matrix.count(2) <= (is_in_lanes ? longest_row_in_lanes : longest_plain_sum))
      return std::nullopt;
    return sum_in_place(matrix, vector.copied());
  });
}

}  // namespace pjrun::bytecode
