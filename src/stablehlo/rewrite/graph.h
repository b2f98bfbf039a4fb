#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "stablehlo/bytecode/properties.h"

// Writing StableHLO as array expressions, for the rewrites.

namespace pjrun::bytecode {

class Graph;

/// A value in a module, with a fixed shape.
class Tensor {
 public:
  Tensor(Graph& graph, ValueId id) : graph_(&graph), id_(id) {}

  Graph& graph() const noexcept { return *graph_; }
  ValueId id() const noexcept { return id_; }
  TensorType type() const;
  Shape shape() const { return type().shape; }
  ElementType element() const { return type().element; }
  std::int64_t size(std::size_t axis) const { return shape().at(axis); }

 private:
  Graph* graph_;
  ValueId id_;
};

using Tensors = std::vector<Tensor>;

/// Appends ops to whichever region is being written.
class Graph {
 public:
  Graph(Module& module, std::vector<Op>& ops, AttributeId location)
      : module_(module), ops_(&ops), location_(location) {}

  Module& module() const noexcept { return module_; }
  Builder builder() const { return {module_, *ops_, location_}; }
  Op& last_op() const { return ops_->back(); }
  Tensors tensors(const std::vector<ValueId>& values);

  Tensors add(std::string_view name, const Tensors& operands,
              const std::vector<TensorType>& results,
              const std::vector<AttributeId>& properties = {}, std::vector<Region> regions = {});
  Tensor value(std::string_view name, const Tensors& operands, const TensorType& result,
               const std::vector<AttributeId>& properties = {}) {
    return add(name, operands, {result}, properties)[0];
  }

  /// Moves in the op that is being rewritten, and gives what stands for its results.
  Tensors keep(Op& op);

  Tensor full(const TensorType& type, double value);
  Tensor constant(const Array& values);
  Tensor index(std::int64_t value) {
    return full({{}, ElementType::int32}, static_cast<double>(value));
  }
  /// int32 that counts along one axis.
  Tensor iota(const Shape& shape, std::size_t axis);

  /// `body` may use values from outside.
  Region region(const std::vector<TensorType>& arguments,
                const std::function<Tensors(const Tensors&)>& body);

  using LoopBody = std::function<Tensors(const Tensor& index, const Tensors& state)>;
  /// Runs `body` for each index from 0. Up to `max_unrolled` rounds are written out.
  Tensors loop(std::int64_t count, Tensors state, const LoopBody& body,
               std::int64_t max_unrolled = 1);

 private:
  Module& module_;
  std::vector<Op>* ops_;
  AttributeId location_;
};

std::vector<TensorType> types_of(const Tensors& tensors);

/// Given an op, appends what computes its results and returns those, or else nothing to keep the
/// op, which it may then have changed.
using Rewrite = std::function<std::optional<Tensors>(Graph& graph, Op& op)>;

/// Offers each op to `rewrite`, inner ones first.
void rewrite_ops(Module& module, const Rewrite& rewrite);

}  // namespace pjrun::bytecode
