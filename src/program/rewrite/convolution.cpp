#include "program/rewrite/convolution.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "program/rewrite/product_operands.h"
#include "program/rewrite/stored.h"
#include "program/rewrite/tensor_ops.h"

namespace pjrun::bytecode {
namespace {

constexpr std::int64_t max_window_places = 81;
constexpr std::int64_t max_patch_elements = std::int64_t{1} << 22;
// pjrun's kernel and XLA's loops each keep several chains of sums, so this many terms stay
// accurate. XLA has fewer chains where vectors are narrower than AVX-512's.
constexpr std::int64_t most_terms_for_kernel = 1 << 16;
constexpr std::int64_t most_terms_for_loops = 1 << 13;
constexpr std::int64_t max_pieces = 256;

bool is_all(const Shape& values, std::int64_t wanted) {
  return std::ranges::count(values, wanted) == std::ssize(values);
}

}  // namespace

Convolution::Convolution(const Op& op, const Tensor& input, const Tensor& kernel)
    : properties_(input.graph().module(), op),
      input_(input),
      kernel_(kernel),
      output_axes_(axes("output_batch", "output", "output_feature")),
      output_sizes_(picked(Tensor(input.graph(), op.results.at(0)).shape(), output_axes_)),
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

std::int64_t Convolution::positions() const {
  return element_count(output_sizes_) / output_sizes_.back();
}
std::int64_t Convolution::terms() const {
  return element_count(kernel_.shape()) / output_sizes_.back();
}

bool Convolution::has_plain_window() const {
  return !window_.empty() && !std::ranges::contains(properties_.integers("window_reversal"), 1);
}

bool Convolution::is_product() const {
  return has_plain_window() && output_sizes_.back() > 1 &&
         properties_.integer("feature_group_count") == 1 &&
         properties_.integer("batch_group_count") == 1;
}

bool Convolution::has_few_patches() const {
  return element_count(window_) <= max_window_places && positions() * terms() <= max_patch_elements;
}

Tensor Convolution::ordered_kernel() const {
  Shape order = axes("kernel_input_feature", "kernel", "kernel_output_feature");
  std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
  return transpose(kernel_, order);
}

Tensor Convolution::weights() const {
  return reshape(ordered_kernel(), {terms(), output_sizes_.back()});
}

Tensor Convolution::arranged(const Tensor& product) const {
  return transpose(reshape(product, output_sizes_), inverse_of(output_axes_));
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

Tensor Convolution::padded_input() const {
  const Shape all = axes_of(input_);
  return padded(transpose(input_, axes("input_batch", "input", "input_feature")),
                {all.begin() + 1, all.end() - 1});
}

bool Convolution::has_padding() const {
  return !is_all(properties_.integers("padding"), 0) || !is_all(input_dilation_, 1);
}

bool Convolution::skips_padding() const {
  if (input_.element() == ElementType::float64) return has_padding();
  return window_.size() <= 2 && !is_all(input_dilation_, 1) && is_all(strides_, 1) &&
         properties_.integer("feature_group_count") == 1;
}

Tensor Convolution::if_weights_are_finite(const Op& op,
                                          const std::function<Tensor()>& compute) const {
  Graph& graph = input_.graph();
  const Tensor is_finite =
      reduce("and_v1", convert(abs(kernel_) < HUGE_VAL, ElementType::int32), axes_of(kernel_), 1);
  return graph.choose(
      is_finite, [&] { return Tensors{compute()}; },
      [&] { return Tensors{apply(op, input_, kernel_)}; })[0];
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

ProductSizes Convolution::sizes_over(const Tensor& padded_input) const {
  const auto along = [&](std::size_t axis, std::int64_t count, std::int64_t step) {
    return ProductAxis{count, step * stride_of(padded_input, axis)};
  };
  const std::size_t last = window_.size();
  const std::int64_t channels = padded_input.shape().back();
  ProductSizes sizes = {.element_bytes = static_cast<std::int64_t>(byte_size(input_.element())),
                        .blocks = {{along(0, output_sizes_[0], 1), {}}},
                        .rows = along(last, output_sizes_[last], strides_.back()),
                        .terms = {{along(1, window_[0], dilation_[0]), {channels, 1}}},
                        .columns = output_sizes_.back(),
                        .b_block_stride = 0,
                        .b_term_stride = output_sizes_.back(),
                        .b_column_stride = 1};
  if (last == 2) {
    sizes.blocks[1] = along(1, output_sizes_[1], strides_[0]);
    // A row of the window is one run of memory.
    sizes.terms[1].count *= window_[1];
  }
  if (has_batch_as_rows()) std::swap(sizes.blocks[0], sizes.rows);
  return sizes;
}

bool Convolution::has_batch_as_rows() const {
  const std::int64_t width = output_sizes_[window_.size()];
  return width < rows_in_a_tile && output_sizes_[0] > width;
}

Tensor Convolution::arranged_in_place(const Tensor& product) const {
  if (!has_batch_as_rows()) return arranged(product);
  Shape swapped(output_sizes_.size());
  std::iota(swapped.begin(), swapped.end(), 0);
  std::swap(swapped[0], swapped[window_.size()]);
  return arranged(transpose(reshape(product, picked(output_sizes_, swapped)), swapped));
}

Tensors Convolution::shifted_inputs() const {
  // Otherwise XLA would test for the padding again in every patch.
  const Tensor input = stored(padded_input());
  const auto on_all_axes = [](const Shape& spatial) { return joined(joined({1}, spatial), {1}); };
  Shape patch_shape = output_sizes_;
  patch_shape.back() = input.shape().back();
  return window_slices(input, on_all_axes(window_), on_all_axes(dilation_), patch_shape,
                       on_all_axes(strides_));
}

Tensor Convolution::patches() const {
  return reshape(concatenate(shifted_inputs(), output_sizes_.size() - 1), {positions(), terms()});
}

bool Convolution::is_depthwise() const {
  return has_plain_window() && element_count(window_) <= max_window_places &&
         output_sizes_.back() >= fewest_depthwise_channels &&
         properties_.integer("feature_group_count") == output_sizes_.back() &&
         terms() == element_count(window_);
}

Tensor Convolution::by_channels() const {
  const Tensors inputs = shifted_inputs();
  const Tensor rows = weights();
  Tensor sum = inputs[0] * slice(rows, 0, 0, 1);
  for (std::int64_t place = 1; place < terms(); ++place)
    sum = sum + inputs[place] * slice(rows, 0, place, place + 1);
  return arranged(stored(sum));
}

std::optional<Tensors> split_long_window(Graph& graph, Op& op, bool may_call_kernel) {
  if (!op.is("convolution_v1")) return std::nullopt;
  return in_working_type(graph, op, [&](const Tensors& x) -> std::optional<Tensor> {
    const Convolution convolution(op, x[0], x[1]);
    const bool is_for_kernel =
        may_call_kernel && convolution.is_product() && convolution.can_read_in_place();
    const std::int64_t most = is_for_kernel ? most_terms_for_kernel : most_terms_for_loops;
    const std::int64_t count = (convolution.terms() + most - 1) / most;
    if (count < 2 || !convolution.has_plain_window()) return std::nullopt;
    return convolution.in_pieces(op, std::min(count, max_pieces));
  });
}

}  // namespace pjrun::bytecode
