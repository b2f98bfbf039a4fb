#include <algorithm>
#include <ranges>

#include "compiler/import/source_op.h"

// Slices, gathers and scatters at computed indices. A read that would leave its array is moved back
// inside it, and so is a dynamic update. A scatter leaves out each window that does not fit.

namespace pjrun::import {
namespace {

using ir::Builder;

/// Where each window starts along the array's axes, and whether it fits there.
class WindowStarts {
 public:
  /// `batch_axes` says where each axis of the indices is in `domain`.
  WindowStarts(Builder& builder, Shape domain, Shape batch_axes)
      : builder_(builder),
        domain_(std::move(domain)),
        batch_axes_(std::move(batch_axes)),
        fits_(builder.splat(bytecode::picked(domain_, batch_axes_), {ElementType::boolean, 1})) {}

  /// `last` is the greatest start that fits.
  void add(std::int64_t axis, Value index, std::int64_t last) {
    if (last < 0) reject("its window is larger than its operand");
    if (index->element() == ElementType::uint64) index = apply(ScalarOp::minimum, index, last + 1);
    const bool needs_int64 = last > INT32_MAX || byte_size(index->element()) == 8 ||
                             index->element() == ElementType::uint32;
    index = builder_.convert(index, needs_int64 ? ElementType::int64 : ElementType::int32);
    const Value start = last == 0
                            ? builder_.splat_like(index, 0)
                            : apply(ScalarOp::minimum, apply(ScalarOp::maximum, index, 0), last);
    fits_ =
        builder_.apply(ScalarOp::bit_and, {fits_, builder_.apply(ScalarOp::equal, {start, index})});
    starts_.push_back(spread(start));
    axes_.push_back(axis);
  }

  Value gather(Value array, const ir::IndexMap& map) const {
    if (array->count() == 0) return builder_.splat(domain_, {array->element(), 0});
    return builder_.add(indexed(ir::Opcode::gather, {array}, map),
                        {{array->element(), domain_}})[0];
  }

  Values scatter(const Values& targets, const Values& updates, const ir::IndexMap& map,
                 std::shared_ptr<const ir::Function> combiner, bool must_fit) const {
    Values operands = bytecode::joined(targets, updates);
    operands.push_back(must_fit ? spread(fits_)
                                : builder_.splat(domain_, {ElementType::boolean, 1}));
    ir::Op op = indexed(ir::Opcode::scatter, operands, map);
    op.combiner = std::move(combiner);
    return builder_.add(std::move(op), ir::types_of(targets));
  }

 private:
  Value apply(ScalarOp op, Value x, std::int64_t number) const {
    return builder_.apply(
        op, {x, builder_.splat(x->shape(), ir::Scalar::integer(x->element(), number))});
  }
  Value spread(Value x) const { return builder_.broadcast(x, domain_, batch_axes_); }
  ir::Op indexed(ir::Opcode opcode, const Values& operands, const ir::IndexMap& map) const {
    return {.opcode = opcode,
            .operands = bytecode::joined(operands, starts_),
            .map = ir::normalized(map, domain_),
            .offset_axes = axes_};
  }

