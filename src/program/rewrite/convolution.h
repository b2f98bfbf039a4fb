#pragma once

#include "program/call_site.h"
#include "program/rewrite/graph.h"

namespace pjrun::bytecode {

/// A convolution seen as the product of its input's patches with its weights.
class Convolution {
 public:
  Convolution(const Op& op, const Tensor& input, const Tensor& kernel);

  /// Whether it has a window, and does not reverse it.
  bool has_plain_window() const;
  bool is_product() const;
  /// [places..., channels, features]
  Tensor ordered_kernel() const;
  /// [terms, features]
  Tensor weights() const;
  /// Gives the product the result's axes.
  Tensor arranged(const Tensor& product) const;

  bool can_read_in_place() const {
    return window_.size() <= 2 && (window_.size() < 2 || dilation_[1] == 1);
  }
  /// [batch, places..., channels]
  Tensor padded_input() const;
  ProductSizes sizes_over(const Tensor& padded_input) const;
  /// `arranged`, for the product of those sizes.
  Tensor arranged_in_place(const Tensor& product) const;

  /// Each place in the window is a slice in the program, and a copy of the input in memory.
  bool has_few_patches() const;
  /// [positions, terms]
  Tensor patches() const;

  /// Whether each channel has a small window of its own.
  bool is_depthwise() const;
  /// The result of such a one.
  Tensor by_channels() const;

  /// Whether JAX leaves out the padding, and the gaps in a dilated input. Elsewhere it multiplies
  /// them by the weights, so that an infinite weight gives NaN.
  bool skips_padding() const;
  /// What `compute` gives, or else the op as it is. XLA skips the padding where JAX does.
  Tensor if_weights_are_finite(const Op& op, const std::function<Tensor()>& compute) const;

  /// The same op on an input that is already padded, as a sum over pieces of the window or of the
  /// channels.
  Tensor in_pieces(const Op& op, std::int64_t count) const;
  bool has_padding() const;
  std::int64_t terms() const;

 private:
  /// The op, with other operands.
  static Tensor apply(const Op& op, const Tensor& input, const Tensor& kernel);
  Tensor padded(const Tensor& input, const Shape& spatial_axes) const;
  /// What each place of the window reads, as [batch, places..., channels].
  Tensors shifted_inputs() const;
  Shape axes(const std::string& first, const std::string& spatial, const std::string& last) const;
  /// The kernel takes several rows at a time, which a narrow result has only along its batch.
  bool has_batch_as_rows() const;
  std::int64_t positions() const;

  Properties properties_;
  Tensor input_;
  Tensor kernel_;
  Shape output_axes_;
  Shape output_sizes_;  ///< [batch, places..., features]
  Shape window_;
  Shape strides_;
  Shape dilation_;
  Shape input_dilation_;
};

/// Splits a window whose terms are too many to add accurately. pjrun's kernel can take more at
/// once.
std::optional<Tensors> split_long_window(Graph& graph, Op& op, bool may_call_kernel);

}  // namespace pjrun::bytecode
