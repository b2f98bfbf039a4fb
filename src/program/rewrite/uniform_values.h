#pragma once

#include <optional>
#include <unordered_map>

#include "program/rewrite/graph.h"

namespace pjrun::bytecode {

/// The real tensors that are one known number throughout.
class UniformValues {
 public:
  /// Takes each op in order.
  void note(Graph& graph, const Op& op);
  std::optional<double> operator[](ValueId value) const;

 private:
  std::unordered_map<ValueId, double> numbers_;
};

}  // namespace pjrun::bytecode
