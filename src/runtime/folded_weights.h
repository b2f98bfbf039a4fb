#pragma once

#include <map>
#include <memory>
#include <string>

#include "runtime/compiler.h"
#include "runtime/weights.h"

namespace pjrun {

/// Weights that never change, and so can be built into a program.
class FoldedWeights {
 public:
  /// They must be in host memory.
  explicit FoldedWeights(WeightSet weights) : weights_(std::move(weights)) {}

  const WeightSet& weights() const noexcept { return weights_; }

  static bool can_fold(const Program& program) { return program.info().device_count == 1; }

  /// The request's program with them built in. It runs what depends on them alone, on that device.
  /// One thread at a time may call it.
  Program fold(const CompileRequest& request, bool has_other_shapes);

 private:
  engine::SharedValue shared_with_other_shapes(const engine::SharedValue& value);

  WeightSet weights_;
  /// By digest.
  std::map<std::string, std::weak_ptr<const engine::Value>> computed_;
};

}  // namespace pjrun
