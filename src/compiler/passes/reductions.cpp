#include <algorithm>
#include <ranges>

#include "compiler/passes/passes.h"
#include "compiler/passes/rebuild.h"
#include "plan/runtime_calls.h"

namespace pjrun::passes {
namespace {

using namespace ir;

constexpr std::int64_t most_expanded_terms = 4;
// A smaller one is unrolled as it is.
constexpr std::int64_t fewest_expanded_results = 128;

constexpr std::int64_t fewest_elements_for_blocks = 1 << 17;
// These are a small part of the work, and are still in the cache.
constexpr std::int64_t fewest_partial_results_for_blocks = 1 << 19;
constexpr std::int64_t elements_in_a_block = 1 << 14;
// The processor prefetches about this many rows at once.
constexpr std::int64_t fewest_rows_in_a_block = 16;
constexpr std::int64_t fewest_results_for_threads = 16;

/// A reduce or a dot.
struct Reduction {
  Values inputs;
  Values initial;
  std::size_t kept_axes;
  /// Null for a dot.
  std::shared_ptr<const Function> combiner;

  const Shape& shape() const { return inputs[0]->shape(); }
  Shape kept_shape() const { return {shape().begin(), shape().begin() + kept_axes}; }
  std::int64_t results() const { return count_elements(kept_shape()); }
  std::int64_t terms() const { return inputs[0]->count() / results(); }

  Values write(Builder& builder) const {
    return combiner ? builder.reduce(inputs, initial, kept_axes, combiner)
                    : Values{builder.dot(inputs[0], inputs[1], kept_axes)};
  }

  Reduction viewed(Builder& builder, const Shape& new_shape, const IndexMap& map) const {
    Reduction other = *this;
    for (Value& input : other.inputs) input = builder.view(input, new_shape, map);
    return other;
  }
};

Values expand_terms(Builder& builder, const Reduction& reduction) {
  const Shape kept = reduction.kept_shape();
  Values total;
  for (const Value initial : reduction.initial) total.push_back(builder.broadcast(initial, kept));
  const Shape strides = row_major_strides(reduction.shape());
  for (std::int64_t term = 0; term < reduction.terms(); ++term) {
    IndexMap map = identity_map(kept.size());
    for (std::size_t axis = kept.size(); axis < strides.size(); ++axis)
      map.push_back({term / strides[axis] % reduction.shape()[axis], Shape(kept.size())});
    const Values terms = reduction.viewed(builder, kept, map).inputs;
    if (reduction.combiner) {
      total.append_range(terms);
      total = builder.apply(*reduction.combiner, total);
    } else {
      total = {builder.apply(ScalarOp::add, {total[0], builder.apply(ScalarOp::multiply, terms)})};
    }
  }
  return total;
}

std::int64_t distinct_elements(Value value) {
  return std::min(source_of(value)->count(), value->count());
}

struct Blocks {
  std::size_t axis;
  std::int64_t length;
};

std::optional<Blocks> choose_blocks(const Reduction& reduction, std::int64_t fewest_elements) {
  const std::int64_t total = reduction.inputs[0]->count();
  if (total < fewest_elements) return std::nullopt;
  const Value largest = std::ranges::max(reduction.inputs, {}, distinct_elements);
  const Shape strides = positions_in_source(largest).strides;
  const auto slowest = std::max_element(strides.begin() + reduction.kept_axes, strides.end());
  const std::size_t axis = slowest - strides.begin();
  const std::int64_t size = reduction.shape()[axis];
  // A matmul reads each element several times, and its kernel has blocks of its own.
  if (!reduction.combiner && 4 * distinct_elements(largest) <= total) {
    if (reduction.terms() <= most_matmul_terms) return std::nullopt;
    const std::int64_t length = most_matmul_terms / 4 / (reduction.terms() / size);
    return length < 2 ? std::nullopt : std::optional(Blocks{axis, length});
  }
  if (*slowest != std::ranges::max(strides) && reduction.results() >= fewest_results_for_threads)
    return std::nullopt;
  const std::int64_t length =
      std::max(fewest_rows_in_a_block, elements_in_a_block / (total / size));
  return size < 2 * length ? std::nullopt : std::optional(Blocks{axis, length});
}

Value reduce_in_blocks(Builder& builder, const Reduction& reduction, ScalarOp op,
                       std::int64_t fewest_elements = fewest_elements_for_blocks) {
  const std::optional<Blocks> blocks = choose_blocks(reduction, fewest_elements);
  if (!blocks) return reduction.write(builder)[0];
  const auto [axis, length] = *blocks;
  const ElementType element = reduction.inputs[0]->element();
  Reduction part = reduction;
  part.initial = {builder.splat({}, identity_of(op, element).value())};

  // The blocks become a first axis, which is kept.
  Shape shape = reduction.shape();
  const std::int64_t size = std::exchange(shape[axis], length);
  shape.insert(shape.begin(), size / length);
  IndexMap map = identity_map(shape.size());
  map[axis + 1].strides[0] = length;
  map.erase(map.begin());
  Reduction each_block = part.viewed(builder, shape, map);
  ++each_block.kept_axes;

  Shape blocks_last = first_axes(each_block.kept_axes);
  std::ranges::rotate(blocks_last, blocks_last.begin() + 1);
  const Value total =
      reduce_in_blocks(builder,
                       {{builder.transpose(each_block.write(builder)[0], blocks_last)},
                        reduction.initial,
                        reduction.kept_axes,
                        make_combiner(op, element)},
                       op, fewest_partial_results_for_blocks);
  if (size % length == 0) return total;
  for (Value& input : part.inputs)
    input = builder.slice(input, axis, size - size % length, size % length);
  return builder.apply(op, {total, part.write(builder)[0]});
}

std::optional<Values> reshape_reduction(Builder& builder, const Op& op,
                                        std::span<const Type> results) {
  const bool is_dot = op.opcode == Opcode::dot;
  if (!is_dot && op.opcode != Opcode::reduce) return std::nullopt;
  const auto initial = op.operands.end() - (is_dot ? 0 : std::ssize(results));
  const Reduction reduction = {{op.operands.begin(), initial},
                               is_dot ? Values{builder.splat({}, {results[0].element, 0})}
                                      : Values(initial, op.operands.end()),
                               results[0].shape.size(),
                               op.combiner};
  if (reduction.terms() <= most_expanded_terms && reduction.results() >= fewest_expanded_results)
    return expand_terms(builder, reduction);
  const std::optional<ScalarOp> plain = is_dot ? ScalarOp::add : reorderable_op(*op.combiner);
  return plain.transform(
      [&](ScalarOp how) { return Values{reduce_in_blocks(builder, reduction, how)}; });
}

}  // namespace

void reshape_reductions(Function& function, const CpuTarget& /*target*/) {
  rebuild(function, reshape_reduction);
}

}  // namespace pjrun::passes
