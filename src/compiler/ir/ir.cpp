#include "compiler/ir/ir.h"

#include <algorithm>
#include <ranges>

#include "support/memory.h"

namespace pjrun::ir {

Value Function::add_value(Type type, Op* definition) {
  return &values_.emplace_back(static_cast<std::uint32_t>(values_.size()), std::move(type),
                               definition);
}

Op& Function::add_op(Op op, std::vector<Type> results) {
  Op& added = ops_.emplace_back(std::move(op));
  for (Type& type : results) added.results.push_back(add_value(std::move(type), &added));
  return added;
}

std::vector<Type> types_of(std::span<const Value> values) {
  return values | std::views::transform(&ValueNode::type) | std::ranges::to<std::vector>();
}

const Op& test_of(const Op& loop) {
  return **std::ranges::find(loop.regions[0].ops, Opcode::continue_if, &Op::opcode);
}

Value underlying(Value value) {
  while (value->is(Opcode::view) || value->is(Opcode::reshape))
    value = value->definition->operands[0];
  return value;
}

Affine positions_in_source(Value value) {
  const IndexMap map = value->is(Opcode::view)
                           ? value->definition->map
                           : normalized(identity_map(value->rank()), value->shape());
  return flatten(map, source_of(value)->shape(), value->rank());
}

std::optional<Scalar> splat_of(Value value) {
  if (!value->is(Opcode::constant) ||
      value->definition->literal.view().size() != byte_size(value->element()))
    return std::nullopt;
  return element_of(value, 0);
}

ElementType type_before_widening(Value value) {
  if (!value->is(Opcode::elementwise)) return value->element();
  const Op& op = *value->definition;
  return widened_type(op.scalar_op, op.operands[0]->element(), value->element())
      .value_or(value->element());
}

Scalar element_of(Value constant, std::int64_t position) {
  const std::string_view bytes = constant->definition->literal.view();
  const std::size_t size = byte_size(constant->element());
  Scalar element = {constant->element(), 0};
  copy_bytes(&element.bits, &bytes[bytes.size() == size ? 0 : position * size], size);
  return element;
}

std::optional<ScalarOp> reorderable_op(const Function& combiner) {
  const Region& body = combiner.body;
  if (body.results.size() != 1 || !body.results[0]->is(Opcode::elementwise)) return std::nullopt;
  const Op& op = *body.results[0]->definition;
  if (!std::ranges::is_permutation(op.operands, body.arguments) ||
      !identity_of(op.scalar_op, op.result()->element()))
    return std::nullopt;
  return op.scalar_op;
}

}  // namespace pjrun::ir
