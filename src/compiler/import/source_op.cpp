#include "compiler/import/source_op.h"

#include <ranges>

#include "array/element_traits.h"
#include "support/code_table.h"

namespace pjrun::import {

Value SourceOp::operand(std::size_t index) const {
  if (operands.at(index).size() != 1)
    fail(ErrorCode::unimplemented, "it takes a complex number, a token or a tuple");
  return operands[index][0];
}

Values SourceOp::parts_of(std::size_t first, std::size_t count) const {
  return operands | std::views::drop(first) | std::views::take(count) | std::views::join |
         std::ranges::to<Values>();
}

bytecode::TensorType SourceOp::declared_type(bytecode::ValueId value) const {
  std::optional<bytecode::TensorType> type = tensor_type(module, module.values[value].type);
  if (!type) fail(ErrorCode::unimplemented, "it takes or gives a token or a tuple");
  return std::move(*type);
}

Values SourceOp::for_each_part(const std::function<Value(const Values&)>& make) const {
  Values values;
  for (std::size_t part = 0; part < results.size(); ++part) {
    Values own;
    for (const Parts& parts : operands) own.push_back(parts.at(parts.size() == 1 ? 0 : part));
    values.push_back(make(own));
  }
  return values;
}

ElementType part_type(ElementType element) {
  const ElementTraits& about = traits(element);
  if (about.is_packed() || (about.is_inexact() && about.bits < 32))
    return about.bits == 16 ? ElementType::uint16 : ElementType::uint8;
  return second_for(complex_parts, element).value_or(element);
}

Value interleave(ir::Builder& builder, const Parts& parts) {
  if (parts.size() == 1) return parts[0];
  const Shape shape = bytecode::joined(parts.at(0)->shape(), {1});
  return builder.concatenate({builder.reshape(parts[0], shape), builder.reshape(parts[1], shape)},
                             std::ssize(shape) - 1);
}

Parts split_parts(ir::Builder& builder, Value stored, bool is_complex) {
  if (!is_complex) return {stored};
  const Shape shape(stored->shape().begin(), stored->shape().end() - 1);
  const auto part = [&](std::int64_t i) {
    return builder.reshape(builder.slice(stored, shape.size(), i, 1), shape);
  };
  return {part(0), part(1)};
}

}  // namespace pjrun::import
