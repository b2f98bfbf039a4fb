#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <span>

#include "engines/engine.h"
#include "engines/runner.h"

namespace pjrun::engine {

/// Compiles the program again, to take and give a layout's blocks.
using LayoutCompiler = std::function<pjrt::Executable(const CallLayout& layout)>;

/// The PJRT engine for code whose arrays live in the plugin's memory: on an accelerator, or
/// sharded.
class DeviceExecutable final : public Executable {
 public:
  /// `device_ids` has the device of each partition. With no `compiler`, calls use `code` as it is.
  DeviceExecutable(pjrt::Executable code, std::span<const int> device_ids, const Program& program,
                   LayoutCompiler compiler);

  ExecutableInfo describe() const override { return code_->executable().describe(); }
  Placement placement(std::size_t argument) const override { return code_->placement(argument); }
  std::unique_ptr<Instance> instantiate(CallMemory memory) const override;
  std::vector<SharedValue> launch(std::span<const SharedValue> arguments) const override;

  /// As it was loaded, with a parameter for each argument and an output for each result.
  const DeviceCode& code() const noexcept { return *code_; }
  /// The best code for the plan, which is compiled only if `may_compile` is set.
  LaidOutCode code_for(const CallPlan& plan, bool may_compile) const;

 private:
  std::shared_ptr<const DeviceCode> code_;
  std::vector<int> device_ids_;
  LayoutCompiler compiler_;
  mutable std::mutex mutex_;
  /// The last used is first.
  mutable std::list<LaidOutCode> compiled_;
};

}  // namespace pjrun::engine
