#pragma once

#include <algorithm>
#include <array>

#include "stablehlo/fold/folding.h"
#include "stablehlo/rewrite/tensor_ops.h"

namespace pjrun::bytecode {

/// Longer sums are done in stages. Adding this many equal float32 values one by one errs by 4e-6.
inline constexpr std::int64_t longest_plain_sum = 512;

/// A tensor seen as three axes, each a group of its own.
struct Grouped {
  Tensor tensor;
  std::array<Shape, 3> groups;

  std::int64_t count(std::size_t group) const {
    return element_count(picked(tensor.shape(), groups.at(group)));
  }

  Tensor copied() const {
    return reshape(transpose(tensor, joined(joined(groups[0], groups[1]), groups[2])),
                   {count(0), count(1), count(2)});
  }

  /// Whether the last group holds the axis whose elements are adjacent.
  bool is_along_rows() const {
    return std::ranges::contains(groups[2], std::ssize(tensor.shape()) - 1);
  }

  Grouped transposed() const { return {tensor, {groups[0], groups[2], groups[1]}}; }
};

/// As [batch, rows, terms] and [batch, terms, columns]. Nothing for a product that pjrun leaves
/// alone.
std::optional<std::array<Grouped, 2>> group_operands(const Op& op, const Tensors& x);

/// Both as [batch, others, terms]. If one is a vector, it comes second.
inline std::array<Grouped, 2> as_matrix_and_vector(const Grouped& a, const Grouped& b) {
  return b.count(2) == 1 ? std::array{a, b.transposed()} : std::array{b.transposed(), a};
}

using Multiply = std::function<std::optional<Tensor>(const Tensors& operands)>;
/// Has `multiply` compute a real product or convolution, from its operands in the type of its sums.
std::optional<Tensors> in_working_type(Graph& graph, const Op& op, const Multiply& multiply);

/// In elements.
std::int64_t panel_width(const Tensor& x);

}  // namespace pjrun::bytecode