  Builder& builder_;
  Shape domain_;
  Shape batch_axes_;
  Value fits_;
  Values starts_;
  Shape axes_;
};

/// For a window whose start is given by the op's last operands, one for each axis.
WindowStarts scalar_starts(const SourceOp& source, const Shape& window) {
  const Shape& array = source.operands.at(0).at(0)->shape();
  WindowStarts starts(source.builder, window, {});
  for (std::size_t axis = 0; axis < array.size(); ++axis)
    starts.add(axis, source.operand(source.operands.size() - array.size() + axis),
               array[axis] - window.at(axis));
  return starts;
}

Values import_dynamic_slice(const SourceOp& source) {
  const Shape& window = source.result_shape();
  const WindowStarts starts = scalar_starts(source, window);
  return source.for_each_part(
      [&](const Values& x) { return starts.gather(x[0], ir::identity_map(window.size())); });
}

Values import_dynamic_update_slice(const SourceOp& source) {
  const Shape& window = source.operands.at(1).at(0)->shape();
  const WindowStarts starts = scalar_starts(source, window);
  return source.for_each_part([&](const Values& x) {
    return starts.scatter({x[0]}, {x[1]}, ir::identity_map(window.size()), nullptr,
                          /*must_fit=*/false)[0];
  });
}

/// The attributes of a gather or a scatter, which differ only in their names.
struct Indexing {
  /// Those of the domain, which is a gather's result or a scatter's updates.
  Shape window_axes;
  /// Those of the array.
  Shape collapsed_axes;
  Shape indexed_axes;
  Shape batching_axes;
  /// Those of the indices.
  Shape index_batching_axes;
  std::int64_t vector_axis;
};

std::pair<WindowStarts, ir::IndexMap> index_windows(Builder& builder, const Indexing& indexing,
                                                    const Shape& array, Value indices,
                                                    const Shape& domain) {
  const Shape batch_axes =
      bytecode::without_axes(ir::first_axes(domain.size()), indexing.window_axes);
  ir::IndexMap map(array.size(), {0, Shape(domain.size())});
  Shape window(array.size(), 1);
  const Shape sliced_axes =
      bytecode::without_axes(ir::first_axes(array.size()),
                             bytecode::joined(indexing.collapsed_axes, indexing.batching_axes));
  for (const auto [i, axis] : std::views::enumerate(sliced_axes)) {
    map[axis].strides.at(indexing.window_axes.at(i)) = 1;
    window[axis] = domain[indexing.window_axes[i]];
  }
  for (const auto [axis, index_axis] :
       std::views::zip(indexing.batching_axes, indexing.index_batching_axes))
    map.at(axis).strides[batch_axes.at(index_axis - (index_axis > indexing.vector_axis ? 1 : 0))] =
        1;

  WindowStarts starts(builder, domain, batch_axes);
  for (const auto [k, axis] : std::views::enumerate(indexing.indexed_axes)) {
    if (std::ranges::contains(map.at(axis).strides, 1) && !std::ranges::contains(sliced_axes, axis))
      reject("it indexes a batching axis");
    if (std::ranges::count(indexing.indexed_axes, axis) != 1) reject("it indexes an axis twice");
    const Value component = indexing.vector_axis == static_cast<std::int64_t>(indices->rank())
                                ? indices
                                : builder.slice(indices, indexing.vector_axis, k, 1);
    starts.add(axis, builder.reshape(component, bytecode::picked(domain, batch_axes)),
               array[axis] - window[axis]);
  }
  return {starts, map};
}

Values import_gather(const SourceOp& source) {
  const bytecode::Properties& given = source.properties;
  const Value array = source.operands.at(0).at(0);
  if (array->count() == 0)
    return source.for_each_part([&](const Values& x) {
      return source.builder.splat(source.result_shape(), {x[0]->element(), 0});
    });
  const auto [starts, map] = index_windows(
      source.builder,
      {given.integers("offset_dims"), given.integers("collapsed_slice_dims"),
       given.integers("start_index_map"), given.integers("operand_batching_dims"),
       given.integers("start_indices_batching_dims"), given.integer("index_vector_dim")},
      array->shape(), source.operand(1), source.result_shape());
  return source.for_each_part([&](const Values& x) { return starts.gather(x[0], map); });
}

/// Whether it only gives the new values.
bool overwrites(const ir::Function& combiner) {
  const ir::Region& body = combiner.body;
  return std::ranges::equal(body.results, body.arguments | std::views::drop(body.results.size()));
}

Values import_scatter(const SourceOp& source) {
  const bytecode::Properties& given = source.properties;
  const std::size_t count = source.op.results.size();
  Values targets = source.parts_of(0, count);
  Values updates = source.parts_of(count + 1, count);
  if (targets.at(0)->count() == 0 || updates.at(0)->count() == 0) return targets;

  // With the window's axes last, each window is written whole before the next.
  const Shape window_axes = given.integers("update_window_dims");
  const Shape all_axes = ir::first_axes(updates[0]->rank());
  const Shape batch_axes = bytecode::without_axes(all_axes, window_axes);
  for (Value& update : updates)
    update = source.builder.transpose(update, bytecode::joined(batch_axes, window_axes));
  const auto [starts, map] =
      index_windows(source.builder,
                    {{all_axes.begin() + std::ssize(batch_axes), all_axes.end()},
                     given.integers("inserted_window_dims"),
                     given.integers("scatter_dims_to_operand_dims"),
                     given.integers("input_batching_dims"),
                     given.integers("scatter_indices_batching_dims"),
                     given.integer("index_vector_dim")},
                    targets[0]->shape(), source.operand(count), updates[0]->shape());
  const auto combiner = source.combiner(0);
  return starts.scatter(targets, updates, map, overwrites(*combiner) ? nullptr : combiner,
                        /*must_fit=*/true);
}

}  // namespace

Handlers indexing_handlers() {
  return {{"dynamic_slice", import_dynamic_slice},
          {"dynamic_update_slice", import_dynamic_update_slice},
          {"gather", import_gather},
          {"scatter", import_scatter}};
}

}  // namespace pjrun::import
