#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "engines/value.h"
#include "pjrun/array.h"
#include "pjrun/executable_info.h"
#include "plan/plan.h"
#include "stablehlo/program.h"

// The interface that both engines stand behind.

namespace pjrun::engine {

/// The arrays that compiled code takes and gives. Inputs that it does not use are not here.
struct Interface {
  std::vector<ArrayType> arguments;
  std::vector<ArrayType> results;

  explicit Interface(const Program& program) {
    const Signature& signature = program.info().signature;
    for (const std::size_t input : program.used_inputs())
      arguments.push_back(signature.inputs[input].type);
    for (const LiftedConstant& constant : program.lifted_constants())
      arguments.push_back(constant.type);
    for (const Leaf& output : signature.outputs) results.push_back(output.type);
    results.append_range(program.checks().results);
  }
};

/// A call's host memory, aligned to 64 bytes. An argument that is a weight has none.
struct CallMemory {
  std::vector<std::byte*> arguments;
  std::vector<std::byte*> results;
  /// The block that holds them all, if there is one.
  std::span<std::byte> whole;
};

/// Of code that marks its steps.
struct StepMarks {
  const volatile std::uint32_t* current = nullptr;
  std::span<const StepShare> shares;
};

/// Compiled code joined to one call's memory. The executable and the memory must outlive it.
class Instance {
 public:
  virtual ~Instance() = default;

  /// From now on the argument is `weight`, which the caller keeps alive while it runs.
  virtual void use_weight(std::size_t argument, const Value& weight) noexcept = 0;

  /// Reads the arguments, leaving them unchanged, and writes the results.
  virtual void run() = 0;

  /// As `Call::cancel`. False if the code cannot be cancelled.
  virtual bool cancel() noexcept { return false; }
  virtual StepMarks step_marks() const { return {}; }
};

/// Compiled code. It is thread-safe.
class Executable {
 public:
  virtual ~Executable() = default;

  virtual ExecutableInfo describe() const = 0;
  virtual std::unique_ptr<Instance> instantiate(CallMemory memory) const = 0;

  /// Where it wants the argument. Empty for host memory.
  virtual Placement placement(std::size_t argument) const = 0;
  /// One run that leaves its results where they are computed. It may return before they are ready.
  virtual std::vector<SharedValue> launch(std::span<const SharedValue> arguments) const = 0;
};

/// Code that works in place on host memory.
class HostExecutable : public Executable {
 public:
  explicit HostExecutable(Interface interface) : interface_(std::move(interface)) {}

  const Interface& interface() const noexcept { return interface_; }
  Placement placement(std::size_t /*argument*/) const final { return {}; }
  std::vector<SharedValue> launch(std::span<const SharedValue> arguments) const final;

 private:
  Interface interface_;
};

}  // namespace pjrun::engine
