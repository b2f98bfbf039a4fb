#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "pjrun/function.h"
#include "runtime/call_state.h"
#include "runtime/loader.h"
#include "runtime/specializer.h"
#include "runtime/weights.h"

namespace pjrun {

struct Function::State {
  State(const Program& program, plugins::Selection selection, std::shared_ptr<WeightStore> weights,
        Warn warn)
      : info(program.info()),
        trees(program.trees()),
        checks(program.checks()),
        used_inputs(program.used_inputs()),
        device(std::move(selection)),
        device_name(device.name()),
        weights(std::move(weights)),
        warn(std::move(warn)) {}

  void require_fixed_shapes() const;
  /// Where the code wants an input of that shape.
  engine::Placement placement(std::size_t input, const Shape& shape) const;
  WeightSet moved_into_place(WeightSet values) const;
  /// The values must fit their inputs. It moves them to where they are wanted.
  void bind(WeightSet changes);
  void bind_by_name(std::vector<StoredArray> named) {
    bind(weights_by_input(info.signature.inputs, std::move(named), warn));
  }

  const ProgramInfo info;
  const std::shared_ptr<const Pytrees> trees;
  const Checks checks;
  /// The input behind each of the code's arguments.
  const std::vector<std::size_t> used_inputs;
  const plugins::Selection device;
  const std::string device_name;
  /// Shared by the functions for each shape.
  const std::shared_ptr<WeightStore> weights;
  const Warn warn;

  /// A function has either code, or symbolic shapes and a specializer.
  LoadedCode code = {.engine = Engine::automatic, .engine_reason = "it is chosen for each shape"};
  std::unique_ptr<Specializer> specializer;

  bool compiles_one_line_calls = false;
  /// Kept from one-line calls, for the next.
  std::mutex spare_calls_mutex;
  std::vector<std::unique_ptr<Call::State>> spare_calls;
};

}  // namespace pjrun
