#include "compiler/codegen/unroller.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace pjrun::codegen {

using ir::Op;
using ir::Opcode;
using ir::Value;

void Unroller::write(const Op& op) {
  const Value result = op.result();
  switch (op.opcode) {
    case Opcode::elementwise: {
      std::vector<Elements> operands;
      for (const Value operand : op.operands) operands.push_back(elements_of(operand));
      return define(result, apply(op.scalar_op, result->element(), result->shape(), operands));
    }
    case Opcode::concatenate: return define(result, concatenate(op));
    case Opcode::gather:
      return define(result,
                    elements_at(source_of(op.operands[0]), locations_for(op, op.operands[0])));
    case Opcode::scatter: return scatter(op);
    case Opcode::reduce:
    case Opcode::dot: return reduce(op);
    default: return define(result, elements_of(op.operands[0]));
  }
}

Elements Unroller::elements_of(Value value) {
  if (value->in_registers()) return held_[value->id];
  Locations locations;
  for (const std::int64_t position : values_of(positions_in_source(value), value->shape()))
    locations.push_back({.position = position});
  return elements_at(source_of(value), locations);
}

void Unroller::define(Value value, Elements elements) {
  if (value->in_memory()) {
    Locations locations;
    for (std::int64_t i = 0; i < std::ssize(elements); ++i) locations.push_back({.position = i});
    store_at(value, locations, elements);
  }
  held_[value->id] = std::move(elements);
}

Elements Unroller::apply(ir::ScalarOp op, ElementType type, const Shape& shape,
                         const std::vector<Elements>& operands) {
  return for_each_in_group(shape, [&](std::size_t i) {
    std::vector<lir::Id> scalars;
    for (const Elements& operand : operands) scalars.push_back(operand[i]);
    return builder_.apply(op, std::move(scalars), type);
  });
}

std::vector<Elements> Unroller::combine(const ir::Function& combiner, const Shape& shape,
                                        const std::vector<Elements>& arguments) {
  return ir::apply_combiner(
      combiner, arguments,
      ir::Overloaded{
          [&](ir::Scalar value) { return Elements(arguments[0].size(), builder_.constant(value)); },
          [&](ir::ScalarOp op, ElementType type, const std::vector<Elements>& operands) {
            return apply(op, type, shape, operands);
          }});
}

Elements Unroller::elements_at(Value array, const Locations& locations) {
  const std::int64_t size = array->type.element_bytes() * array->lanes;
  const bool loads =
      array->home == ir::Home::memory || std::ranges::any_of(locations, &Location::is_computed);
  const Address address = loads ? memory_.address_of(array) : Address();
  // Past a computed pointer, only the span of the elements that are wanted is sure to be in the
  // array.
  std::map<lir::Id, lir::Extent> extents = {{lir::none, address.extent}};
  for (const Location& location : locations | std::views::filter(&Location::is_computed)) {
    const std::int64_t start = address.bytes + location.position * size;
    lir::Extent& extent =
        extents.try_emplace(location.pointer, start, start, address.extent.is_read_only)
            .first->second;
    extent = {std::min(extent.start, start), std::max(extent.end, start + size),
              extent.is_read_only};
  }
  return for_each_in_group({std::ssize(locations)}, [&](std::size_t i) {
    const auto [pointer, position, lane_offsets] = locations[i];
    if (lane_offsets != lir::none) {
      const lir::Id indices = indices_of_lanes(array, locations[i]);
      return builder_.add(
          {.kind = lir::Kind::gather,
           .type = {array->element(), builder_.type_of(indices).lanes},
           .operands = {builder_.offset(pointer, address.bytes + position * size), indices},
           .extent = address.extent});
    }
    if (pointer != lir::none || array->home == ir::Home::memory)
      return builder_.load({array->element(), array->lanes},
                           pointer == lir::none ? address.pointer : pointer,
                           address.bytes + position * size, extents[pointer]);
    if (array->in_registers()) return held_[array->id][position];
    if (array->is(Opcode::constant)) return builder_.constant(element_of(array, position));
    const std::int64_t axis = array->definition->axis;
    return builder_.constant(ir::Scalar::integer(
        array->element(),
        position / ir::row_major_strides(array->shape())[axis] % array->shape()[axis]));
  });
}

void Unroller::store_at(Value array, const Locations& locations, const Elements& elements) {
  const Address address = memory_.address_of(array);
  for_each_in_group({std::ssize(locations)}, [&](std::size_t i) {
    const auto [pointer, position, lane_offsets] = locations[i];
    const std::int64_t size = array->type.element_bytes();
    const std::int64_t bytes = address.bytes + position * size * array->lanes;
    if (lane_offsets == lir::none) {
      builder_.store(pointer == lir::none ? address.pointer : pointer, bytes,
                     builder_.splat(elements[i], array->lanes));
      return lir::none;
    }
    const lir::Id indices = indices_of_lanes(array, locations[i]);
    for (int lane = 0; lane < array->lanes; ++lane)
      builder_.store(builder_.offset(pointer, builder_.extract(indices, lane), size), bytes,
                     builder_.extract(elements[i], lane));
    return lir::none;
  });
}

