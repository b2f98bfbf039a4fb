#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/import/contractions.h"

namespace pjrun::import {
namespace {

using bytecode::joined;
using bytecode::picked;
using ir::Builder;

// Each has a loop nest of its own.
constexpr std::int64_t most_phases = 16;
// Where each weight is used this seldom, and there are this many, reordering them costs more than
// reading the input out of order.
constexpr std::int64_t most_uses_of_unmoved_weights = 1024;
constexpr std::int64_t fewest_unmoved_weights = 1 << 15;

/// It works with the channels last, so that a row of a window is one run of memory. Its domain is
/// [batch, positions..., group, feature, window..., channel].
class Convolution {
 public:
  explicit Convolution(const SourceOp& source)
      : builder_(source.builder),
        given_(source.properties),
        input_axes_(axes("input_batch", "input", "input_feature")),
        output_axes_(axes("output_batch", "output", "output_feature")),
        output_(picked(source.result_shape(), output_axes_)),
        rank_(output_.size() - 2),
        strides_(given_.integers("window_strides")) {
    const Shape padding = given_.integers("padding");
    const Shape spacings = given_.integers("lhs_dilation");
    padding_.resize(rank_ + 2);
    for (std::size_t i = 0; i < rank_; ++i)
      padding_[i + 1] = {padding.at(2 * i), padding.at(2 * i + 1), spacings.at(i) - 1};
  }

  Value operator()(Value input, Value kernel) const {
    Shape kernel_axes = axes("kernel_input_feature", "kernel", "kernel_output_feature");
    std::rotate(kernel_axes.begin(), kernel_axes.begin() + 1, kernel_axes.end() - 1);
    const auto ordered = [&](Value x) { return builder_.transpose(x, kernel_axes); };
    kernel = stays_in_place(ordered(kernel))
                 ? ordered(kernel)
                 : before_widening(kernel, [&](Value x) { return in_order(ordered(x)); });
    const bool skips_padding = jax_skips_padding(input->element());
    const auto with_finite_weights = [&] {
      return has_phases() ? convolve_in_phases(input, kernel) : convolve(input, kernel);
    };
    const auto with_any_weights = [&] {
      return skips_padding ? builder_.reshape(sum_without_padding(input, kernel), output_)
                           : convolve(input, kernel);
    };
    const Values result =
        skips_padding || (has_phases() && ir::is_float(input->element()))
            ? builder_.branch(has_unusual_weight(kernel), 2,
                              [&](std::size_t i) {
                                return Values{i == 0 ? with_finite_weights() : with_any_weights()};
                              })
            : Values{with_finite_weights()};
    Shape order(output_axes_.size());
    for (const auto [i, axis] : std::views::enumerate(output_axes_)) order.at(axis) = i;
    return builder_.transpose(result[0], order);
  }

 private:
  Shape axes(const std::string& first, const std::string& spatial, const std::string& last) const {
    return joined(joined({given_.integer(first + "_dimension")},
                         given_.integers(spatial + "_spatial_dimensions")),
                  {given_.integer(last + "_dimension")});
  }

  Value in_order(Value x) const {
    const bool is_moved = x->is(ir::Opcode::view) &&
                          !keeps_order(x->definition->map, source_of(x)->shape(), x->shape());
    return is_moved ? builder_.copy(x) : x;
  }

  /// Narrow numbers are moved as they are, which also lets the matmul's kernel take them so.
  Value before_widening(Value x, const std::function<Value(Value)>& move) const {
    if (type_before_widening(x) == x->element()) return move(x);
    return builder_.apply(x->definition->scalar_op, {move(x->definition->operands[0])},
                          x->element());
  }

  /// Whether a kernel of [window..., channel, feature] is read where it is. That is for one which
  /// is stored feature by feature, as PyTorch's are.
  bool stays_in_place(Value kernel) const {
    return ir::is_float(kernel->element()) && !source_of(kernel)->is(ir::Opcode::constant) &&
           rank_ <= 2 && group_count() == 1 && !has_phases() &&
           kernel->count() >= fewest_unmoved_weights &&
           ir::count_elements(output_) <= most_uses_of_unmoved_weights * output_.back() &&
           positions_in_source(kernel).strides.back() * output_.back() == kernel->count();
  }

