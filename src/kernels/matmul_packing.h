#pragma once

#include "kernels/matmul_formats.h"

// Copying a matmul's right operand into a panel, which has each step's columns side by side.

// NOLINTBEGIN(modernize-avoid-c-arrays): std::array would drop a vector's attributes
namespace pjrun::kernels {

struct PanelShape {
  std::int64_t depth;
  std::int64_t vectors;
  /// The column that the last vector starts at, which may overlap the one before it.
  std::int64_t last;
};

/// Interleaving the first half of the vectors with the second, log2(lanes) times, transposes them.
template <class Format, std::size_t... Lane>
[[gnu::always_inline]] inline void transpose_square(const typename Format::Stored* from,
                                                    std::int64_t stride, typename Format::Step* to,
                                                    std::int64_t width,
                                                    std::index_sequence<Lane...> /*all*/) {
  constexpr std::size_t lanes = sizeof...(Lane);
  using Vectors = VectorOf<typename Format::Step, lanes>;
  typename Vectors::Type now[lanes] = {Format::template steps_at<lanes>(from + Lane * stride)...};
#pragma GCC unroll 4
  for (std::size_t done = 1; done < lanes; done *= 2) {
    const typename Vectors::Type before[lanes] = {now[Lane]...};
#pragma GCC unroll 8
    for (std::size_t i = 0; i < lanes / 2; ++i) {
      now[2 * i] = __builtin_shufflevector(before[i], before[i + lanes / 2],
                                           (Lane / 2 + Lane % 2 * lanes)...);
      now[2 * i + 1] = __builtin_shufflevector(before[i], before[i + lanes / 2],
                                               (lanes / 2 + Lane / 2 + Lane % 2 * lanes)...);
    }
  }
  ((*reinterpret_cast<Vectors::InMemory*>(to + Lane * width) = now[Lane]), ...);
}

template <class Format, std::int64_t Lanes>
[[gnu::always_inline]] inline void pack_panel(const MatmulSizes& sizes,
                                              const typename Format::Stored* b, PanelShape shape,
                                              typename Format::Step* packed) {
  using InMemory = VectorOf<typename Format::Step, Lanes>::InMemory;
  const std::int64_t term_stride = sizes.b_term_stride;
  const std::int64_t column_stride = sizes.b_column_stride;
  const std::int64_t b_step = terms_in_a_step(Format::format) * term_stride;
  const std::int64_t width = shape.vectors * Lanes;
  const auto column_of = [shape](std::int64_t v) {
    return v + 1 == shape.vectors ? shape.last : v * Lanes;
  };
  if (column_stride <= 1) {
    for (std::int64_t k = 0; k < shape.depth; ++k, b += b_step) {
      for (std::int64_t v = 0; v < shape.vectors; ++v, packed += Lanes)
        *reinterpret_cast<InMemory*>(packed) =
            Format::template columns_at<Lanes>(b + column_of(v), term_stride);
    }
    return;
  }
  for (std::int64_t v = 0; v < shape.vectors; ++v) {
    const auto* from = b + column_of(v) * column_stride;
    auto* to = packed + v * Lanes;
    std::int64_t k = 0;
    for (; term_stride == 1 && k + Lanes <= shape.depth; k += Lanes)
      transpose_square<Format>(from + k * b_step, column_stride, to + k * width, width,
                               std::make_index_sequence<Lanes>());
    for (; k < shape.depth; ++k) {
      for (std::int64_t lane = 0; lane < Lanes; ++lane)
        to[k * width + lane] =
            Format::step_at(from + k * b_step + lane * column_stride, term_stride);
    }
  }
}

}  // namespace pjrun::kernels
// NOLINTEND(modernize-avoid-c-arrays)
