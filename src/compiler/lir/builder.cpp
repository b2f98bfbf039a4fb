#include "compiler/lir/builder.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "support/hash.h"

namespace pjrun::lir {
namespace {

std::size_t hash_of(const Instruction& x) {
  std::size_t hash = x.name.empty() ? 0 : std::hash<std::string>()(x.name);
  mix_into(hash, x.kind, x.op, x.type.element, x.type.lanes, x.type.is_pointer, x.number);
  for (const Id operand : x.operands) mix_into(hash, operand);
  for (const std::int64_t lane : x.lanes) mix_into(hash, lane);
  return hash;
}

bool is_the_same(const Instruction& a, const Instruction& b) {
  return a.kind == b.kind && a.op == b.op && a.type == b.type && a.number == b.number &&
         a.operands == b.operands && a.lanes == b.lanes && a.name == b.name;
}

}  // namespace

Builder::Builder(Function& function, bool hoists)
    : function_(function), hoists_(hoists), scopes_{{&function.body, 0}} {}

bool Builder::is_visible(Id id) const {
  const Placement& placement = placements_[id];
  return placement.depth < scopes_.size() && scopes_[placement.depth].serial == placement.serial;
}

std::uint32_t Builder::version_for(const Instruction& instruction) const {
  if (instruction.kind != Kind::load && instruction.kind != Kind::gather) return 0;
  // Loading again is cheaper than keeping a value across a call.
  return instruction.extent.is_read_only ? call_count_ : memory_version_;
}

Id Builder::add(Instruction instruction) {
  instruction.member = std::exchange(member_, {});
  if (instruction.kind >= Kind::variable) return append(std::move(instruction));
  Id& known = known_.try_emplace(hash_of(instruction), none).first->second;
  if (known == none || !is_visible(known) || !is_the_same(function_[known], instruction) ||
      placements_[known].version != version_for(instruction))
    known = append(std::move(instruction));
  return known;
}

Id Builder::append(Instruction instruction) {
  const Kind kind = instruction.kind;
  const bool may_move =
      kind < Kind::load || (kind < Kind::variable && instruction.extent.is_read_only);
  std::uint32_t depth = kind <= Kind::symbol || (hoists_ && may_move) ? 0 : scopes_.size() - 1;
  for (const Id operand : instruction.operands) depth = std::max(depth, placements_[operand].depth);

  const auto id = static_cast<Id>(function_.instructions.size());
  placements_.push_back({depth, scopes_[depth].serial, version_for(instruction)});
  if (kind > Kind::symbol) scopes_[depth].block->push_back(id);
  if (kind == Kind::store || kind == Kind::call) ++memory_version_;
  if (kind == Kind::call) ++call_count_;
  function_.instructions.push_back(std::move(instruction));
  return id;
}

std::uint32_t Builder::add_group(Shape shape) {
  function_.groups.push_back(std::move(shape));
  return function_.groups.size() - 1;
}

Id Builder::parameter(std::size_t index) {
  return add({.kind = Kind::parameter,
              .type = function_.parameters.at(index),
              .number = static_cast<std::int64_t>(index)});
}

Id Builder::symbol(std::string name) {
  return add({.kind = Kind::symbol, .type = pointer_type, .name = std::move(name)});
}

Id Builder::constant(Scalar value, int lanes) {
  return add({.kind = Kind::constant,
              .type = {value.type, lanes},
              .lanes = std::vector(lanes, static_cast<std::int64_t>(value.bits))});
}

std::optional<Scalar> Builder::constant_of(Id id) const {
  const Instruction& x = function_[id];
  if (x.kind != Kind::constant || std::ranges::count(x.lanes, x.lanes[0]) != x.type.lanes)
    return std::nullopt;
  return Scalar{x.type.element, static_cast<std::uint64_t>(x.lanes[0])};
}

Id Builder::apply(ScalarOp op, std::vector<Id> operands, std::optional<ElementType> result) {
  const Membership member = std::exchange(member_, {});
  Type type = {is_comparison(op) ? ElementType::boolean
                                 : result.value_or(type_of(operands.back()).element)};
  std::array<ir::KnownOperand, 3> known = {};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    known[i] = {operands[i], type_of(operands[i]).element, constant_of(operands[i])};
    type.lanes = std::max(type.lanes, type_of(operands[i]).lanes);
  }
  const ir::Shortcut shortcut =
      find_shortcut(op, type.element, std::span(known).first(operands.size()));
  if (const auto* index = std::get_if<std::size_t>(&shortcut))
    return splat(operands[*index], type.lanes);
  if (const auto* value = std::get_if<Scalar>(&shortcut)) return constant(*value, type.lanes);
  for (Id& operand : operands) operand = splat(operand, type.lanes);
  member_ = member;
  return add({Kind::arithmetic, type, std::move(operands), op});
}

