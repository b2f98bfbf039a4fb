#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/import/source_op.h"

// Matmuls and convolutions. Each is a dot of two views that have an element for every
// multiplication.

namespace pjrun::import {
namespace {

using bytecode::joined;
using bytecode::picked;
using bytecode::without_axes;
using ir::Builder;

// A smaller complex matmul sums whole complex products, which rounds as JAX does.
constexpr std::int64_t most_complex_terms_in_turn = 256;

Value sum_products(Builder& builder, Value a, Value b, std::size_t kept_axes) {
  if (a->element() != ElementType::boolean) return builder.dot(a, b, kept_axes);
  return builder.reduce(builder.apply(ScalarOp::bit_and, {a, b}),
                        builder.splat({}, {ElementType::boolean, 0}), kept_axes, ScalarOp::bit_or);
}

/// The two operands of a dot, and how many of their axes it keeps.
struct Factors {
  Value a;
  Value b;
  std::size_t kept_axes;
};

/// The axes of one operand of a matmul.
struct MatmulAxes {
  Shape batch;
  Shape terms;
};

Factors matmul_factors(Builder& builder, Value a, Value b, const MatmulAxes& left,
                       const MatmulAxes& right) {
  const Shape rows = without_axes(ir::first_axes(a->rank()), joined(left.batch, left.terms));
  const Shape columns = without_axes(ir::first_axes(b->rank()), joined(right.batch, right.terms));
  if (picked(a->shape(), joined(left.batch, left.terms)) !=
      picked(b->shape(), joined(right.batch, right.terms)))
    reject("its operands differ along the axes that they share");
  const Shape kept =
      joined(picked(a->shape(), joined(left.batch, rows)), picked(b->shape(), columns));
  const Shape domain = joined(kept, picked(a->shape(), left.terms));
  const auto spread = [&](Value x, const MatmulAxes& axes, const Shape& own,
                          std::size_t own_start) {
    Shape destinations(x->rank());
    for (const auto& [group, start] : {std::pair<Shape, std::size_t>{axes.batch, 0},
                                       {own, own_start},
                                       {axes.terms, kept.size()}}) {
      for (const auto [i, axis] : std::views::enumerate(group))
        destinations.at(axis) = static_cast<std::int64_t>(start) + i;
    }
    return builder.broadcast(x, domain, destinations);
  };
  const Value spread_a = spread(a, left, rows, left.batch.size());
  return {spread_a, spread(b, right, columns, left.batch.size() + rows.size()), kept.size()};
}

/// A complex product is four real ones.
Values multiply_parts(const SourceOp& source, const std::function<Value(Value, Value)>& multiply) {
  if (source.results.size() == 1) return {multiply(source.operand(0), source.operand(1))};
  const Parts& a = source.operands.at(0);
  const Parts& b = source.operands.at(1);
  const Values products = {multiply(a.at(0), b.at(0)), multiply(a.at(1), b.at(1)),
                           multiply(a[1], b[0]), multiply(a[0], b[1])};
  return {source.builder.apply(ScalarOp::subtract, {products[0], products[1]}),
          source.builder.apply(ScalarOp::add, {products[2], products[3]})};
}

Values import_matmul(const SourceOp& source, const MatmulAxes& left, const MatmulAxes& right) {
  if (source.operands.size() != 2)
    fail(ErrorCode::unimplemented, "it is sparse or scaled in blocks");
  Builder& builder = source.builder;
  const auto factors_of = [&](Value a, Value b) {
    return matmul_factors(builder, a, b, left, right);
  };
  const Factors first = factors_of(source.operands[0].at(0), source.operands[1].at(0));
  if (source.results.size() == 1 || first.a->count() > most_complex_terms_in_turn) {
    return multiply_parts(source, [&](Value a, Value b) {
      const Factors factors = factors_of(a, b);
      return sum_products(builder, factors.a, factors.b, factors.kept_axes);
    });
  }
  Values sums = multiply_parts(source, [&](Value a, Value b) {
    const Factors factors = factors_of(a, b);
    return builder.apply(ScalarOp::multiply, {factors.a, factors.b});
  });
  for (Value& sum : sums)
    sum =
        builder.reduce(sum, builder.splat({}, {sum->element(), 0}), first.kept_axes, ScalarOp::add);
  return sums;
}

Values import_dot_general(const SourceOp& source) {
  const bytecode::Properties& given = source.properties;
  return import_matmul(
      source,
      {given.integers("lhs_batching_dimensions"), given.integers("lhs_contracting_dimensions")},
      {given.integers("rhs_batching_dimensions"), given.integers("rhs_contracting_dimensions")});
}

Values import_dot(const SourceOp& source) {
  return import_matmul(source, {{}, {std::ssize(source.operands.at(0).at(0)->shape()) - 1}},
                       {{}, {0}});
}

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
    kernel = before_widening(kernel,
                             [&](Value x) { return in_order(builder_.transpose(x, kernel_axes)); });
    const auto convolve = [&](bool skips_padding) {
      const Value sums = skips_padding ? sum_without_padding(input, kernel)
                                       : sum_products(builder_, patches_of(input, kernel),
                                                      weights_of(kernel), rank_ + 3);
      return Values{builder_.reshape(sums, output_)};
    };
    const Values result = jax_skips_padding(input->element())
                              ? builder_.branch(has_unusual_weight(kernel), 2,
                                                [&](std::size_t i) { return convolve(i == 1); })
                              : convolve(false);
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

  /// Bytes are moved as bytes, which also lets the matmul's kernel take them as they are.
  Value before_widening(Value x, const std::function<Value(Value)>& move) const {
    return widens_a_byte(x) ? builder_.convert(move(x->definition->operands[0]), x->element())
                            : move(x);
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
    return builder_.view(before_widening(input, padded), domain, map);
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

Handlers contraction_handlers() {
  return {{"convolution",
           [](const SourceOp& source) { return multiply_parts(source, Convolution(source)); }},
          {"dot", import_dot},
          {"dot_general", import_dot_general}};
}

}  // namespace pjrun::import
