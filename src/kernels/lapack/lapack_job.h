#pragma once

#include <cstdint>

#include "kernels/builtins.h"
#include "kernels/lapack/lapack_library.h"

namespace pjrun::kernels {

/// A call on a batch of matrices with elements T.
template <class T>
class LapackJob : public MatrixBatch {
 public:
  /// The argument `shaped_like` gives the batch and the matrices' shape.
  explicit LapackJob(const CustomCall& call, std::size_t shaped_like = 0)
      : MatrixBatch(call.argument_buffer(shaped_like)), call(call) {}

  template <class Element = T>
  Pieces<const Element> argument(std::size_t index, std::size_t least_size) const {
    return {call.argument<Element>(index), count, least_size};
  }

  template <class Element = T>
  Pieces<Element> result(std::size_t index, std::size_t least_size) const {
    return {call.result<Element>(index), count, least_size};
  }

  /// A result that starts as a copy of an argument, unless XLA has made them one buffer.
  template <class Element = T>
  Pieces<Element> overwritten(std::size_t from, std::size_t to, std::size_t least_size) const {
    const std::span<const Element> source = call.argument<Element>(from);
    const std::span<Element> target = call.result<Element>(to);
    if (source.size() != target.size())
      reject("its result {} must have the size of its argument {}", to, from);
    if (source.data() != target.data()) std::ranges::copy(source, target.begin());
    return result<Element>(to, least_size);
  }
  Pieces<T> matrices() const { return overwritten(0, 0, size()); }

  /// `info` is the last result.
  Pieces<int> statuses() const { return result<int>(call.result_count() - 1, 1); }

  /// LAPACK would print a complaint about a letter that it does not know, or end the process.
  char letter(std::string_view name, std::string_view allowed) const {
    const auto value = static_cast<char>(call.attribute<std::uint8_t>(name));
    if (!allowed.contains(value))
      reject("its attribute '{}' must be one of the letters {}", name, allowed);
    return value;
  }

  /// Runs `routine(matrix, work, size)` on each matrix, with one workspace.
  template <class Routine>
  void with_workspace(const Routine& routine, std::size_t least_size = 1) const {
    if (count == 0) return;
    const Workspace<T> work([&](T* best, int query) { routine(0, best, query); }, least_size);
    for (std::size_t i = 0; i < count; ++i) routine(i, work.data(), work.size());
  }

  const CustomCall& call;
};

/// Null unless `routine` finds eigenvalues or singular values, as "geev" does.
BuiltinFunction find_lapack_spectral(char prefix, std::string_view routine);

}  // namespace pjrun::kernels