  Value convolve(Value input, Value kernel) const {
    // The terms go in the order that the weights are stored in.
    const Value weights = weights_of(kernel);
    Shape order = ir::first_axes(weights->rank());
    const Shape strides = positions_in_source(weights).strides;
    if (stays_in_place(kernel)) {
      std::ranges::stable_sort(order | std::views::drop(rank_ + 3), std::greater(),
                               [&](std::int64_t axis) { return strides[axis]; });
    }
    return builder_.reshape(
        sum_products(builder_, builder_.transpose(patches_of(input, kernel), order),
                     builder_.transpose(weights, order), rank_ + 3),
        output_);
  }

  /// The input of a transposed convolution has gaps. Positions that are a whole number of gaps
  /// apart are a phase, and meet the real inputs with the same few weights.
  bool has_phases() const {
    std::int64_t count = 1;
    for (const Padding& axis : padding_) count *= std::min(axis.interior, most_phases) + 1;
    const auto is_one = [](std::int64_t x) { return x == 1; };
    return rank_ <= 3 && count > 1 && count <= most_phases && ir::count_elements(output_) != 0 &&
           std::ranges::all_of(strides_, is_one) &&
           std::ranges::all_of(given_.integers("rhs_dilation"), is_one) &&
           std::ranges::none_of(given_.integers("window_reversal"), is_one);
  }

  /// Takes the gaps out of each spatial axis from this one on.
  Value convolve_in_phases(Value input, Value kernel, std::size_t axis = 1) const {
    if (axis > rank_)
      return convolve(input, before_widening(kernel, [&](Value x) { return in_order(x); }));
    const std::int64_t period = padding_[axis].interior + 1;
    if (period == 1) return convolve_in_phases(input, kernel, axis + 1);
    const std::int64_t length = (output_[axis] + period - 1) / period;
    Convolution part = *this;
    part.output_[axis] = length;
    Shape column = part.output_;
    column.insert(column.begin() + axis + 1, 1);
    Values phases;
    for (std::int64_t phase = 0; phase < period; ++phase) {
      const std::int64_t first = ((padding_[axis].low - phase) % period + period) % period;
      Shape shape = kernel->shape();
      const std::int64_t taps = shape[axis - 1] = (shape[axis - 1] - first + period - 1) / period;
      if (taps == 0) {
        phases.push_back(builder_.splat(column, {input->element(), 0}));
        continue;
      }
      ir::IndexMap map = ir::identity_map(shape.size());
      map[axis - 1].offset = first;
      map[axis - 1].strides[axis - 1] = period;
      const Value own =
          before_widening(kernel, [&](Value x) { return builder_.view(x, shape, map); });
      const std::int64_t low = (padding_[axis].low - phase - first) / period;
      part.padding_[axis] = {low, length + taps - 1 - input->shape()[input_axes_[axis]] - low, 0};
      phases.push_back(builder_.reshape(part.convolve_in_phases(input, own, axis + 1), column));
    }
    Shape whole = output_;
    whole[axis] = length * period;
    return builder_.slice(builder_.reshape(builder_.concatenate(phases, axis + 1), whole), axis, 0,
                          output_[axis]);
  }

  std::int64_t group_count() const {
    const std::int64_t count =
        given_.integer("feature_group_count") * given_.integer("batch_group_count");
    if (count < 1) reject("it has no groups");
    return count;
  }

  Shape domain_for(Value kernel) const {
    Shape domain = output_;
    domain.back() = group_count();
    domain.push_back(output_.back() / group_count());
    domain.append_range(kernel->shape() | std::views::take(rank_ + 1));
    return domain;
  }

