#include "program/rewrite/uniform_values.h"

#include "array/number.h"

namespace pjrun::bytecode {

void UniformValues::note(Graph& graph, const Op& op) {
  if (op.results.size() != 1) return;
  if (op.is("broadcast_in_dim_v1")) {
    if (const auto number = (*this)[op.operands.at(0)]) numbers_[op.results[0]] = *number;
  }
  if (!op.is("constant_v1")) return;
  const Module& module = graph.module();
  const std::optional<TensorType> type = tensor_type(module, module.values[op.results[0]].type);
  if (!type || !type->shape.empty() ||
      (type->element != ElementType::float32 && type->element != ElementType::float64))
    return;
  numbers_[op.results[0]] = static_cast<double>(
      load_number(tensor_value(module, property(module, op, "value")), 0).real());
}

std::optional<double> UniformValues::operator[](ValueId value) const {
  const auto found = numbers_.find(value);
  return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace pjrun::bytecode
