#pragma once

#include "stablehlo/rewrite/graph.h"

namespace pjrun::bytecode {

/// A convolution op, with its operands in the type that it is computed in.
class Convolution {
 public:
  Convolution(const Op& op, const Tensor& input, const Tensor& kernel);

  /// Whether it has a window, and does not reverse it.
  bool has_plain_window() const;
  /// Whether it is one matmul of its input's patches with its weights.
  bool is_matmul() const;
  /// How many products each result sums.
  std::int64_t terms() const;

  /// [window..., channels, features]
  Tensor ordered_kernel() const;
  /// The same op on an input that is already padded, as a sum over pieces of the window or of the
  /// channels.
  Tensor in_pieces(const Op& op, std::int64_t count) const;

 private:
  /// The op, with other operands.
  static Tensor apply(const Op& op, const Tensor& input, const Tensor& kernel);
  Tensor padded(const Tensor& input, const Shape& spatial_axes) const;
  Shape axes(const std::string& first, const std::string& spatial, const std::string& last) const;

  Properties properties_;
  Tensor input_;
  Tensor kernel_;
  Shape output_sizes_;  ///< [batch, positions..., features]
  Shape window_;
  Shape strides_;
  Shape dilation_;
  Shape input_dilation_;
};

/// Splits a window whose terms are too many for XLA to add accurately.
std::optional<Tensors> split_long_window(Graph& graph, Op& op);

}  // namespace pjrun::bytecode
