#pragma once

#include "program/call_site.h"
#include "program/rewrite/graph.h"

namespace pjrun::bytecode {

/// A convolution seen as the product of its input's patches with its weights.
class Convolution {
 public:
  Convolution(const Op& op, const Tensor& input, const Tensor& kernel);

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

 private:
  /// What each place of the window reads, as [batch, places..., channels].
  Tensors shifted_inputs() const;
  Shape axes(const std::string& first, const std::string& spatial, const std::string& last) const;
  /// The kernel takes several rows at a time, which a narrow result has only along its batch.
  bool has_batch_as_rows() const;
  std::int64_t positions() const;
  std::int64_t terms() const;

  Properties properties_;
  Tensor input_;
  Tensor kernel_;
  Shape output_axes_;
  Shape output_sizes_;  ///< [batch, places..., features]
  Shape window_;
  Shape strides_;
  Shape dilation_;
};

}  // namespace pjrun::bytecode
