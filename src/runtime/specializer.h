#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "pjrun/function.h"
#include "runtime/folded_weights.h"
#include "runtime/runtime_state.h"
#include "runtime/weights.h"

namespace pjrun {

/// A loaded program, before its shapes are fixed.
struct Recipe {
  std::shared_ptr<const Runtime::State> runtime;
  Program program;
  std::shared_ptr<const Bundle> bundle;
  plugins::Selection device;
  LoadOptions options;
  std::shared_ptr<WeightStore> weights;
  std::shared_ptr<FoldedWeights> folded;

  /// Gives these inputs their values for good. A bundle's code, text and a sharded program only
  /// have them bound.
  void fold(WeightSet values);

  Function load() const;
  /// `input_shapes` may be empty for a program whose shapes are fixed.
  std::shared_ptr<Function::State> compile(std::span<const Shape> input_shapes) const;
};

/// Compiles a program with symbolic shapes once for each set of shapes, and keeps the latest.
class Specializer {
 public:
  /// Compiles the shapes that the options list. Those are never dropped.
  explicit Specializer(Recipe recipe);

  std::shared_ptr<Function::State> for_shapes(std::span<const Shape> input_shapes);

 private:
  using Functions = std::list<std::shared_ptr<Function::State>>;

  std::shared_ptr<Function::State> find(std::span<const Shape> input_shapes);

  const Recipe recipe_;
  Functions compiled_in_advance_;
  std::mutex recent_mutex_;
  Functions recent_;  ///< The last used is first.
  /// Held through a compile, during which calls on known shapes go on.
  std::mutex compile_mutex_;
};

}  // namespace pjrun
