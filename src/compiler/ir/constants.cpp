#include <algorithm>
#include <array>
#include <ranges>

#include "compiler/ir/fold.h"

// Computing ops on constants while compiling.

namespace pjrun::ir {
namespace {

// A larger array is cheaper to compute in a loop than to hold in the code.
constexpr std::int64_t most_folded_elements = 1024;
// They are combined one by one, which is accurate only for so many.
constexpr std::int64_t most_folded_terms = 512;

template <class Element>
Value tabulate(Builder& builder, const Type& type, const Element& element) {
  std::string bytes;
  const std::size_t size = byte_size(type.element);
  for (std::int64_t i = 0, count = type.count(); i < count; ++i) {
    const Scalar value = element(i);
    bytes.append(reinterpret_cast<const char*>(&value.bits), size);
  }
  return builder.constant(type, SharedBytes(std::move(bytes)));
}

Value evaluate_elementwise(Builder& builder, const Op& op, const Type& result) {
  return tabulate(builder, result, [&](std::int64_t i) {
    std::array<Scalar, 3> values = {};
    for (std::size_t k = 0; k < op.operands.size(); ++k) values[k] = element_of(op.operands[k], i);
    return evaluate(op.scalar_op, result.element, std::span(values).first(op.operands.size()));
  });
}

/// For each step of a view, a gather or a scatter, where it is in the first operand.
Shape positions_of(const Op& op, const Shape& domain) {
  const Shape& array = op.operands[0]->shape();
  const Shape strides = row_major_strides(array);
  Shape positions = values_of(flatten(op.map, array, domain.size()), domain);
  for (const auto [offsets, axis] : std::views::zip(op.offsets(), op.offset_axes)) {
    for (auto&& [i, position] : std::views::enumerate(positions))
      position += element_of(offsets, i).as_integer() * strides[axis];
  }
  return positions;
}

Scalar combined(const Function& combiner, Scalar total, Scalar term) {
  const Overloaded compute = {[](Scalar value) { return value; },
                              [](ScalarOp how, ElementType type, const std::vector<Scalar>& x) {
                                return evaluate(how, type, x);
                              }};
  return apply_combiner<Scalar>(combiner, {total, term}, compute)[0];
}

Value evaluate_gather(Builder& builder, const Op& op, const Type& result) {
  const Shape positions = positions_of(op, result.shape);
  return tabulate(builder, result,
                  [&](std::int64_t i) { return element_of(op.operands[0], positions[i]); });
}

Value evaluate_scatter(Builder& builder, const Op& op, const Type& result) {
  std::vector<Scalar> elements;
  for (std::int64_t i = 0; i < result.count(); ++i)
    elements.push_back(element_of(op.operands[0], i));
  const Value updates = op.operands[1];
  const Shape positions = positions_of(op, updates->shape());
  for (const auto [i, position] : std::views::enumerate(positions)) {
    if (element_of(op.operands[2], i).bits == 0) continue;
    const Scalar update = element_of(updates, i);
    elements[position] = op.combiner ? combined(*op.combiner, elements[position], update) : update;
  }
  return tabulate(builder, result, [&](std::int64_t i) { return elements[i]; });
}

Value evaluate_concatenation(Builder& builder, const Op& op, const Type& result) {
  const std::int64_t inner = row_major_strides(result.shape)[op.axis];
  std::vector<Scalar> elements;
  for (std::int64_t row = 0; std::ssize(elements) < result.count(); ++row) {
    for (const Value part : op.operands) {
      const std::int64_t length = part->shape()[op.axis] * inner;
      for (std::int64_t i = 0; i < length; ++i)
        elements.push_back(element_of(part, row * length + i));
    }
  }
  return tabulate(builder, result, [&](std::int64_t i) { return elements[i]; });
}

Value evaluate_reduction(Builder& builder, const Op& op, const Type& result) {
  const std::int64_t terms = op.operands[0]->count() / result.count();
  return tabulate(builder, result, [&](std::int64_t i) {
    Scalar total = element_of(op.operands[1], 0);
    for (std::int64_t term = 0; term < terms; ++term)
      total = combined(*op.combiner, total, element_of(op.operands[0], i * terms + term));
    return total;
  });
}

}  // namespace

std::optional<Value> evaluate_constants(Builder& builder, const Op& op, const Type& result) {
  if (!std::ranges::all_of(op.operands, [](Value x) { return x->is(Opcode::constant); }))
    return std::nullopt;
  if (op.opcode == Opcode::reshape || op.opcode == Opcode::copy)
    return builder.constant(result, op.operands[0]->definition->literal);
  if (result.count() > most_folded_elements) return std::nullopt;
  switch (op.opcode) {
    case Opcode::iota: {
      const Shape indices = values_of(identity_map(result.shape.size())[op.axis], result.shape);
      return tabulate(builder, result,
                      [&](std::int64_t i) { return Scalar::integer(result.element, indices[i]); });
    }
    case Opcode::elementwise: return evaluate_elementwise(builder, op, result);
    case Opcode::view:
    case Opcode::gather: return evaluate_gather(builder, op, result);
    case Opcode::concatenate: return evaluate_concatenation(builder, op, result);
    case Opcode::scatter:
      return op.operands[1]->count() <= most_folded_terms
                 ? std::optional(evaluate_scatter(builder, op, result))
                 : std::nullopt;
    case Opcode::reduce:
      return op.operands[0]->count() <= most_folded_terms
                 ? std::optional(evaluate_reduction(builder, op, result))
                 : std::nullopt;
    default: return std::nullopt;
  }
}

}  // namespace pjrun::ir