Id Builder::accumulate(ScalarOp op, Id total, Id term) {
  const Type type = type_of(term);
  if (op != ScalarOp::add || !ir::is_float(type.element) || constant_of(term) ||
      constant_of(total) != Scalar{type.element, 0})
    return apply(op, {total, term});
  const Membership member = member_;
  total = splat(total, type.lanes);
  member_ = member;
  return add({Kind::arithmetic, type, {total, term}, op});
}

Id Builder::offset(Id pointer, Id index, std::int64_t bytes) {
  index = apply(ScalarOp::convert, {index}, ElementType::int64);
  if (bytes == 0 || constant_of(index) == Scalar{ElementType::int64, 0}) return pointer;
  return add(
      {.kind = Kind::offset, .type = pointer_type, .operands = {pointer, index}, .number = bytes});
}

Id Builder::splat(Id value, int lanes) {
  if (type_of(value).lanes == lanes) return value;
  if (const std::optional<Scalar> known = constant_of(value)) return constant(*known, lanes);
  return add({Kind::splat, type_of(value).with_lanes(lanes), {value}});
}

Id Builder::shuffle(std::vector<Id> sources, std::vector<std::int64_t> lanes) {
  const Type type = type_of(sources[0]).with_lanes(lanes.size());
  if (lanes.size() == 1 && lanes[0] < type_of(sources[0]).lanes)
    return extract(sources[0], static_cast<int>(lanes[0]));
  if (type_of(sources[0]).lanes == 1) return splat(sources[0], type.lanes);
  bool keeps_first = type == type_of(sources[0]);
  for (const auto [i, lane] : std::views::enumerate(lanes)) keeps_first &= lane == i || lane < 0;
  if (keeps_first) return sources[0];
  return add({.kind = Kind::shuffle,
              .type = type,
              .operands = std::move(sources),
              .lanes = std::move(lanes)});
}

Id Builder::extract(Id vector, int lane) {
  const Instruction& source = function_[vector];
  if (source.type.lanes == 1) return vector;
  if (source.kind == Kind::splat) return source.operands[0];
  if (source.kind == Kind::constant)
    return constant({source.type.element, static_cast<std::uint64_t>(source.lanes[lane])});
  return add({.kind = Kind::extract,
              .type = source.type.with_lanes(1),
              .operands = {vector},
              .number = lane});
}

Id Builder::load(Type type, Id pointer, std::int64_t bytes, Extent extent) {
  return add(
      {.kind = Kind::load, .type = type, .operands = {pointer}, .number = bytes, .extent = extent});
}

void Builder::store(Id pointer, std::int64_t bytes, Id value) {
  add({.kind = Kind::store, .type = type_of(value), .operands = {pointer, value}, .number = bytes});
}

void Builder::call(std::string name, std::vector<Id> arguments) {
  add({.kind = Kind::call, .operands = std::move(arguments), .name = std::move(name)});
}

Block Builder::build_block(const std::function<void()>& body) {
  Block block;
  scopes_.push_back({&block, ++scope_count_});
  ++memory_version_;
  body();
  ++memory_version_;
  scopes_.pop_back();
  return block;
}

void Builder::loop(const std::function<void()>& body) {
  add({.kind = Kind::loop, .blocks = {build_block(body)}});
}

void Builder::for_range(Id start, Id end, const std::function<void(Id)>& body) {
  if (constant_of(start) && apply(ScalarOp::add, {start, index(1)}) == end) return body(start);
  const Id counter = variable(index_type);
  write(counter, start);
  loop([&] {
    const Id now = read(counter);
    body(now);
    const Id next = apply(ScalarOp::add, {now, index(1)});
    write(counter, next);
    continue_if(apply(ScalarOp::not_equal, {next, end}));
  });
}

void Builder::branch(Id index, std::size_t count, const std::function<void(std::size_t)>& body) {
  std::vector<Block> blocks;
  for (std::size_t i = 0; i < count; ++i) blocks.push_back(build_block([&] { body(i); }));
  add({.kind = Kind::branch, .operands = {index}, .blocks = std::move(blocks)});
}

}  // namespace pjrun::lir
