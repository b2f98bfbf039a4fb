#include "compiler/batching/batch_axes.h"

#include <algorithm>
#include <ranges>

#include "support/disjoint_sets.h"

namespace pjrun::batching {
namespace {

using namespace ir;

Reads all_along(std::span<const Value> values, std::int64_t axis) {
  Reads reads;
  for (const Value value : values) reads.push_back({value, axis});
  return reads;
}

std::optional<Reads> reads_of_reshape(Value from, const Shape& to, std::int64_t axis) {
  const Shape strides = row_major_strides(from->shape());
  for (const auto [own, size] : std::views::enumerate(from->shape())) {
    if (size == to[axis] && strides[own] == row_major_strides(to)[axis]) return Reads{{from, own}};
  }
  return std::nullopt;
}

std::optional<Reads> reads_of_gather(const Op& op, std::int64_t axis) {
  const std::int64_t own =
      axis_in_source(op.map, op.operands[0]->shape(), op.result()->shape(), axis);
  if (own == irregular || std::ranges::contains(op.offset_axes, own)) return std::nullopt;
  Reads reads = all_along(op.operands, axis);
  reads[0].axis = own;
  return reads;
}

std::optional<Reads> reads_of_scatter(const Op& op, std::int64_t axis) {
  const Shape& domain = op.domain()->shape();
  for (std::int64_t own = 0; own < std::ssize(domain); ++own) {
    if (axis_in_source(op.map, op.result()->shape(), domain, own) != axis ||
        std::ranges::contains(op.offset_axes, axis))
      continue;
    Reads reads = all_along(op.operands, own);
    for (Read& target : reads | std::views::take(op.results.size())) target.axis = axis;
    return reads;
  }
  return std::nullopt;
}

/// Sets of axes that stand for one dimension.
class Dimensions {
 public:
  Dimensions(const Function& function, std::int64_t least_size)
      : least_size_(least_size), first_axis_(function.value_count()), sets_(0) {
    const auto number = [&](const Values& values) {
      for (const Value value : values) {
        first_axis_[value->id] = std::exchange(axis_count_, axis_count_ + value->rank());
        if (!is_rewritten_by_readers(value)) values_.push_back(value);
      }
    };
    number(function.body.arguments);
    walk(function.body, [&](const Op& op) {
      number(op.results);
      for (const Region& region : op.regions) number(region.arguments);
    });
    sets_ = DisjointSets(axis_count_);
    walk(function.body, [&](const Op& op) {
      if (op.opcode == Opcode::view) return;
      for (const auto [i, result] : std::views::enumerate(op.results))
        for_each_long_axis(result, [&](std::int64_t axis) { follow(op, i, axis); });
    });
  }

  std::optional<BatchAxes> most_common() {
    std::vector<int> counts(axis_count_);
    std::size_t best = 0;
    BatchAxes axes = {.by_id = std::vector(first_axis_.size(), shared_by_all)};
    for (const Value value : values_) {
      for_each_long_axis(value, [&](std::int64_t axis) {
        const std::size_t set = set_of(value, axis);
        if (++counts[set] < counts[best]) return;
        // Of two that are as common, a batch's is likelier to be the longer.
        if (counts[set] > counts[best] || value->shape()[axis] > axes.size)
          std::tie(best, axes.size) = std::pair(set, value->shape()[axis]);
      });
    }
    if (axes.size == 0) return std::nullopt;
    for (const Value value : values_) {
      for (std::int64_t axis = std::ssize(value->shape()); axis-- > 0;) {
        if (set_of(value, axis) == best) axes.by_id[value->id] = axis;
      }
    }
    return axes;
  }

 private:
  template <class Visit>
  void for_each_long_axis(Value value, const Visit& visit) const {
    for (const auto [axis, size] : std::views::enumerate(value->shape())) {
      if (size >= least_size_) visit(axis);
    }
  }

  std::size_t set_of(Value value, std::int64_t axis) {
    return sets_.find(first_axis_[value->id] + axis);
  }

  /// Of the op's result `index`.
  void follow(const Op& op, std::size_t index, std::int64_t axis) {
    const auto join = [&](Read read) {
      read = in_source(read);
      // One constant may serve several dimensions.
      if (read.axis >= 0 && !is_rewritten_by_readers(read.value))
        sets_.join(set_of(op.results[index], axis), set_of(read.value, read.axis));
    };
    for (const Region& region : op.regions) join({region.results[index], axis});
    if (op.opcode == Opcode::loop) {
      join({op.operands[index], axis});
      join({op.regions[0].arguments[index], axis});
    }
    if (op.regions.empty()) std::ranges::for_each(reads_along(op, axis).value_or(Reads()), join);
  }

  std::int64_t least_size_;
  std::vector<std::size_t> first_axis_;
  std::size_t axis_count_ = 0;
  Values values_;
  DisjointSets sets_;
};

}  // namespace

std::int64_t axis_in_source(const IndexMap& map, const Shape& source, const Shape& domain,
                            std::int64_t axis) {
  std::int64_t found = shared_by_all;
  for (const auto& [own, index] : std::views::enumerate(map)) {
    if (index.strides[axis] == 0) continue;
    if (found != shared_by_all || source[own] != domain[axis] ||
        index != map_axes({axis}, domain.size())[0])
      return irregular;
    found = own;
  }
  return found;
}

Read in_source(Read read) {
  const Value source = source_of(read.value);
  if (source == read.value || read.axis == shared_by_all) return {source, read.axis};
  return {source, axis_in_source(read.value->definition->map, source->shape(), read.value->shape(),
                                 read.axis)};
}

std::optional<Reads> reads_along(const Op& op, std::int64_t axis) {
  if (op.opcode >= Opcode::loop) return std::nullopt;
  if (axis == shared_by_all) return all_along(op.operands, axis);
  switch (op.opcode) {
    case Opcode::concatenate:
      return axis == op.axis ? std::nullopt : std::optional(all_along(op.operands, axis));
    case Opcode::reshape: return reads_of_reshape(op.operands[0], op.result()->shape(), axis);
    case Opcode::gather: return reads_of_gather(op, axis);
    case Opcode::scatter: return reads_of_scatter(op, axis);
    case Opcode::reduce: {
      Reads reads = all_along(op.operands, axis);
      for (Read& initial : reads | std::views::drop(op.results.size()))
        initial.axis = shared_by_all;
      return reads;
    }
    default: return all_along(op.operands, axis);
  }
}

std::optional<BatchAxes> find_batch_axes(const Function& function, std::int64_t least_size) {
  return Dimensions(function, least_size).most_common();
}

}  // namespace pjrun::batching