  Value patches_of(Value input, Value kernel) const {
    const Shape domain = domain_for(kernel);
    const Shape dilations = given_.integers("rhs_dilation");
    ir::IndexMap map = ir::map_axes(ir::first_axes(rank_ + 2), domain.size());
    for (std::size_t i = 0; i < rank_; ++i) {
      map[i + 1].strides[i + 1] = strides_.at(i);
      map[i + 1].strides[rank_ + 3 + i] = dilations.at(i);
    }
    const bool groups_batch = given_.integer("batch_group_count") > 1;
    map[0].strides[rank_ + 1] = groups_batch ? output_[0] : 0;
    map.back().strides[rank_ + 1] = groups_batch ? 0 : domain.back();
    map.back().strides.back() = 1;
    const auto padded = [&](Value x) {
      return in_order(pad(builder_, builder_.transpose(x, input_axes_),
                          builder_.splat({}, {x->element(), 0}), padding_));
    };
    return builder_.view(
        ir::is_float(input->element()) ? padded(input) : before_widening(input, padded), domain,
        map);
  }

  Value weights_of(Value kernel) const {
    const Shape domain = domain_for(kernel);
    const Shape is_reversed = given_.integers("window_reversal");
    ir::IndexMap map(rank_ + 2, {0, Shape(domain.size())});
    for (std::size_t i = 0; i <= rank_; ++i) {
      const bool reverses = i < is_reversed.size() && is_reversed[i] != 0;
      map[i].offset = reverses ? kernel->shape()[i] - 1 : 0;
      map[i].strides[rank_ + 3 + i] = reverses ? -1 : 1;
    }
    map.back().strides[rank_ + 1] = domain[rank_ + 2];
    map.back().strides[rank_ + 2] = 1;
    return builder_.view(kernel, domain, map);
  }

  /// In the other cases JAX multiplies the padding by the weights, so that an infinite one gives
  /// NaN.
  bool jax_skips_padding(ElementType element) const {
    const bool has_gaps =
        std::ranges::any_of(padding_, [](const Padding& p) { return p.interior != 0; });
    const bool has_edges =
        std::ranges::any_of(padding_, [](const Padding& p) { return p.low != 0 || p.high != 0; });
    if (element == ElementType::float64) return has_gaps || has_edges;
    return element == ElementType::float32 && rank_ <= 2 && has_gaps &&
           given_.integer("feature_group_count") == 1 &&
           std::ranges::count(strides_, 1) == std::ssize(strides_);
  }

  /// 1 if any is infinite or NaN, and otherwise 0.
  Value has_unusual_weight(Value kernel) const {
    const Value is_finite = builder_.apply(ScalarOp::less, {builder_.apply(ScalarOp::abs, {kernel}),
                                                            builder_.splat_like(kernel, HUGE_VAL)});
    const Value flags = builder_.convert(
        builder_.apply(ScalarOp::bit_xor, {is_finite, builder_.splat_like(is_finite, 1)}),
        ElementType::int32);
    return builder_.reduce(flags, builder_.splat({}, {ElementType::int32, 0}), 0, ScalarOp::bit_or);
  }

  Value sum_without_padding(Value input, Value kernel) const {
    const Value is_inside =
        patches_of(builder_.splat(input->shape(), {ElementType::boolean, 1}), kernel);
    const Value products =
        builder_.apply(ScalarOp::multiply, {patches_of(input, kernel), weights_of(kernel)});
    return builder_.reduce(builder_.select(is_inside, products, builder_.splat_like(products, 0)),
                           builder_.splat({}, {input->element(), 0}), rank_ + 3, ScalarOp::add);
  }

  Builder& builder_;
  const bytecode::Properties& given_;
  Shape input_axes_;
  Shape output_axes_;
  /// [batch, positions..., features]
  Shape output_;
  /// The number of spatial axes.
  std::size_t rank_;
  Shape strides_;
  std::vector<Padding> padding_;
};

}  // namespace

Values import_convolution(const SourceOp& source) {
  return multiply_parts(source, Convolution(source));
}

}  // namespace pjrun::import
