#include "compiler/ir/verifier.h"

#include <algorithm>
#include <ranges>

#include "support/fail.h"
#include "support/text.h"

namespace pjrun::ir {
namespace {

bool is_integer(ElementType type) { return type != ElementType::boolean && !is_float(type); }

bool takes(ScalarOp op, ElementType type) {
  using enum ScalarOp;
  if (op >= bit_and && op <= bit_xor) return !is_float(type);
  if ((op >= shift_left && op <= shift_right_logical) || op == popcount ||
      op == count_leading_zeros)
    return is_integer(type);
  if (op == fma || (op >= sqrt && op <= round_even) || op >= sin_if) return is_float(type);
  return is_comparison(op) || op == select || type != ElementType::boolean;
}

bool converts(ScalarOp op, ElementType from, ElementType to) {
  using enum ElementType;
  if (op == ScalarOp::bitcast) return bit_width(from) == bit_width(to);
  if (op == ScalarOp::from_float16 || op == ScalarOp::from_bfloat16)
    return from == uint16 && to == float32;
  if (op == ScalarOp::to_float16) return from == float32 && to == uint16;
  return to != boolean || from == boolean;
}

bool is_sound_elementwise(const Op& op, const Type& result) {
  const auto has_shape = [&](Value x) { return x->shape() == result.shape; };
  if (op.operands.size() != operand_count(op.scalar_op) ||
      !std::ranges::all_of(op.operands, has_shape))
    return false;
  const ElementType type = op.operands.back()->element();
  if (is_conversion(op.scalar_op)) return converts(op.scalar_op, type, result.element);
  for (const auto [i, operand] : std::views::enumerate(op.operands)) {
    const bool is_condition = starts_with_flag(op.scalar_op) && i == 0;
    if (operand->element() != (is_condition ? ElementType::boolean : type)) return false;
  }
  return takes(op.scalar_op, type) &&
         result.element == (is_comparison(op.scalar_op) ? ElementType::boolean : type);
}

/// Checks the map and the offsets of a view, a gather or a scatter.
bool stays_inside(const Op& op, const Shape& array, const Shape& domain) {
  if (op.map.size() != array.size()) return false;
  for (const auto& [index, size] : std::views::zip(op.map, array)) {
    if (index.strides.size() != domain.size()) return false;
    if (count_elements(domain) == 0) continue;
    const Bounds bounds = bounds_of(index, domain);
    if (bounds.least < 0 || bounds.greatest >= size) return false;
  }
  for (const auto [offset, axis] : std::views::zip(op.offsets(), op.offset_axes)) {
    if (offset->shape() != domain || !is_signed(offset->element()) || axis < 0 ||
        axis >= std::ssize(array))
      return false;
  }
  return true;
}

bool is_sound_concatenation(const Op& op, const Type& result) {
  if (op.axis < 0 || op.axis >= std::ssize(result.shape)) return false;
  std::int64_t total = 0;
  for (const Value operand : op.operands) {
    if (operand->rank() != result.shape.size()) return false;
    Type expected = result;
    total += expected.shape[op.axis] = operand->shape()[op.axis];
    if (operand->type != expected) return false;
  }
  return total == result.shape[op.axis];
}

bool combines(const Function& combiner, std::span<const Type> results) {
  const Region& body = combiner.body;
  if (body.results.size() != results.size() || body.arguments.size() != 2 * results.size())
    return false;
  for (std::size_t i = 0; i < results.size(); ++i) {
    for (const Value x : {body.arguments[i], body.arguments[results.size() + i], body.results[i]}) {
      if (x->type != Type{results[i].element, {}}) return false;
    }
  }
  return true;
}

bool is_sound_scatter(const Op& op, std::span<const Type> results) {
  const std::size_t count = results.size();
  if (count == 0 || op.operands.size() != 2 * count + 1 + op.offset_axes.size()) return false;
  const Value mask = op.operands[2 * count];
  for (std::size_t i = 0; i < count; ++i) {
    if (op.operands[i]->type != results[i] || results[i].shape != results[0].shape ||
        op.operands[count + i]->type != Type{results[i].element, mask->shape()})
      return false;
  }
  return mask->element() == ElementType::boolean &&
         stays_inside(op, results[0].shape, mask->shape()) &&
         (!op.combiner || combines(*op.combiner, results));
}

bool reduces_to(Value input, const Type& result) {
  return input->element() == result.element &&
         std::ranges::starts_with(input->shape(), result.shape);
}

bool is_sound_reduction(const Op& op, std::span<const Type> results) {
  const std::size_t count = results.size();
  if (count == 0 || op.operands.size() != 2 * count) return false;
  for (std::size_t i = 0; i < count; ++i) {
    if (!reduces_to(op.operands[i], results[i]) || results[i].shape != results[0].shape ||
        op.operands[i]->shape() != op.operands[0]->shape() ||
        op.operands[count + i]->type != Type{results[i].element, {}})
      return false;
  }
  return combines(*op.combiner, results);
}

bool have_types(const Values& values, std::span<const Type> types) {
  return std::ranges::equal(values, types, {}, &ValueNode::type);
}

bool are_entries_of(const Values& entries, std::span<const Type> arrays, const Shape& axes,
                    std::int64_t size) {
  if (entries.size() != arrays.size() || axes.size() != arrays.size()) return false;
  for (const auto& [entry, array, axis] : std::views::zip(entries, arrays, axes)) {
    if ((axis != shared_by_all && array.shape.at(axis) != size) ||
        entry->type != Type{array.element, without(array.shape, axis)})
      return false;
  }
  return true;
}

bool is_sound(const Op& op, std::span<const Type> results) {
  const Values& x = op.operands;
  const auto yields_results = [&](const Region& region) {
    return have_types(region.results, results);
  };
  switch (op.opcode) {
    case Opcode::constant: {
      const auto size = std::ssize(op.literal.view());
      return size == results[0].bytes() || size == results[0].element_bytes();
    }
    case Opcode::iota:
      return op.axis >= 0 && op.axis < std::ssize(results[0].shape) &&
             is_signed(results[0].element);
    case Opcode::elementwise: return is_sound_elementwise(op, results[0]);
    case Opcode::view:
    case Opcode::gather:
      return x.size() == 1 + op.offset_axes.size() && x[0]->element() == results[0].element &&
             stays_inside(op, x[0]->shape(), results[0].shape);
    case Opcode::reshape:
      return x[0]->element() == results[0].element && x[0]->count() == results[0].count();
    case Opcode::concatenate: return is_sound_concatenation(op, results[0]);
    case Opcode::scatter: return is_sound_scatter(op, results);
    case Opcode::reduce: return is_sound_reduction(op, results);
    case Opcode::dot:
      return x[0]->type == x[1]->type && reduces_to(x[0], results[0]) &&
             results[0].element != ElementType::boolean;
    case Opcode::copy: return have_types(x, results);
    case Opcode::loop:
      return have_types(x, results) && have_types(op.regions[0].arguments, results) &&
             yields_results(op.regions[0]);
    case Opcode::continue_if: return x[0]->type == Type{ElementType::boolean, {}};
    case Opcode::branch:
      return x[0]->type == Type{ElementType::int32, {}} && !op.regions.empty() &&
             std::ranges::all_of(op.regions, yields_results);
    case Opcode::map: {
      const Batch& batch = *op.batch;
      return batch.lanes <= batch.size &&
             are_entries_of(batch.function.body.arguments, types_of(x), batch.operand_axes,
                            batch.size) &&
             are_entries_of(batch.function.body.results, results, batch.result_axes, batch.size);
    }
    case Opcode::uninitialized: return true;
    case Opcode::custom_call:
      return std::ranges::equal(
          x, op.call->site.arguments, {}, [](Value v) { return v->type.bytes(); },
          [](const ArrayType& t) { return std::int64_t(t.byte_size()); });
  }
  return false;
}

void verify_region(const Region& region, std::vector<bool>& is_defined) {
  const auto mark = [&](const Values& values, bool state) {
    for (const Value value : values) is_defined[value->id] = state;
  };
  const auto require_defined = [&](const Values& values) {
    if (!std::ranges::all_of(values, [&](Value value) { return is_defined[value->id]; }))
      fail(ErrorCode::internal, "the compiler uses a value before it is defined");
  };
  mark(region.arguments, true);
  for (const Op* op : region.ops) {
    require_defined(op->operands);
    for (const Region& inner : op->regions) verify_region(inner, is_defined);
    if (op->batch) verify(op->batch->function);
    verify_op(*op, types_of(op->results));
    mark(op->results, true);
  }
  require_defined(region.results);
  mark(region.arguments, false);
  for (const Op* op : region.ops) mark(op->results, false);
}

}  // namespace

void verify_op(const Op& op, std::span<const Type> results) {
  if (is_sound(op, results)) return;
  const auto list = [](std::span<const Type> types) {
    return list_of(types | std::views::transform([](const Type& type) { return to_text(type); }) |
                   std::ranges::to<std::vector>());
  };
  reject("its shapes or types do not fit: {} of {} cannot give {}",
         op.opcode == Opcode::elementwise ? name_of(op.scalar_op) : name_of(op.opcode),
         list(types_of(op.operands)), list(results));
}

void verify(const Function& function) {
  std::vector<bool> is_defined(function.value_count());
  verify_region(function.body, is_defined);
}

}  // namespace pjrun::ir
