#include "compiler/expand/sorting.h"

#include <bit>
#include <cmath>
#include <ranges>

#include "array/element_traits.h"
#include "compiler/expand/called_sorts.h"
#include "stablehlo/rewrite/tensor_ops.h"
#include "support/code_table.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

// A network takes n log^2 n steps, but in vectors.
constexpr std::int64_t longest_sorting_network = 32;
constexpr std::int64_t shortest_radix_sort = 128;
constexpr std::int64_t shortest_heap_selection = 128;
// Selecting takes a pass for each result.
constexpr std::int64_t max_selected = 64;

/// The partner of index i in each round of a bitonic network is i XOR a mask. Every round puts the
/// lesser value first, so partners past the end can simply be left out.
Array partner_masks(std::int64_t length) {
  std::vector<std::int32_t> masks;
  for (std::int32_t block = 2; block / 2 < length; block *= 2) {
    masks.push_back(block - 1);
    for (std::int32_t distance = block / 4; distance > 0; distance /= 2) masks.push_back(distance);
  }
  return {{std::ssize(masks)}, masks};
}

/// Applies a sort's region to arrays.
Tensor map_comparison(const Tensors& pairs, const Region& is_less) {
  Graph& graph = pairs.at(0).graph();
  return graph.add("map_v1", pairs, {{pairs[0].shape(), ElementType::boolean}},
                   {make_integers(graph.module(), axes_of(pairs[0]))}, {is_less})[0];
}

/// A stable sort. `is_less` is a sort's region: a pair of scalars for each operand.
Tensors sort_by_network(const Tensors& unsorted, std::size_t axis, const Region& is_less) {
  Tensors operands = unsorted;
  Graph& graph = operands.at(0).graph();
  const Shape shape = operands[0].shape();
  const std::int64_t length = shape.at(axis);
  const Tensor masks = graph.constant(partner_masks(length));
  const std::size_t count = operands.size();
  operands.push_back(graph.iota(shape, axis));

  operands = graph.loop(
      masks.size(0), operands,
      [&](const Tensor& round, Tensors own) {
        const Tensor indices = graph.iota({length}, 0);
        const Tensor wanted = indices ^ take(masks, 0, round);
        const Tensor partners = where(wanted < static_cast<double>(length), wanted, indices);
        Tensors other;
        for (const Tensor& values : own) other.push_back(gather(values, axis, partners));

        // Both of a pair ask the same question: is the one that started later strictly less?
        const Tensor started_first = own.back() < other.back();
        Tensors pairs;
        for (std::size_t k = 0; k < count; ++k) {
          pairs.push_back(where(started_first, other[k], own[k]));
          pairs.push_back(where(started_first, own[k], other[k]));
        }
        const Tensor later_is_less = map_comparison(pairs, is_less);
        const Tensor stays =
            equal(later_is_less ^ started_first,
                  broadcast(indices < partners, shape, {static_cast<std::int64_t>(axis)}));
        for (std::size_t k = 0; k < own.size(); ++k) own[k] = where(stays, own[k], other[k]);
        return own;
      },
      /*max_unrolled=*/0);
  operands.pop_back();
  return operands;
}

/// One pass of a merge sort of [rows * length] indices. It joins each two runs of `width`.
Tensor merge_runs(const Tensor& order, const Tensor& width, std::int64_t length,
                  const std::function<Tensor(const Tensor&, const Tensor&)>& comes_before) {
  Graph& graph = order.graph();
  const auto at = [&](const Tensor& position) { return reshape(take(order, 0, position), {}); };
  const Tensor zero = graph.index(0);
  // The state is the merged indices, the next of each run, and where each run ends.
  return graph.loop(
      order.size(0), {order, zero, zero, zero, zero}, [&](const Tensor& k, const Tensors& state) {
        const Tensor starts = equal(k, state[4]);
        const Tensor left_in_row =
            static_cast<double>(length) - binary("remainder_v1", k, static_cast<double>(length));
        const Tensor first_count = binary("minimum_v1", width, left_in_row);
        const Tensor middle = where(starts, k + first_count, state[3]);
        const Tensor end = where(
            starts, middle + binary("minimum_v1", width, left_in_row - first_count), state[4]);
        const Tensor left = where(starts, k, state[1]);
        const Tensor right = where(starts, middle, state[2]);
        const Tensor takes_right =
            equal(left, middle) | ((right < end) & comes_before(at(right), at(left)));
        return Tensors{put(state[0], 0, k, where(takes_right, at(right), at(left))),
                       where(takes_right, left, left + 1), where(takes_right, right + 1, right),
                       middle, end};
      })[0];
}

/// A stable sort by any comparison, in n log n steps.
Tensors sort_by_merging(const Tensors& operands, std::size_t axis, const Region& is_less) {
  Graph& graph = operands.at(0).graph();
  const std::int64_t length = operands[0].size(axis);
  const std::int64_t count = element_count(operands[0].shape());
  if (count > INT32_MAX) fail(ErrorCode::unimplemented, "it sorts over {} elements", INT32_MAX);
  Tensors rows;
  for (const Tensor& operand : operands)
    rows.push_back(reshape(with_axis_last(operand, axis), {count}));
  const auto comes_before = [&](const Tensor& a, const Tensor& b) {
    Tensors pairs;
    for (const Tensor& values : rows)
      pairs.append_range(Tensors{reshape(take(values, 0, a), {}), reshape(take(values, 0, b), {})});
    return map_comparison(pairs, is_less);
  };
  const Tensor order =
      graph.loop(std::bit_width(static_cast<std::uint64_t>(length - 1)), {graph.iota({count}, 0)},
                 [&](const Tensor& pass, const Tensors& state) {
                   return Tensors{merge_runs(state[0], binary("shift_left_v1", 1, pass), length,
                                             comes_before)};
                 })[0];
  return reordered(operands, axis, order);
}

