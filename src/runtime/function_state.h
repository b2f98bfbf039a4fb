#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "pjrun/function.h"
#include "runtime/call_state.h"
#include "runtime/loader.h"
#include "runtime/weights.h"

namespace pjrun {

struct Function::State {
  State(const Program& program, std::string device, LoadedCode code)
      : info(program.info()),
        used_inputs(program.used_inputs()),
        device(std::move(device)),
        code(std::move(code)),
        weights(info.signature.inputs.size()) {}

  const ProgramInfo info;
  /// The input behind each of the code's arguments.
  const std::vector<std::size_t> used_inputs;
  const std::string device;
  const LoadedCode code;
  WeightStore weights;

  /// Kept from one-line calls, for the next.
  std::mutex spare_calls_mutex;
  std::vector<std::unique_ptr<Call::State>> spare_calls;
};

}  // namespace pjrun
