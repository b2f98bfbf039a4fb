#include "compiler/ir/builder.h"

#include <algorithm>
#include <ranges>

#include "compiler/ir/fold.h"
#include "compiler/ir/verifier.h"
#include "support/fail.h"
#include "support/hash.h"

namespace pjrun::ir {
namespace {

/// Whether it may be moved, or stand for another like it.
bool is_plain_function(const Op& op) { return op.opcode < Opcode::loop; }

std::size_t hash_of(const Op& op, const Type& result) {
  // The first bytes of a large constant are enough to tell it from most others.
  std::size_t hash = std::hash<std::string_view>()(op.literal.view().substr(0, 256));
  mix_into(hash, op.opcode, op.scalar_op, op.axis, result.element);
  for (const std::int64_t size : result.shape) mix_into(hash, size);
  for (const Value operand : op.operands) mix_into(hash, operand->id);
  for (const Affine& index : op.map) mix_into(hash, index.offset);
  return hash;
}

bool computes_the_same(const Op& a, const Op& b) {
  const auto plain = [](const Op& op) {
    return op.combiner ? reorderable_op(*op.combiner) : std::nullopt;
  };
  return a.opcode == b.opcode && a.operands == b.operands && a.scalar_op == b.scalar_op &&
         a.axis == b.axis && a.map == b.map && a.offset_axes == b.offset_axes &&
         a.literal.view() == b.literal.view() &&
         (a.combiner == b.combiner || (plain(a) && plain(a) == plain(b)));
}

Type reduced_type(Value input, std::size_t kept_axes) {
  return {input->element(),
          input->shape() | std::views::take(kept_axes) | std::ranges::to<Shape>()};
}

}  // namespace

Value Builder::add_argument(Type type, std::size_t depth) {
  const Value argument = function_.add_value(std::move(type));
  depths_.resize(function_.value_count(), depth);
  return scopes_[depth].region->arguments.emplace_back(argument);
}

Values Builder::add(Op op, std::vector<Type> results) {
  verify_op(op, results);
  if (std::optional<Values> simpler = fold(*this, op, results)) return std::move(*simpler);
  Values values = place(std::move(op), std::move(results));
  for (Value& value : values) {
    if (value->count() == 0 && !value->is(Opcode::constant)) value = constant(value->type, {});
  }
  return values;
}

std::size_t Builder::depth_for(const Op& op) const {
  std::size_t depth = scopes_.size() - 1;
  if (!is_plain_function(op)) return depth;
  std::size_t needed = 0;
  for (const Value operand : op.operands) needed = std::max(needed, depths_[operand->id]);
  // Work must not leave a branch, which may not be taken.
  while (depth > needed && (scopes_[depth].is_loop || op.operands.empty())) --depth;
  return depth;
}

Values Builder::place(Op op, std::vector<Type> results) {
  const bool may_reuse = is_plain_function(op);
  const std::size_t hash = may_reuse ? hash_of(op, results[0]) : 0;
  for (auto [entry, end] = known_.equal_range(hash); may_reuse && entry != end; ++entry) {
    const Op& other = *entry->second;
    if (computes_the_same(op, other) && other.result()->type == results[0]) return other.results;
  }
  const std::size_t depth = depth_for(op);
  if (!op.origin) op.origin = origin;
  Op& added = function_.add_op(std::move(op), std::move(results));
  depths_.resize(function_.value_count(), depth);
  scopes_[depth].region->ops.push_back(&added);
  if (may_reuse) {
    known_.emplace(hash, &added);
    scopes_[depth].hashes.push_back(hash);
  }
  return added.results;
}

Region Builder::build_region(const std::vector<Type>& arguments, bool is_loop,
                             const std::function<Values(const Values&)>& body) {
  Region region;
  scopes_.push_back({&region, is_loop});
  for (const Type& type : arguments) add_argument(type, scopes_.size() - 1);
  region.results = body(region.arguments);
  for (const std::size_t hash : scopes_.back().hashes) {
    for (auto [entry, end] = known_.equal_range(hash); entry != end;) {
      const bool is_inside = depths_[entry->second->result()->id] == scopes_.size() - 1;
      entry = is_inside ? known_.erase(entry) : std::next(entry);
    }
  }
  scopes_.pop_back();
  return region;
}

Value Builder::constant(Type type, SharedBytes literal) {
  return add({.opcode = Opcode::constant, .literal = std::move(literal)}, {std::move(type)})[0];
}

Value Builder::splat(const Shape& shape, Scalar value) {
  std::string bytes(reinterpret_cast<const char*>(&value.bits), byte_size(value.type));
  return constant({value.type, shape}, SharedBytes(std::move(bytes)));
}

Value Builder::splat_like(Value model, double value) {
  return splat(model->shape(), Scalar::number(model->element(), value));
}

Value Builder::iota(Type type, std::int64_t axis) {
  return add({.opcode = Opcode::iota, .axis = axis}, {std::move(type)})[0];
}

Value Builder::apply(ScalarOp op, Values operands, std::optional<ElementType> result) {
  Type type = operands.at(operands.size() - 1)->type;
  type.element = is_comparison(op) ? ElementType::boolean : result.value_or(type.element);
  return add({.opcode = Opcode::elementwise, .operands = std::move(operands), .scalar_op = op},
             {std::move(type)})[0];
}

Values Builder::apply(const Function& combiner, const Values& arguments) {
  return apply_combiner(
      combiner, arguments,
      Overloaded{
          [&](Scalar value) { return splat(arguments.at(0)->shape(), value); },
          [&](ScalarOp op, ElementType type, Values x) { return apply(op, std::move(x), type); }});
}

Value Builder::view(Value x, const Shape& shape, IndexMap map) {
  return add({.opcode = Opcode::view, .operands = {x}, .map = normalized(std::move(map), shape)},
             {{x->element(), shape}})[0];
}

Value Builder::broadcast(Value x, const Shape& shape, const Shape& axes) {
  IndexMap map = map_axes(axes, shape.size());
  for (auto&& [index, size] : std::views::zip(map, x->shape())) {
    if (size == 1) std::ranges::fill(index.strides, 0);
  }
  return view(x, shape, std::move(map));
}

Value Builder::transpose(Value x, const Shape& permutation) {
  if (!std::ranges::is_permutation(permutation, first_axes(x->rank())))
    reject("its axes are not a permutation of those of {}", to_text(x->type));
  Shape shape;
  Shape destinations(x->rank());
  for (const std::int64_t axis : permutation) {
    destinations[axis] = std::ssize(shape);
    shape.push_back(x->shape()[axis]);
  }
  return view(x, shape, map_axes(destinations, shape.size()));
}

Value Builder::slice(Value x, std::size_t axis, std::int64_t start, std::int64_t count) {
  Shape shape = x->shape();
  IndexMap map = identity_map(shape.size());
  shape.at(axis) = count;
  map[axis].offset = start;
  return view(x, shape, std::move(map));
}

Value Builder::reshape(Value x, const Shape& shape) {
  return add({.opcode = Opcode::reshape, .operands = {x}}, {{x->element(), shape}})[0];
}

Value Builder::concatenate(const Values& parts, std::int64_t axis) {
  Type type = parts.at(0)->type;
  for (const Value part : parts | std::views::drop(1))
    type.shape.at(axis) += part->shape().at(axis);
  return add({.opcode = Opcode::concatenate, .operands = parts, .axis = axis}, {type})[0];
}

Value Builder::copy(Value x) {
  return add({.opcode = Opcode::copy, .operands = {x}}, {x->type})[0];
}

Values Builder::reduce(Values inputs, const Values& initial, std::size_t kept_axes,
                       std::shared_ptr<const Function> combiner) {
  std::vector<Type> results;
  for (const Value input : inputs) results.push_back(reduced_type(input, kept_axes));
  inputs.append_range(initial);
  return add(
      {.opcode = Opcode::reduce, .operands = std::move(inputs), .combiner = std::move(combiner)},
      std::move(results));
}

Value Builder::reduce(Value input, Value initial, std::size_t kept_axes, ScalarOp op) {
  return reduce(Values{input}, {initial}, kept_axes, make_combiner(op, input->element()))[0];
}

Value Builder::dot(Value a, Value b, std::size_t kept_axes) {
  return add({.opcode = Opcode::dot, .operands = {a, b}}, {reduced_type(a, kept_axes)})[0];
}

Values Builder::loop(const Values& initial, const std::function<Values(const Values&)>& body) {
  const std::vector<Type> types = types_of(initial);
  Op op = {.opcode = Opcode::loop, .operands = initial, .origin = origin};
  op.regions.push_back(build_region(types, /*is_loop=*/true, body));
  return add(std::move(op), types);
}

void Builder::continue_if(Value condition) {
  add({.opcode = Opcode::continue_if, .operands = {condition}}, {});
}

Values Builder::branch(Value index, std::size_t count,
                       const std::function<Values(std::size_t)>& body) {
  if (const std::optional<Scalar> known = splat_of(index))
    return body(std::min(static_cast<std::size_t>(known->as_integer()), count - 1));
  Op op = {.opcode = Opcode::branch, .operands = {index}, .origin = origin};
  for (std::size_t i = 0; i < count; ++i)
    op.regions.push_back(
        build_region({}, /*is_loop=*/false, [&](const Values&) { return body(i); }));
  const std::vector<Type> types = types_of(op.regions.at(0).results);
  return add(std::move(op), types);
}

std::shared_ptr<const Function> make_combiner(ScalarOp op, ElementType element) {
  const auto combiner = std::make_shared<Function>();
  Builder builder(*combiner);
  const Value first = builder.add_argument({element, {}});
  combiner->body.results = {builder.apply(op, {first, builder.add_argument({element, {}})})};
  return combiner;
}

}  // namespace pjrun::ir
