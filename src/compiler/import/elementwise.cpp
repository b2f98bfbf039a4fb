#include <cmath>

#include "array/element_traits.h"
#include "compiler/import/source_op.h"
#include "stablehlo/rewrite/tensor_ops.h"

// The IR's ops leave some results undefined. The guards here give those the values that XLA does.

namespace pjrun::import {
namespace {

using enum ScalarOp;
using ir::Builder;
using ir::Scalar;

Value integer_like(Builder& builder, Value model, std::int64_t value) {
  return builder.splat(model->shape(), Scalar::integer(model->element(), value));
}

/// For arithmetic on booleans, `Logical` stands in.
template <ScalarOp Op, ScalarOp Logical = Op>
Values plain(const SourceOp& source) {
  Values operands;
  for (std::size_t i = 0; i < source.operands.size(); ++i) operands.push_back(source.operand(i));
  return {source.builder.apply(operands.at(0)->element() == ElementType::boolean ? Logical : Op,
                               operands)};
}

/// For an op that treats the two parts of a complex number alike.
template <ScalarOp Op, ScalarOp Logical = Op>
Values by_parts(const SourceOp& source) {
  const bool is_logical = source.results.at(0).element == ElementType::boolean;
  return source.for_each_part(
      [&](const Values& x) { return source.builder.apply(is_logical ? Logical : Op, x); });
}

/// x / 0 is -1 and x % 0 is x. The least integer over -1 is itself, with no remainder.
template <ScalarOp Op>
Values import_division(const SourceOp& source) {
  Builder& builder = source.builder;
  const Value a = source.operand(0);
  const Value b = source.operand(1);
  if (ir::is_float(a->element())) return {builder.apply(Op, {a, b})};
  const Value by_zero = builder.apply(equal, {b, integer_like(builder, b, 0)});
  Value is_unsafe = by_zero;
  if (ir::is_signed(a->element())) {
    const Value least = builder.splat(a->shape(), ir::identity_of(maximum, a->element()).value());
    const Value overflows =
        builder.apply(bit_and, {builder.apply(equal, {a, least}),
                                builder.apply(equal, {b, integer_like(builder, b, -1)})});
    is_unsafe = builder.apply(bit_or, {by_zero, overflows});
  }
  const Value result =
      builder.apply(Op, {a, builder.select(is_unsafe, integer_like(builder, b, 1), b)});
  return {builder.select(by_zero, Op == divide ? integer_like(builder, a, -1) : a, result)};
}

/// A count that is negative or too large shifts every bit out.
template <ScalarOp Op>
Values import_shift(const SourceOp& source) {
  Builder& builder = source.builder;
  const Value x = source.operand(0);
  const Value count = source.operand(1);
  const int width = ir::bit_width(x->element());
  const Value high_bits = builder.apply(bit_and, {count, integer_like(builder, count, -width)});
  const Value fits = builder.apply(equal, {high_bits, integer_like(builder, count, 0)});
  const Value shifted =
      builder.apply(Op, {x, builder.select(fits, count, integer_like(builder, count, width - 1))});
  return {Op == shift_right_arithmetic
              ? shifted
              : builder.select(fits, shifted, integer_like(builder, x, 0))};
}

/// Integers in the floats' total order.
Value order_keys(Builder& builder, Value x) {
  const ElementType type =
      x->element() == ElementType::float32 ? ElementType::int32 : ElementType::int64;
  const Value bits = builder.apply(bitcast, {x}, type);
  const Value sign = builder.apply(shift_right_arithmetic,
                                   {bits, integer_like(builder, bits, ir::bit_width(type) - 1)});
  return builder.apply(
      bit_xor, {bits, builder.apply(shift_right_logical, {sign, integer_like(builder, bits, 1)})});
}

Values import_compare(const SourceOp& source) {
  using bytecode::Direction;
  const auto [direction, is_total_order] = bytecode::comparison_of(source.module, source.op);
  Values sides = {source.operand(0), source.operand(1)};
  for (Value& side : sides) {
    if (is_total_order && ir::is_float(side->element())) side = order_keys(source.builder, side);
  }
  if (direction == Direction::greater || direction == Direction::greater_equal)
    std::swap(sides[0], sides[1]);
  constexpr std::array ops = {equal, not_equal, less_equal, less, less_equal, less};
  return {source.builder.apply(ops.at(std::to_underlying(direction)), sides)};
}

/// NaN gives 0, and a value past either end gives that end.
Value float_to_integer(Builder& builder, Value x, ElementType type) {
  const Scalar least = ir::identity_of(maximum, type).value();
  const Scalar greatest = ir::identity_of(minimum, type).value();
  const Value is_too_large =
      builder.apply(less_equal, {builder.splat_like(x, greatest.as_double()), x});
  const Value is_above_least = builder.apply(less, {builder.splat_like(x, least.as_double()), x});
  const Value otherwise =
      builder.select(builder.apply(equal, {x, x}), builder.splat_like(x, least.as_double()),
                     builder.splat_like(x, 0));
  const Value converted = builder.convert(builder.select(is_above_least, x, otherwise), type);
  return builder.select(is_too_large, builder.splat(x->shape(), greatest), converted);
}

Values import_convert(const SourceOp& source) {
  Builder& builder = source.builder;
  const Value x = source.operand(0);
  const ElementType from = source.declared_type(source.op.operands[0]).element;
  const ElementType to = source.declared_type(source.op.results.at(0)).element;
  if (from == to) return {x};
  if (from == ElementType::bfloat16) return {builder.apply(from_bfloat16, {x}, to)};
  if (from == ElementType::float16) return {builder.apply(from_float16, {x}, to)};
  if (to == ElementType::float16) return {builder.apply(to_float16, {x}, ElementType::uint16)};
  if (to == ElementType::boolean) return {builder.apply(not_equal, {x, builder.splat_like(x, 0)})};
  return {ir::is_float(from) && !ir::is_float(to) ? float_to_integer(builder, x, to)
                                                  : builder.convert(x, to)};
}

ElementType unsigned_like(ElementType type) {
  const std::size_t bytes = byte_size(type);
  using enum ElementType;
  return bytes == 1 ? uint8 : bytes == 2 ? uint16 : bytes == 4 ? uint32 : uint64;
}

/// Between types of different widths, the narrow one has a last axis, with the low bits first.
Values import_bitcast(const SourceOp& source) {
  Builder& builder = source.builder;
  const ir::Type& result = source.results.at(0);
  const int from = traits(source.declared_type(source.op.operands.at(0)).element).bits;
  const int to = traits(source.declared_type(source.op.results[0]).element).bits;
  if (from == to)
    return source.for_each_part(
        [&](const Values& x) { return builder.apply(bitcast, x, result.element); });

  const Value x =
      builder.apply(bitcast, {source.operand(0)}, unsigned_like(source.operand(0)->element()));
  const Shape& long_shape = from < to ? x->shape() : result.shape;
  const ElementType wide = unsigned_like(from < to ? result.element : x->element());
  const int narrow_bits = std::min(from, to);
  if (long_shape.empty() || long_shape.back() != std::max(from, to) / narrow_bits)
    reject("its last axis has the wrong size");
  const Value piece = builder.convert(
      builder.iota({ElementType::int32, long_shape}, std::ssize(long_shape) - 1), wide);
  const Value shift = builder.apply(multiply, {piece, integer_like(builder, piece, narrow_bits)});
  const auto masked = [&](Value bits) {
    return builder.apply(bit_and,
                         {bits, integer_like(builder, bits, (std::int64_t{1} << narrow_bits) - 1)});
  };
  const Value bits =
      from < to
          ? builder.reduce(builder.apply(shift_left, {masked(builder.convert(x, wide)), shift}),
                           builder.splat({}, {wide, 0}), long_shape.size() - 1, bit_or)
          : masked(builder.apply(
                shift_right_logical,
                {builder.broadcast(x, long_shape, ir::first_axes(x->rank())), shift}));
  return {builder.apply(bitcast, {builder.convert(bits, unsigned_like(result.element))},
                        result.element)};
}

/// A scalar stands for a whole array of its value.
Value spread(const SourceOp& source, Value x) {
  return x->rank() == 0 ? source.builder.broadcast(x, source.result_shape()) : x;
}

Values import_select(const SourceOp& source) {
  return source.for_each_part([&](const Values& x) {
    return source.builder.select(spread(source, x.at(0)), x.at(1), x.at(2));
  });
}

Values import_clamp(const SourceOp& source) {
  const bool is_logical = source.results.at(0).element == ElementType::boolean;
  const Value raised = source.builder.apply(is_logical ? bit_or : maximum,
                                            {source.operand(1), spread(source, source.operand(0))});
  return {source.builder.apply(is_logical ? bit_and : minimum,
                               {raised, spread(source, source.operand(2))})};
}

Values import_not(const SourceOp& source) {
  return {source.builder.apply(
      bit_xor, {source.operand(0), integer_like(source.builder, source.operand(0), -1)})};
}

Values import_imaginary(const SourceOp& source) {
  const Parts& parts = source.operands.at(0);
  return {parts.size() == 2 ? parts[1] : source.builder.splat_like(parts.at(0), 0)};
}

Values import_map(const SourceOp& source) {
  const auto combiner = source.combiner(0);
  const Values arguments = source.parts_of(0, source.operands.size());
  if (arguments.size() != combiner->body.arguments.size())
    reject("its region does not fit its operands");
  return source.builder.apply(*combiner, arguments);
}

}  // namespace

Handlers elementwise_handlers() {
  return {
      {"abs", plain<abs>},
      {"add", by_parts<add, bit_or>},
      {"and", plain<bit_and>},
      {"atan2", plain<atan2>},
      {"bitcast_convert", import_bitcast},
      {"ceil", plain<ceil>},
      {"clamp", import_clamp},
      {"compare", import_compare},
      {"complex", [](const SourceOp& source) { return source.parts_of(0, 2); }},
      {"convert", import_convert},
      {"cosine", plain<cos>},
      {"count_leading_zeros", plain<count_leading_zeros>},
      {"divide", import_division<divide>},
      {"floor", plain<floor>},
      {"fma", plain<fma>},
      {"imag", import_imaginary},
      {"map", import_map},
      {"maximum", plain<maximum, bit_or>},
      {"minimum", plain<minimum, bit_and>},
      {"multiply", plain<multiply, bit_and>},
      {"negate", by_parts<negate>},
      {"not", import_not},
      {"or", plain<bit_or>},
      {"popcnt", plain<popcount>},
      {"power", plain<pow>},
      {"real", [](const SourceOp& source) { return Values{source.operands.at(0).at(0)}; }},
      {"remainder", import_division<remainder>},
      {"round_nearest_even", plain<round_even>},
      {"select", import_select},
      {"shift_left", import_shift<shift_left>},
      {"shift_right_arithmetic", import_shift<shift_right_arithmetic>},
      {"shift_right_logical", import_shift<shift_right_logical>},
      {"sine", plain<sin>},
      {"sqrt", plain<sqrt>},
      {"subtract", by_parts<subtract>},
      {"tan", plain<tan>},
      {"xor", plain<bit_xor>},
  };
}

}  // namespace pjrun::import
