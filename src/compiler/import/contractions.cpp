#include "compiler/import/contractions.h"

#include <ranges>

namespace pjrun::import {
namespace {

using bytecode::joined;
using bytecode::picked;
using bytecode::without_axes;
using ir::Builder;

// A smaller complex matmul sums whole complex products, which rounds as JAX does.
constexpr std::int64_t most_complex_terms_in_turn = 256;

/// The two operands of a dot, and how many of their axes it keeps.
struct Factors {
  Value a;
  Value b;
  std::size_t kept_axes;
};

/// The axes of one operand of a matmul.
struct OperandAxes {
  Shape batch;
  Shape terms;
};

Factors matmul_factors(Builder& builder, Value a, Value b, const OperandAxes& left,
                       const OperandAxes& right) {
  const Shape rows = without_axes(ir::first_axes(a->rank()), joined(left.batch, left.terms));
  const Shape columns = without_axes(ir::first_axes(b->rank()), joined(right.batch, right.terms));
  if (picked(a->shape(), joined(left.batch, left.terms)) !=
      picked(b->shape(), joined(right.batch, right.terms)))
    reject("its operands differ along the axes that they share");
  const Shape kept =
      joined(picked(a->shape(), joined(left.batch, rows)), picked(b->shape(), columns));
  const Shape domain = joined(kept, picked(a->shape(), left.terms));
  const auto spread = [&](Value x, const OperandAxes& axes, const Shape& own,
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

Values import_matmul(const SourceOp& source, const OperandAxes& left, const OperandAxes& right) {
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

}  // namespace

Value sum_products(Builder& builder, Value a, Value b, std::size_t kept_axes) {
  if (a->element() != ElementType::boolean) return builder.dot(a, b, kept_axes);
  return builder.reduce(builder.apply(ScalarOp::bit_and, {a, b}),
                        builder.splat({}, {ElementType::boolean, 0}), kept_axes, ScalarOp::bit_or);
}

Values multiply_parts(const SourceOp& source, const std::function<Value(Value, Value)>& multiply) {
  if (source.results.size() == 1) return {multiply(source.operand(0), source.operand(1))};
  const Parts& a = source.operands.at(0);
  const Parts& b = source.operands.at(1);
  const Values products = {multiply(a.at(0), b.at(0)), multiply(a.at(1), b.at(1)),
                           multiply(a[1], b[0]), multiply(a[0], b[1])};
  return {source.builder.apply(ScalarOp::subtract, {products[0], products[1]}),
          source.builder.apply(ScalarOp::add, {products[2], products[3]})};
}

Handlers contraction_handlers() {
  return {{"convolution", import_convolution},
          {"dot", import_dot},
          {"dot_general", import_dot_general}};
}

}  // namespace pjrun::import
