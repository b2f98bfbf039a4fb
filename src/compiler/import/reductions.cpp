#include <algorithm>
#include <ranges>

#include "compiler/import/source_op.h"

// Reductions over axes and over sliding windows.

namespace pjrun::import {
namespace {

using ir::Builder;
using Combiner = std::shared_ptr<const ir::Function>;

// A running total is made of blocks of this length, as it is in XLA.
constexpr std::int64_t running_block = 16;

/// Where the combiner treats each input by itself, as it does the parts of a complex sum, each gets
/// a reduction of its own, whose terms may then be reordered.
Values reduce(Builder& builder, const Values& inputs, const Values& initial, std::size_t kept_axes,
              const Combiner& combiner) {
  const ir::Region& body = combiner->body;
  const std::size_t count = inputs.size();
  std::vector<ScalarOp> ops;
  for (std::size_t i = 0;
       i < count && body.results.size() == count && body.arguments.size() == 2 * count; ++i) {
    const ir::Op* op = body.results[i]->definition;
    if (body.results[i]->is(ir::Opcode::elementwise) &&
        ir::identity_of(op->scalar_op, inputs[i]->element()) &&
        std::ranges::is_permutation(op->operands,
                                    Values{body.arguments[i], body.arguments[count + i]}))
      ops.push_back(op->scalar_op);
  }
  if (ops.size() != count) return builder.reduce(inputs, initial, kept_axes, combiner);
  Values results;
  for (std::size_t i = 0; i < count; ++i)
    results.push_back(builder.reduce(inputs[i], initial.at(i), kept_axes, ops[i]));
  return results;
}

/// A reduction may be of a wider type than its operands.
Values promoted(const SourceOp& source, std::size_t first) {
  Values values = source.parts_of(first, source.op.results.size());
  for (auto&& [value, type] : std::views::zip(values, source.results))
    value = source.builder.convert(value, type.element);
  return values;
}

Values import_reduce(const SourceOp& source) {
  Shape axes = source.properties.integers("dimensions");
  std::ranges::sort(axes);
  Values inputs = promoted(source, 0);
  const Shape kept = bytecode::without_axes(ir::first_axes(inputs.at(0)->rank()), axes);
  for (Value& input : inputs) input = source.builder.transpose(input, bytecode::joined(kept, axes));
  return reduce(source.builder, inputs, promoted(source, source.op.results.size()), kept.size(),
                source.combiner(0));
}

/// A window along one axis.
struct Window {
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  Padding padding;