lir::Id Unroller::indices_of_lanes(Value array, const Location& location) {
  if (array->lanes == 1) return location.lane_offsets;
  const lir::Id own = builder_.add({.kind = lir::Kind::constant,
                                    .type = builder_.type_of(location.lane_offsets),
                                    .lanes = ir::first_axes(array->lanes)});
  return builder_.apply(ir::ScalarOp::add, {own, location.lane_offsets});
}

Unroller::Locations Unroller::locations_for(const Op& op, Value array) {
  const Shape& domain = op.domain()->shape();
  const ir::Affine layout = positions_in_source(array);
  Locations locations;
  for (const std::int64_t position :
       values_of(ir::compose({layout}, op.map, domain.size())[0], domain))
    locations.push_back({.position = position});
  for (const auto [offsets, axis] : std::views::zip(op.offsets(), op.offset_axes)) {
    const Elements elements = elements_of(offsets);
    for (auto&& [location, offset] : std::views::zip(locations, elements)) {
      if (const std::optional<ir::Scalar> known = builder_.constant_of(offset)) {
        location.position += known->as_integer() * layout.strides[axis];
        continue;
      }
      if (location.pointer == lir::none)
        location.pointer = memory_.address_of(source_of(array)).pointer;
      const std::int64_t stride = layout.strides[axis] * source_of(array)->lanes;
      if (builder_.type_of(offset).lanes == 1) {
        location.pointer =
            builder_.offset(location.pointer, offset, stride * array->type.element_bytes());
        continue;
      }
      // A processor gathers twice as many lanes at once by 32-bit indices.
      const ElementType type =
          source_of(array)->stored_bytes() <= INT32_MAX ? ElementType::int32 : ElementType::int64;
      const lir::Id step = builder_.apply(ir::ScalarOp::multiply,
                                          {builder_.apply(ir::ScalarOp::convert, {offset}, type),
                                           builder_.constant(ir::Scalar::integer(type, stride))});
      location.lane_offsets =
          location.lane_offsets == lir::none
              ? step
              : builder_.apply(ir::ScalarOp::add, {location.lane_offsets, step});
    }
  }
  return locations;
}

Elements Unroller::concatenate(const Op& op) {
  const Shape& shape = op.result()->shape();
  const Shape strides = ir::row_major_strides(shape);
  Elements elements(op.result()->count());
  std::int64_t start = 0;
  for (const Value part : op.operands) {
    const Shape positions = ir::values_of({start * strides[op.axis], strides}, part->shape());
    const Elements own = elements_of(part);
    for (const auto [position, element] : std::views::zip(positions, own))
      elements[position] = element;
    start += part->shape()[op.axis];
  }
  return elements;
}

void Unroller::scatter(const Op& op) {
  const std::size_t count = op.results.size();
  const Shape& domain = op.domain()->shape();
  const bool is_in_place = op.result()->home == ir::Home::memory;
  std::vector<Elements> updates;
  std::vector<Locations> locations;
  for (std::size_t k = 0; k < count; ++k) {
    if (!is_in_place) held_[op.results[k]->id] = elements_of(op.operands[k]);
    updates.push_back(elements_of(op.operands[count + k]));
    locations.push_back(locations_for(op, op.results[k]));
  }
  const Elements mask = elements_of(op.operands[2 * count]);

  // The updates of one round go to different elements. Those past different pointers may not.
  std::vector<std::vector<std::size_t>> rounds;
  std::map<std::int64_t, std::size_t> hits;
  std::size_t first_round = 0;
  for (std::size_t i = 0; i < mask.size(); ++i) {
    if (i != 0 && !locations[0][i].has_base_of(locations[0][i - 1])) {
      first_round = rounds.size();
      hits.clear();
    }
    const std::size_t round = first_round + hits[locations[0][i].position]++;
    rounds.resize(std::max(rounds.size(), round + 1));
    rounds[round].push_back(i);
  }

  for (const std::vector<std::size_t>& round : rounds) {
    const auto picked = [&]<class List>(const List& all) {
      return round | std::views::transform([&](std::size_t i) { return all[i]; }) |
             std::ranges::to<List>();
    };
    const Shape shape = round.size() == mask.size() ? domain : Shape{std::ssize(round)};
    std::vector<Elements> old;
    std::vector<Elements> values;
    for (std::size_t k = 0; k < count; ++k) {
      old.push_back(elements_at(op.results[k], picked(locations[k])));
      values.push_back(picked(updates[k]));
    }
    if (op.combiner) {
      values.insert_range(values.begin(), old);
      values = combine(*op.combiner, shape, values);
    }
    for (std::size_t k = 0; k < count; ++k) {
      const Value result = op.results[k];
      const Elements chosen =
          apply(ir::ScalarOp::select, result->element(), shape, {picked(mask), values[k], old[k]});
      if (is_in_place) store_at(result, picked(locations[k]), chosen);
      for (std::size_t i = 0; i < round.size() && !is_in_place; ++i)
        held_[result->id][locations[k][round[i]].position] = chosen[i];
    }
  }
  for (const Value result : op.results) {
    if (!is_in_place) define(result, held_[result->id]);
  }
}

}  // namespace pjrun::codegen
