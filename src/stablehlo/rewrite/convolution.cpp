#include "stablehlo/rewrite/convolution.h"

#include <algorithm>
#include <ranges>

#include "stablehlo/rewrite/matmul_operands.h"
#include "stablehlo/rewrite/tensor_ops.h"

namespace pjrun::bytecode {
namespace {

// XLA's loops keep several chains of sums, so this many terms stay accurate.
constexpr std::int64_t most_terms_in_a_piece = 1 << 13;
constexpr std::int64_t max_pieces = 256;

}  // namespace

Convolution::Convolution(const Op& op, const Tensor& input, const Tensor& kernel)
    : properties_(input.graph().module(), op),
      input_(input),
      kernel_(kernel),
      output_sizes_(picked(Tensor(input.graph(), op.results.at(0)).shape(),
                           axes("output_batch", "output", "output_feature"))),
      window_(picked(kernel_.shape(), properties_.integers("kernel_spatial_dimensions"))),
      strides_(properties_.integers("window_strides")),
      dilation_(properties_.integers("rhs_dilation")),
      input_dilation_(properties_.integers("lhs_dilation")) {
  input_dilation_.resize(window_.size(), 1);
  strides_.resize(window_.size(), 1);
  dilation_.resize(window_.size(), 1);
}

Shape Convolution::axes(const std::string& first, const std::string& spatial,
                        const std::string& last) const {
  return joined(joined({properties_.integer(first + "_dimension")},
                       properties_.integers(spatial + "_spatial_dimensions")),
                {properties_.integer(last + "_dimension")});
}

std::int64_t Convolution::terms() const {
  return element_count(kernel_.shape()) / output_sizes_.back();
}

bool Convolution::has_plain_window() const {
  return !window_.empty() && !std::ranges::contains(properties_.integers("window_reversal"), 1);
}

bool Convolution::is_matmul() const {
  return has_plain_window() && output_sizes_.back() > 1 &&
         properties_.integer("feature_group_count") == 1 &&
         properties_.integer("batch_group_count") == 1;
}

Tensor Convolution::ordered_kernel() const {
  Shape order = axes("kernel_input_feature", "kernel", "kernel_output_feature");
  std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  return transpose(kernel_, order);
}

Tensor Convolution::padded(const Tensor& input, const Shape& spatial_axes) const {
  const Shape padding = properties_.integers("padding");
  Shape low(output_sizes_.size());
  Shape high = low;
  Shape between = low;
  for (const auto& [i, axis] : std::views::enumerate(spatial_axes)) {
    low.at(axis) = padding.at(2 * i);
    high[axis] = padding.at(2 * i + 1);
    between[axis] = input_dilation_.at(i) - 1;
  }
  return pad(input, low, high, between);
}

Tensor Convolution::apply(const Op& op, const Tensor& input, const Tensor& kernel) {
  Graph& graph = input.graph();
  const Tensor result = graph.value(op.name, {input, kernel},
                                    {Tensor(graph, op.results.at(0)).shape(), input.element()});
  graph.last_op().properties = op.properties;
  return result;
}

Tensor Convolution::in_pieces(const Op& op, std::int64_t count) const {
  Graph& graph = input_.graph();
  Module& module = graph.module();
  const Shape input_axes = properties_.integers("input_spatial_dimensions");
  const Tensor input = padded(input_, input_axes);
  const std::size_t longest = std::ranges::max_element(window_) - window_.begin();
  const std::int64_t channel_axis = properties_.integer("kernel_input_feature_dimension");
  const bool splits_channels = count > 1 && properties_.integer("feature_group_count") == 1 &&
                               kernel_.size(channel_axis) > window_[longest];
  const std::int64_t kernel_axis =
      splits_channels ? channel_axis
                      : properties_.integers("kernel_spatial_dimensions").at(longest);
  const auto input_for = [&](std::int64_t start, std::int64_t end) {
    if (splits_channels)
      return slice(input, properties_.integer("input_feature_dimension"), start, end);
    const std::int64_t span = dilated(output_sizes_[longest + 1], strides_[longest]) +
                              dilated(end - start, dilation_[longest]) - 1;
    const std::int64_t first = start * dilation_[longest];
    return slice(input, input_axes[longest], first, first + span);
  };
  const std::int64_t length = kernel_.size(kernel_axis);
  count = std::min(count, length);
  std::optional<Tensor> sum;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t start = length * i / count;
    const std::int64_t end = length * (i + 1) / count;
    const Tensor piece = apply(op, input_for(start, end), slice(kernel_, kernel_axis, start, end));
    const Shape zeros(2 * window_.size());
    become(module, graph.last_op(), op.name,
           {{"lhs_dilation", make_integers(module, Shape(window_.size(), 1))},
            {"padding", make_integers(module, zeros, Shape{std::ssize(window_), 2})}});
    sum = sum ? *sum + piece : piece;
  }
  return *sum;
}

std::optional<Tensors> split_long_window(Graph& graph, Op& op) {
  if (!op.is("convolution_v1")) return std::nullopt;
  return in_working_type(graph, op, [&](const Tensors& x) -> std::optional<Tensor> {
    const Convolution convolution(op, x[0], x[1]);
    const std::int64_t count =
        (convolution.terms() + most_terms_in_a_piece - 1) / most_terms_in_a_piece;
    if (count < 2 || !convolution.has_plain_window()) return std::nullopt;
    return convolution.in_pieces(op, std::min(count, max_pieces));
  });
}

}  // namespace pjrun::bytecode