  bool is_idle() const {
    return size == 1 && stride == 1 && padding.low == 0 && padding.high == 0 &&
           padding.interior == 0;
  }
};
using Windows = std::vector<Window>;

Windows windows_of(const SourceOp& source, bool has_dilations) {
  const Shape sizes = source.properties.integers("window_dimensions");
  const Shape strides = source.properties.integers("window_strides");
  const Shape padding = source.properties.integers("padding");
  const Shape ones(sizes.size(), 1);
  const Shape dilations = has_dilations ? source.properties.integers("window_dilations") : ones;
  const Shape spacings = has_dilations ? source.properties.integers("base_dilations") : ones;
  Windows windows;
  for (std::size_t i = 0; i < sizes.size(); ++i)
    windows.push_back({sizes[i],
                       strides.at(i),
                       dilations.at(i),
                       {padding.at(2 * i), padding.at(2 * i + 1), spacings.at(i) - 1}});
  return windows;
}

/// Reduces the window at each index of `shape`.
Values reduce_windows(Builder& builder, Values inputs, const Values& initial,
                      const Windows& windows, const Shape& shape, const Combiner& combiner) {
  const std::size_t rank = shape.size();
  Shape domain = shape;
  ir::IndexMap map(rank, {0, Shape(2 * rank)});
  std::vector<Padding> padding;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    domain.push_back(windows.at(axis).size);
    map[axis].strides[axis] = windows[axis].stride;
    map[axis].strides[rank + axis] = windows[axis].dilation;
    padding.push_back(windows[axis].padding);
  }
  for (auto&& [input, fill] : std::views::zip(inputs, initial))
    input = builder.view(pad(builder, input, fill, padding), domain, map);
  return reduce(builder, inputs, initial, rank, combiner);
}

/// Totals within blocks, to which the running total of the earlier blocks is added.
Values running_totals(Builder& builder, Values x, const Values& initial, std::size_t axis,
                      const Combiner& combiner) {
  const Shape shape = x[0]->shape();
  const std::int64_t length = shape[axis];
  if (length <= running_block) {
    Windows windows(shape.size());
    windows[axis] = {.size = length, .padding = {length - 1}};
    return reduce_windows(builder, x, initial, windows, shape, combiner);
  }
  const auto pad_along = [&](Value value, Value fill, Padding amounts) {
    std::vector<Padding> padding(value->rank());
    padding[axis] = amounts;
    return pad(builder, value, fill, padding);
  };
  const std::int64_t block_count = (length + running_block - 1) / running_block;
  Shape blocks = shape;
  blocks[axis] = running_block;
  blocks.insert(blocks.begin() + axis, block_count);
  for (auto&& [part, fill] : std::views::zip(x, initial))
    part =
        builder.reshape(pad_along(part, fill, {0, block_count * running_block - length}), blocks);

  const Values within = running_totals(builder, x, initial, axis + 1, combiner);
  Values before;
  for (const Value part : within)
    before.push_back(builder.slice(part, axis + 1, running_block - 1, 1));
  before = running_totals(builder, before, initial, axis, combiner);
  for (auto&& [part, fill] : std::views::zip(before, initial))
    part = builder.broadcast(pad_along(part, fill, {1, -1}), blocks, ir::first_axes(blocks.size()));

  Values totals = builder.apply(*combiner, bytecode::joined(before, within));
  Shape whole = shape;
  whole[axis] = block_count * running_block;
  for (Value& part : totals) part = builder.slice(builder.reshape(part, whole), axis, 0, length);
  return totals;
}

Values reversed(Builder& builder, Values values, std::size_t axis) {
  for (Value& value : values) {
    ir::IndexMap map = ir::identity_map(value->rank());
    map[axis].offset = value->shape()[axis] - 1;
    map[axis].strides[axis] = -1;
    value = builder.view(value, value->shape(), map);
  }
  return values;
}

Values import_reduce_window(const SourceOp& source) {
  Builder& builder = source.builder;
  const Windows windows = windows_of(source, /*has_dilations=*/true);
  const Values inputs = promoted(source, 0);
  const Values initial = promoted(source, source.op.results.size());
  const Combiner combiner = source.combiner(0);
  const Shape& shape = source.result_shape();

  // JAX writes cumsum and its like as a window as long as the axis, whose work would be quadratic.
  const auto sliding = std::ranges::find_if_not(windows, &Window::is_idle);
  const std::size_t axis = sliding - windows.begin();
  if (source.op.results.size() == 1 &&
      std::ranges::count_if(windows, &Window::is_idle) + 1 == std::ssize(windows) &&
      inputs.at(0)->shape() == shape && sliding->size == shape.at(axis) &&
      sliding->size > running_block && sliding->stride == 1 && sliding->dilation == 1 &&
      sliding->padding.interior == 0) {
    if (sliding->padding.high == 0) return running_totals(builder, inputs, initial, axis, combiner);
    if (sliding->padding.low == 0)
      return reversed(
          builder,
          running_totals(builder, reversed(builder, inputs, axis), initial, axis, combiner), axis);
  }
  return reduce_windows(builder, inputs, initial, windows, shape, combiner);
}

/// Combines pairs of a value and its position. Padding has a negative position, and is never
/// chosen.
Combiner make_chooser(const ir::Function& prefers_first, ElementType element, ElementType index) {
  const auto chooser = std::make_shared<ir::Function>();
  Builder builder(*chooser);
  Values x;
  for (const ElementType type : {element, index, element, index})
    x.push_back(builder.add_argument({type, {}}));
  const Value zero = builder.splat_like(x[1], 0);
  const Value is_preferred =
      builder.apply(ScalarOp::bit_and, {builder.apply(ScalarOp::less_equal, {zero, x[1]}),
                                        builder.apply(prefers_first, {x[0], x[2]}).at(0)});
  const Value keeps =
      builder.apply(ScalarOp::bit_or, {is_preferred, builder.apply(ScalarOp::less, {x[3], zero})});
  chooser->body.results = {builder.select(keeps, x[0], x[2]), builder.select(keeps, x[1], x[3])};
  return chooser;
}

Values import_select_and_scatter(const SourceOp& source) {
  Builder& builder = source.builder;
  const Value x = source.operand(0);
  const Value updates = source.operand(1);
  const Value target = builder.broadcast(source.operand(2), {x->count()});
  if (x->count() == 0) return {x};
  const ElementType index = x->count() > INT32_MAX ? ElementType::int64 : ElementType::int32;
  const Value positions = builder.view(builder.iota({index, {x->count()}}, 0), x->shape(),
                                       {{0, ir::row_major_strides(x->shape())}});
  const Value chosen = reduce_windows(
      builder, {x, positions},
      {builder.splat({}, {x->element(), 0}), builder.splat({}, ir::Scalar::integer(index, -1))},
      windows_of(source, /*has_dilations=*/false), updates->shape(),
      make_chooser(*source.combiner(0), x->element(), index))[1];
  const Value zero = builder.splat_like(chosen, 0);
  const Value scattered = builder.add(
      {.opcode = ir::Opcode::scatter,
       .operands = {target, updates, builder.apply(ScalarOp::less_equal, {zero, chosen}),
                    builder.apply(ScalarOp::maximum, {chosen, zero})},
       .map = {{0, Shape(updates->rank())}},
       .offset_axes = {0},
       .combiner = source.combiner(1)},
      {target->type})[0];
  return {builder.reshape(scattered, x->shape())};
}

}  // namespace

Handlers reduction_handlers() {
  return {{"reduce", import_reduce},
          {"reduce_window", import_reduce_window},
          {"select_and_scatter", import_select_and_scatter}};
}

}  // namespace pjrun::import
