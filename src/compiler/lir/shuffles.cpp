#include "compiler/lir/shuffles.h"

#include <algorithm>
#include <bit>
#include <ranges>

namespace pjrun::lir {
namespace {

/// What a list of lanes is made of.
struct Ingredients {
  std::vector<Id> vectors;
  std::vector<Id> scalars;
  std::size_t constants = 0;
  std::size_t used = 0;
  Type type;

  Ingredients(const Builder& builder, std::span<const Lane> lanes) {
    for (const Lane lane : lanes) {
      if (lane.source == none) continue;
      ++used;
      const Instruction& source = builder[lane.source];
      type = source.type.with_lanes(lanes.size());
      if (source.kind == Kind::constant) {
        ++constants;
        continue;
      }
      std::vector<Id>& list = source.type.lanes == 1 ? scalars : vectors;
      if (!std::ranges::contains(list, lane.source)) list.push_back(lane.source);
    }
  }
};

/// Whether the lanes are a column of the matrix whose rows are their sources.
bool is_column(const Builder& builder, std::span<const Lane> lanes, const Ingredients& parts) {
  const auto is_in_it = [&](Lane lane) {
    return lane.source == none ||
           (lane.index == lanes[0].index && builder.type_of(lane.source) == parts.type);
  };
  return parts.vectors.size() >= 3 && parts.vectors.size() == parts.used &&
         std::has_single_bit(lanes.size()) && lanes[0].source != none &&
         std::ranges::all_of(lanes, is_in_it);
}

/// Lanes that are not constant repeat one that is, so that a division stays safe.
Id constants_among(Builder& builder, std::span<const Lane> lanes, Type type) {
  const auto is_constant = [&](Lane lane) {
    return lane.source != none && builder[lane.source].kind == Kind::constant;
  };
  const Lane filler = *std::ranges::find_if(lanes, is_constant);
  std::vector<std::int64_t> bits;
  for (Lane lane : lanes) {
    if (!is_constant(lane)) lane = filler;
    bits.push_back(builder[lane.source].lanes[lane.index]);
  }
  return builder.add({.kind = Kind::constant, .type = type, .lanes = std::move(bits)});
}

/// A vector, and for each lane of the result the lane of it that is wanted there, or -1.
struct Contribution {
  Id vector;
  std::vector<std::int64_t> lanes;
};

Contribution in_final_lanes(Id vector, std::vector<std::int64_t> lanes) {
  for (auto&& [i, lane] : std::views::enumerate(lanes)) lane = lane < 0 ? -1 : i;
  return {vector, std::move(lanes)};
}

Contribution merge(Builder& builder, Contribution a, Contribution b) {
  if (builder.type_of(a.vector) != builder.type_of(b.vector)) {
    for (Contribution* part : {&a, &b}) {
      if (builder.type_of(part->vector).lanes != std::ssize(part->lanes))
        *part = in_final_lanes(builder.shuffle({part->vector}, part->lanes), part->lanes);
    }
  }
  for (auto&& [lane, other] : std::views::zip(a.lanes, b.lanes)) {
    if (other >= 0) lane = other + builder.type_of(a.vector).lanes;
  }
  return in_final_lanes(builder.shuffle({a.vector, b.vector}, a.lanes), a.lanes);
}

std::size_t count_from(std::span<const Lane> lanes, Id source) {
  return std::ranges::count(lanes, source, &Lane::source);
}

}  // namespace

Id assemble(Builder& builder, std::span<const Lane> lanes) {
  if (lanes.size() == 1) return builder.extract(lanes[0].source, lanes[0].index);
  const Ingredients parts(builder, lanes);
  if (is_column(builder, lanes, parts)) {
    std::vector<Id> rows;
    for (const Lane lane : lanes) rows.push_back(lane.source);
    return column_of(builder, rows, lanes[0].index);
  }
  std::vector<Contribution> contributions;
  const auto contribute = [&](Id vector, const auto& lane_for) {
    Contribution& part = contributions.emplace_back(vector);
    for (const auto [i, lane] : std::views::enumerate(lanes))
      part.lanes.push_back(lane.source == none ? -1 : lane_for(i, lane));
  };
  for (const Id vector : parts.vectors)
    contribute(vector,
               [&](std::int64_t, Lane lane) { return lane.source == vector ? lane.index : -1; });
  if (parts.constants != 0) {
    contribute(constants_among(builder, lanes, parts.type), [&](std::int64_t i, Lane lane) {
      return builder[lane.source].kind == Kind::constant ? i : -1;
    });
  }
  std::vector<Id> inserted;
  for (const Id scalar : parts.scalars) {
    if (count_from(lanes, scalar) == 1 && !contributions.empty()) {
      inserted.push_back(scalar);
      continue;
    }
    contribute(builder.splat(scalar, parts.type.lanes),
               [&](std::int64_t i, Lane lane) { return lane.source == scalar ? i : -1; });
  }
  // In pairs, for a short chain.
  for (std::size_t i = 0; i + 1 < contributions.size(); i += 2)
    contributions.push_back(merge(builder, contributions[i], contributions[i + 1]));
  Id vector = builder.shuffle({contributions.back().vector}, contributions.back().lanes);
  for (const Id scalar : inserted) {
    vector =
        builder.add({.kind = Kind::insert,
                     .type = parts.type,
                     .operands = {vector, scalar},
                     .number = std::ranges::find(lanes, scalar, &Lane::source) - lanes.begin()});
  }
  return vector;
}

double cost_to_assemble(const Builder& builder, std::span<const Lane> lanes) {
  const Ingredients parts(builder, lanes);
  // It takes a shuffle for each halving, and a wide matrix must usually be turned back later.
  if (is_column(builder, lanes, parts)) return lanes.size() <= 4 ? 3 : 6.5;
  const std::size_t pieces =
      parts.vectors.size() + parts.scalars.size() + (parts.constants != 0 ? 1 : 0);
  double cost = static_cast<double>(pieces - 1);
  for (const Id scalar : parts.scalars) cost += count_from(lanes, scalar) > 1 ? 1 : 0.25;
  for (const Id vector : parts.vectors) {
    bool moves = false;
    for (const auto [i, lane] : std::views::enumerate(lanes))
      moves |= lane.source == vector && lane.index != i;
    // A short shuffle can take from two vectors at once.
    if (moves) cost += pieces > 1 && lanes.size() * parts.type.element_bytes() <= 16 ? 0.5 : 1;
  }
  return cost;
}

Id column_of(Builder& builder, std::span<const Id> rows, std::size_t column) {
  const std::size_t side = rows.size();
  std::vector<Id> now(rows.begin(), rows.end());
  // Each round joins neighbours, and keeps the half of their lanes that the column is in. The first
  // rounds stay within 16 bytes, where a processor shuffles fastest.
  const bool zips = side >= 4 && builder.type_of(rows[0]).element_bytes() == 4;
  for (std::size_t bit = 1; bit < side; bit *= 2) {
    std::vector<std::int64_t> lanes;
    for (std::size_t lane = 0; lane < side; ++lane) {
      std::size_t source = (lane & ~bit) | (column & bit);
      if (zips && bit == 1) source = (lane & ~3U) | (column & 2) | (lane & 2) / 2;
      if (zips && bit == 2) source = (lane & ~2U) | (column & 1) * 2;
      lanes.push_back(source + ((lane & bit) != 0 ? side : 0));
    }
    for (std::size_t row = 0; row < side; row += 2 * bit) {
      const Id a = now[row] == none ? now[row + bit] : now[row];
      const Id b = now[row + bit] == none ? a : now[row + bit];
      now[row] = a == none ? none : builder.shuffle({a, b}, lanes);
    }
  }
  return now[0];
}

Id combine_lanes(Builder& builder, ScalarOp op, std::vector<Id> vectors) {
  const std::size_t count = vectors.size();
  vectors.resize(std::bit_ceil(count), vectors.back());
  // Each vector's partial results stay next to each other, and each round halves them.
  std::size_t width = builder.type_of(vectors[0]).lanes;
  for (std::size_t run = width; run > 1; run /= 2) {
    const bool in_pairs = vectors.size() > 1;
    if (!in_pairs) width /= 2;
    std::vector<Id> next;
    for (std::size_t i = 0; i < vectors.size(); i += 2) {
      const auto half = [&](std::size_t side) {
        std::vector<std::int64_t> lanes;
        for (std::size_t lane = 0; lane < width; ++lane)
          lanes.push_back(lane / (run / 2) * run + lane % (run / 2) + side * run / 2);
        return builder.shuffle({vectors[i], vectors[in_pairs ? i + 1 : i]}, std::move(lanes));
      };
      const Id low = half(0);
      next.push_back(builder.apply(op, {low, half(1)}));
    }
    vectors = std::move(next);
  }
  return builder.shuffle({vectors[0]},
                         std::views::iota(std::int64_t{0}, static_cast<std::int64_t>(count)) |
                             std::ranges::to<std::vector>());
}

}  // namespace pjrun::lir
