#include "compiler/ir/fold.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace pjrun::ir {
namespace {

using Folded = std::optional<Value>;

constexpr std::int64_t fewest_bytes_left_unstored = 1 << 26;

void shorten_uniform_literal(Op& op, const Type& result) {
  const std::string_view bytes = op.literal.view();
  const std::size_t size = byte_size(result.element);
  if (bytes.size() > size && bytes.starts_with(bytes.substr(size)))
    op.literal = op.literal.share(bytes.substr(0, size));
}

/// Where every operand is broadcast in the same way, the op can be applied before that.
Folded apply_before_broadcast(Builder& builder, const Op& op, const Type& result) {
  const Op* model = nullptr;
  for (const Value operand : op.operands) {
    if (splat_of(operand)) continue;
    if (!operand->is(Opcode::view)) return std::nullopt;
    const Op& view = *operand->definition;
    if (model == nullptr) model = &view;
    if (view.map != model->map || view.operands[0]->shape() != model->operands[0]->shape())
      return std::nullopt;
  }
  if (model == nullptr || model->operands[0]->count() >= result.count()) return std::nullopt;
  Values sources;
  for (const Value operand : op.operands) {
    const std::optional<Scalar> splat = splat_of(operand);
    sources.push_back(splat ? builder.splat(model->operands[0]->shape(), *splat)
                            : operand->definition->operands[0]);
  }
  return builder.view(builder.apply(op.scalar_op, sources, result.element), result.shape,
                      model->map);
}

/// In select(flag, a, sin(x)), the slow call is needed only where the flag is not set.
Folded skip_unchosen_call(Builder& builder, const Op& op) {
  if (op.scalar_op != ScalarOp::select || !op.operands[2]->is(Opcode::elementwise))
    return std::nullopt;
  const Op& call = *op.operands[2]->definition;
  if (call.scalar_op != ScalarOp::sin && call.scalar_op != ScalarOp::cos) return std::nullopt;
  const Value flag = op.operands[0];
  const Value is_needed = builder.apply(ScalarOp::bit_xor, {flag, builder.splat_like(flag, 1)});
  return builder.select(
      flag, op.operands[1],
      builder.apply(call.scalar_op == ScalarOp::sin ? ScalarOp::sin_if : ScalarOp::cos_if,
                    {is_needed, call.operands[0]}));
}

Folded fold_elementwise(Builder& builder, const Op& op, const Type& result) {
  std::vector<KnownOperand> known;
  for (const Value x : op.operands) known.push_back({x->id, x->element(), splat_of(x)});
  const Shortcut shortcut = find_shortcut(op.scalar_op, result.element, known);
  if (const auto* index = std::get_if<std::size_t>(&shortcut)) return op.operands[*index];
  if (const auto* value = std::get_if<Scalar>(&shortcut))
    return builder.splat(result.shape, *value);
  // XLA multiplies by the inverse of a constant too, so this also gives JAX's rounding.
  if (op.scalar_op == ScalarOp::divide && is_float(result.element) &&
      op.operands[1]->is(Opcode::constant) && !op.operands[0]->is(Opcode::constant)) {
    const Value inverse =
        builder.apply(ScalarOp::divide, {builder.splat_like(op.operands[1], 1), op.operands[1]});
    return builder.apply(ScalarOp::multiply, {op.operands[0], inverse});
  }
  return skip_unchosen_call(builder, op).or_else([&] {
    return apply_before_broadcast(builder, op, result);
  });
}

/// A view that stays inside one part of a concatenation needs only that part.
Folded view_of_one_part(Builder& builder, const Op& op, const Shape& shape) {
  const Op& joined = *op.operands[0]->definition;
  IndexMap map = op.map;
  for (const Value part : joined.operands) {
    const Bounds bounds = bounds_of(map[joined.axis], shape);
    if (bounds.least < 0) break;
    if (bounds.greatest < part->shape()[joined.axis]) return builder.view(part, shape, map);
    map[joined.axis].offset -= part->shape()[joined.axis];
  }
  return std::nullopt;
}

Folded fold_view(Builder& builder, const Op& op, const Type& result) {
  const Value source = op.operands[0];
  if (const std::optional<Scalar> splat = splat_of(source))
    return builder.splat(result.shape, *splat);
  if (source->shape() == result.shape && keeps_order(op.map, result.shape, result.shape))
    return source;
  if (source->is(Opcode::view)) {
    return builder.view(source->definition->operands[0], result.shape,
                        compose(source->definition->map, op.map, result.shape.size()));
  }
  if (source->is(Opcode::reshape) && keeps_order(op.map, source->shape(), result.shape))
    return builder.reshape(source, result.shape);
  return source->is(Opcode::concatenate) ? view_of_one_part(builder, op, result.shape) : Folded();
}

/// A reshape must be stored, so one that would make a huge array of a broadcast, as `jnp.tile`
/// does, becomes a gather. That is slower, but is computed only where it is read.
Folded gather_from_broadcast(Builder& builder, Value source, const Type& result) {
  if (result.bytes() < fewest_bytes_left_unstored ||
      4 * source_of(source)->count() > result.count())
    return std::nullopt;
  const Type index = {result.count() > INT32_MAX ? ElementType::int64 : ElementType::int32,
                      result.shape};
  const auto with_number = [&](ScalarOp op, Value x, std::int64_t number) {
    return builder.apply(op,
                         {x, builder.splat(index.shape, Scalar::integer(index.element, number))});
  };
  Value position = builder.splat(index.shape, {index.element, 0});
  for (const auto [axis, stride] : std::views::enumerate(row_major_strides(result.shape))) {
    position = builder.apply(
        ScalarOp::add,
        {position, with_number(ScalarOp::multiply, builder.iota(index, axis), stride)});
  }
  Op gather = {.opcode = Opcode::gather,
               .operands = {source},
               .map = IndexMap(source->rank(), {0, Shape(result.shape.size())})};
  const Shape moves = positions_in_source(source).strides;
  for (const auto [axis, stride] : std::views::enumerate(row_major_strides(source->shape()))) {
    if (moves[axis] == 0) continue;
    gather.operands.push_back(with_number(ScalarOp::remainder,
                                          with_number(ScalarOp::divide, position, stride),
                                          source->shape()[axis]));
    gather.offset_axes.push_back(axis);
  }
  return builder.add(std::move(gather), {result})[0];
}

Folded fold_reshape(Builder& builder, const Op& op, const Type& result) {
  const Value source = op.operands[0];
  const Op* inner = source->definition;
  if (source->is(Opcode::reshape) ||
      (source->is(Opcode::view) &&
       keeps_order(inner->map, inner->operands[0]->shape(), source->shape())))
    return builder.reshape(inner->operands[0], result.shape);
  const std::optional<IndexMap> map = map_of_reshape(source->shape(), result.shape);
  return map ? builder.view(source, result.shape, *map)
             : gather_from_broadcast(builder, source, result);
}

Folded fold_concatenation(Builder& builder, Op& op, const Type& result) {
  std::erase_if(op.operands, [](Value part) { return part->count() == 0; });
  if (op.operands.size() == 1) return op.operands[0];
  const std::optional<Scalar> first = splat_of(op.operands[0]);
  const auto is_the_same = [&](Value part) { return splat_of(part) == first; };
  return first && std::ranges::all_of(op.operands, is_the_same)
             ? builder.splat(result.shape, *first)
             : Folded();
}

/// An offset that is one constant throughout becomes part of the map.
void absorb_known_offsets(Op& op) {
  for (std::size_t k = op.offset_axes.size(); k-- > 0;) {
    const auto offset = op.operands.end() - std::ssize(op.offset_axes) + k;
    const std::optional<Scalar> known = splat_of(*offset);
    if (!known) continue;
    op.map[op.offset_axes[k]].offset += known->as_integer();
    op.operands.erase(offset);
    op.offset_axes.erase(op.offset_axes.begin() + k);
  }
}

/// A few elements of a slice that starts at a computed index are read from the array itself.
Folded gather_through_slice(Builder& builder, const Op& op, const Type& result) {
  const Value slice = source_of(op.operands[0]);
  if (!slice->is(Opcode::gather) || result.count() >= slice->count()) return std::nullopt;
  const Op& inner = *slice->definition;
  if (!std::ranges::all_of(inner.offsets(), [](Value x) { return source_of(x)->count() == 1; }))
    return std::nullopt;
  const IndexMap to_array =
      slice == op.operands[0] ? inner.map
                              : compose(inner.map, op.operands[0]->definition->map, op.map.size());
  Op joined = {.opcode = Opcode::gather,
               .operands = {inner.operands[0]},
               .map = compose(to_array, op.map, result.shape.size()),
               .offset_axes = inner.offset_axes};
  for (const Value offset : inner.offsets())
    joined.operands.push_back(
        builder.broadcast(builder.reshape(source_of(offset), {}), result.shape));
  for (const auto [offset, from] : std::views::zip(op.offsets(), op.offset_axes)) {
    for (const auto [axis, index] : std::views::enumerate(to_array)) {
      if (index.strides[from] == 0) continue;
      if (index.strides[from] != 1) return std::nullopt;
      joined.operands.push_back(offset);
      joined.offset_axes.push_back(axis);
    }
  }
  return builder.add(std::move(joined), {result})[0];
}

Folded fold_gather(Builder& builder, Op& op, const Type& result) {
  absorb_known_offsets(op);
  if (!op.offset_axes.empty() && !splat_of(op.operands[0]))
    return gather_through_slice(builder, op, result);
  return builder.view(op.operands[0], result.shape, op.map);
}

std::optional<Values> fold_scatter(Builder& builder, Op& op, std::size_t count) {
  Values targets(op.operands.begin(), op.operands.begin() + count);
  const Value mask = op.operands[2 * count];
  const std::optional<Scalar> is_set = splat_of(mask);
  if (mask->count() == 0 || (is_set && is_set->bits == 0)) return targets;
  absorb_known_offsets(op);
  if (!op.offset_axes.empty() || !is_set ||
      !keeps_order(op.map, targets[0]->shape(), mask->shape()))
    return std::nullopt;
  // It updates each element once.
  Values updates;
  for (std::size_t i = 0; i < count; ++i)
    updates.push_back(builder.reshape(op.operands[count + i], targets[0]->shape()));
  if (!op.combiner) return updates;
  updates.insert_range(updates.begin(), targets);
  return builder.apply(*op.combiner, updates);
}

/// For a reduction of one element, or of none.
std::optional<Values> fold_reduction(Builder& builder, const Op& op,
                                     std::span<const Type> results) {
  const Shape& shape = results[0].shape;
  const std::int64_t terms = op.operands[0]->count() / results[0].count();
  if (terms > 1) return std::nullopt;
  const std::span<const Value> operands = op.operands;
  Values values;
  for (const Value initial : operands.subspan(results.size()))
    values.push_back(builder.broadcast(initial, shape));
  if (terms == 0) return values;
  for (const Value input : operands.first(results.size()))
    values.push_back(builder.reshape(input, shape));
  return builder.apply(*op.combiner, values);
}

Folded fold_dot(Builder& builder, const Op& op, const Type& result) {
  const std::int64_t terms = op.operands[0]->count() / result.count();
  if (terms > 1) return std::nullopt;
  if (terms == 0) return builder.splat(result.shape, {result.element, 0});
  return builder.apply(ScalarOp::multiply, {builder.reshape(op.operands[0], result.shape),
                                            builder.reshape(op.operands[1], result.shape)});
}

Folded fold_one(Builder& builder, Op& op, const Type& result) {
  switch (op.opcode) {
    case Opcode::elementwise: return fold_elementwise(builder, op, result);
    case Opcode::view: return fold_view(builder, op, result);
    case Opcode::reshape: return fold_reshape(builder, op, result);
    case Opcode::concatenate: return fold_concatenation(builder, op, result);
    case Opcode::gather: return fold_gather(builder, op, result);
    case Opcode::dot: return fold_dot(builder, op, result);
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<Values> fold(Builder& builder, Op& op, std::span<const Type> results) {
  if (op.opcode >= Opcode::loop) return std::nullopt;
  if (op.opcode == Opcode::constant) {
    shorten_uniform_literal(op, results[0]);
    return std::nullopt;
  }
  if (results[0].count() == 0) {
    Values empty;
    for (const Type& type : results) empty.push_back(builder.constant(type, {}));
    return empty;
  }
  if (op.opcode == Opcode::scatter || op.opcode == Opcode::reduce) {
    std::optional<Values> values = op.opcode == Opcode::scatter
                                       ? fold_scatter(builder, op, results.size())
                                       : fold_reduction(builder, op, results);
    if (values || results.size() > 1) return values;
  }
  return fold_one(builder, op, results[0])
      .or_else([&] { return evaluate_constants(builder, op, results[0]); })
      .transform([](Value value) { return Values{value}; });
}

}  // namespace pjrun::ir