Tensors select_largest(const Tensor& values, std::int64_t count) {
  Graph& graph = values.graph();
  const ElementTraits& element = traits(values.element());
  const bool is_float64 = element.bits == 64;
  const ElementType real = is_float64 ? ElementType::float64 : ElementType::float32;
  const Tensor keys =
      element.is_inexact()
          ? flip_negatives(bitcast(convert(values, real),
                                   is_float64 ? ElementType::int64 : ElementType::int32))
      : element.bits < 32 ? convert(values, ElementType::int32)
                          : values;
  const ElementTraits& key = traits(keys.element());
  const double lowest =
      key.kind == ElementKind::unsigned_integer ? 0 : -std::ldexp(1.0, key.bits - 1);
  const std::size_t axis = values.shape().size() - 1;
  Shape shape = values.shape();
  const auto length = static_cast<double>(std::exchange(shape[axis], count));
  Shape one_each = shape;
  one_each[axis] = 1;

  const Tensors found = graph.loop(
      count, {graph.full({shape, key.type}, 0), graph.full({shape, ElementType::int32}, 0)},
      [&](const Tensor& round, const Tensors& state) {
        const Tensor indices = graph.iota(values.shape(), axis);
        const Tensor last_key = take(state[0], axis, round - 1);
        const Tensor remains =
            equal(round, 0) | (keys < last_key) |
            (equal(keys, last_key) & (indices > take(state[1], axis, round - 1)));
        const Shape axes = {static_cast<std::int64_t>(axis)};
        const Tensor best =
            reshape(reduce("maximum_v1", where(remains, keys, lowest), axes, lowest), one_each);
        const Tensor index =
            reduce("minimum_v1", where(remains & equal(keys, best), indices, length), axes, length);
        return Tensors{put(state[0], axis, round, best), put(state[1], axis, round, index)};
      });
  return {convert(element.is_inexact() ? bitcast(flip_negatives(found[0]), real) : found[0],
                  element.type),
          found[1]};
}

std::optional<Tensors> first_along(std::optional<Tensors> sorted, std::size_t axis,
                                   std::int64_t count) {
  if (!sorted) return std::nullopt;
  for (Tensor& values : *sorted) values = slice(values, axis, 0, count);
  return sorted;
}

class SortRewriter {
 public:
  explicit SortRewriter(bool may_call_library) : may_call_library_(may_call_library) {}

  std::optional<Tensors> operator()(Graph& graph, const Op& op) const {
    const Properties properties(graph.module(), op);
    if (op.is("sort_v1")) {
      const Tensors operands = graph.tensors(op.operands);
      const auto rank = std::ssize(operands.at(0).shape());
      const std::size_t axis =
          (properties.integer("dimension") + rank) % std::max<std::int64_t>(rank, 1);
      return sort(operands, axis, op.regions.at(0));
    }
    const std::string_view name =
        base_name(op) == "composite" ? properties.text("name") : call_target(graph.module(), op);
    if (is_listed("chlo.top_k mhlo.topk TopK", name))
      return top_k({graph, op.operands.at(0)}, Tensor(graph, op.results.at(0)).shape().back());
    return name == "ApproxTopK" ? approximate_top_k(graph, op) : std::nullopt;
  }

 private:
  std::optional<Tensors> sort(const Tensors& operands, std::size_t axis,
                              const Region& is_less) const {
    const std::int64_t length = operands.at(0).size(axis);
    if (may_call_library_ && length >= shortest_radix_sort) {
      if (std::optional<Tensors> sorted = sort_by_radix(operands, axis, is_less)) return sorted;
    }
    if (length < 2 || element_count(operands[0].shape()) == 0) return operands;
    return (length <= longest_sorting_network ? sort_by_network : sort_by_merging)(operands, axis,
                                                                                   is_less);
  }

  std::optional<Tensors> top_k(const Tensor& values, std::int64_t count) const {
    const std::size_t axis = values.shape().size() - 1;
    if (may_call_library_ && count > 1 &&
        values.size(axis) >= std::max(shortest_heap_selection, 16 * count)) {
      if (std::optional<Tensors> largest = select_by_heap(values, count)) return largest;
    }
    if (count <= max_selected) return select_largest(values, count);
    return first_along(
        sort({values, values.graph().iota(values.shape(), axis)}, axis, descending_order(values)),
        axis, count);
  }

  /// On the CPU, XLA's own is exact too.
  std::optional<Tensors> approximate_top_k(Graph& graph, const Op& op) const {
    Module& module = graph.module();
    const Tensors operands = graph.tensors(op.operands);
    const Tensor& values = operands.at(0);
    const auto axis = integer_value(
        module, second_for(dictionary_value(module, call_configuration(module, op).value()),
                           "reduction_dim")
                    .value());
    const TensorType value = {{}, values.element()};
    const TensorType index = {{}, operands.at(1).element()};
    const Region comes_first =
        graph.region({value, value, index, index}, [&](const Tensors& pairs) {
          return graph.add("call_v1", pairs, {{{}, ElementType::boolean}},
                           array_value(module, property(module, op, "called_computations")));
        });
    return first_along(sort({values, operands[1]}, axis, comes_first), axis,
                       Tensor(graph, op.results.at(0)).size(axis));
  }

  bool may_call_library_;
};

}  // namespace

std::optional<Tensors> expand_sort(Graph& graph, const Op& op, bool may_call_library) {
  return SortRewriter(may_call_library)(graph, op);
}

}  // namespace pjrun::bytecode
