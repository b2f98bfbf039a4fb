#include "compiler/expand/called_sorts.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "array/element_traits.h"
#include "plan/runtime_calls.h"
#include "stablehlo/rewrite/tensor_ops.h"

namespace pjrun::bytecode {
namespace {

constexpr std::size_t most_comparator_ops = 200;

/// Tells whether two values in a comparator are one function, of its left and of its right side.
class Mirror {
 public:
  explicit Mirror(const Region& comparator) : arguments_(comparator.arguments) {
    for (const Op& op : comparator.ops) {
      for (const ValueId result : op.results) definitions_[result] = &op;
    }
  }

  const Op* definition(ValueId value) const {
    const auto found = definitions_.find(value);
    return found == definitions_.end() ? nullptr : found->second;
  }

  bool matches(const Module& module, ValueId left, ValueId right) {
    const Op* a = definition(left);
    const Op* b = definition(right);
    if (a == nullptr || b == nullptr) {
      const std::size_t index = std::ranges::find(arguments_, left) - arguments_.begin();
      if (index == arguments_.size()) return left == right;
      return index % 2 == 0 && arguments_.at(index + 1) == right;
    }
    // One mismatch ends the whole search, so a pair that was seen is a match.
    if (!seen_.emplace(left, right).second) return true;
    return a->name == b->name && a->properties == b->properties && a->attributes == b->attributes &&
           a->results.size() == 1 && a->regions.empty() &&
           module.values[left].type == module.values[right].type &&
           std::ranges::equal(a->operands, b->operands,
                              [&](ValueId x, ValueId y) { return matches(module, x, y); });
  }

 private:
  const std::vector<ValueId>& arguments_;
  std::map<ValueId, const Op*> definitions_;
  std::set<std::pair<ValueId, ValueId>> seen_;
};

/// Integers of 32 or 64 bits, in the same order.
Tensor as_integers(const Tensor& keys) {
  const ElementTraits& about = traits(keys.element());
  const ElementType bits = about.bits == 16   ? ElementType::int16
                           : about.bits == 32 ? ElementType::int32
                                              : ElementType::int64;
  const Tensor integers = about.is_inexact() ? flip_negatives(bitcast(keys, bits)) : keys;
  return about.bits < 32 ? convert(integers, ElementType::int32) : integers;
}

/// Integers that rise in the comparator's order.
std::optional<Tensor> keys_of(const Tensors& operands, const Region& is_less) {
  Graph& graph = operands.at(0).graph();
  Module& module = graph.module();
  if (is_less.ops.empty() || is_less.ops.size() > most_comparator_ops) return std::nullopt;
  Mirror mirror(is_less);
  const Op* comparison = mirror.definition(is_less.ops.back().operands.at(0));
  if (comparison == nullptr || !comparison->is("compare_v1") ||
      !mirror.matches(module, comparison->operands.at(0), comparison->operands.at(1)))
    return std::nullopt;

  const auto [direction, is_by_total_order] = comparison_of(module, *comparison);
  const ElementTraits& key = traits(Tensor(graph, comparison->operands[0]).element());
  const bool is_total =
      !key.is_inexact() || (key.kind == ElementKind::real && key.bits >= 16 && is_by_total_order);
  if (!is_total || (direction != Direction::less && direction != Direction::greater))
    return std::nullopt;

  Region key_of = is_less;
  key_of.ops.back().operands = {comparison->operands[0]};
  Tensors pairs;
  for (const Tensor& operand : operands) pairs.insert(pairs.end(), 2, operand);
  const Tensor keys =
      as_integers(graph.add("map_v1", pairs, {{operands[0].shape(), key.type}},
                            {make_integers(module, axes_of(operands[0]))}, {key_of})[0]);
  return direction == Direction::less ? keys : !keys;
}

}  // namespace

Tensor with_axis_last(const Tensor& x, std::size_t axis) {
  Shape axes = axes_of(x);
  std::swap(axes.at(axis), axes.back());
  return transpose(x, axes);
}

Tensors reordered(const Tensors& operands, std::size_t axis, const Tensor& order) {
  Tensors sorted;
  for (const Tensor& operand : operands) {
    const Tensor rows = with_axis_last(operand, axis);
    sorted.push_back(with_axis_last(
        reshape(gather(reshape(rows, order.shape()), 0, order), rows.shape()), axis));
  }
  return sorted;
}

std::optional<Tensors> sort_by_radix(const Tensors& operands, std::size_t axis,
                                     const Region& is_less) {
  const std::int64_t count = element_count(operands.at(0).shape());
  if (count == 0 || count > std::numeric_limits<std::int32_t>::max()) return std::nullopt;
  const std::optional<Tensor> keys = keys_of(operands, is_less);
  if (!keys) return std::nullopt;

  const std::int64_t length = keys->size(axis);
  const Tensor order = custom_call(sort_order_target,
                                   {reshape(with_axis_last(*keys, axis), {count / length, length})},
                                   {{{count}, ElementType::int32},
                                    {{2, length}, keys->element()},
                                    {{length}, ElementType::int32}})[0];
  return reordered(operands, axis, order);
}

std::optional<Tensors> select_by_heap(const Tensor& values, std::int64_t count) {
  const std::int64_t all = element_count(values.shape());
  if (all == 0 || all > std::numeric_limits<std::int32_t>::max()) return std::nullopt;
  const ElementTraits& about = traits(values.element());
  if (about.is_inexact() && about.bits < 16) return std::nullopt;
  Shape shape = values.shape();
  const std::int64_t length = std::exchange(shape.back(), count);
  const std::int64_t rows = all / length;
  const Tensor indices =
      custom_call(least_indices_target, {!as_integers(reshape(values, {rows, length}))},
                  {{{rows, count}, ElementType::int32}})[0];
  const Tensor flat = indices + values.graph().iota({rows, 1}, 0) * static_cast<double>(length);
  return Tensors{reshape(gather(reshape(values, {all}), 0, reshape(flat, {rows * count})), shape),
                 reshape(indices, shape)};
}

}  // namespace pjrun::bytecode
