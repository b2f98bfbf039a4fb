#include "engines/engine.h"

namespace pjrun::engine {

std::vector<SharedValue> HostExecutable::launch(std::span<const SharedValue> arguments) const {
  std::vector<SharedValue> inputs;
  std::vector<SharedValue> results;
  CallMemory memory;
  for (const SharedValue& argument : arguments) {
    memory.arguments.push_back(
        const_cast<std::byte*>(inputs.emplace_back(moved_to(argument, {}))->host.get()));
  }
  for (const ArrayType& type : interface_.results) {
    memory.results.push_back(const_cast<std::byte*>(
        results.emplace_back(Value::on_host(Array::uninitialized(type)))->host.get()));
  }
  instantiate(std::move(memory))->run();
  return results;
}

}  // namespace pjrun::engine
