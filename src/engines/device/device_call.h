#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "engines/device/call_blocks.h"
#include "engines/device/device_engine.h"

namespace pjrun::engine {

/// A call on a device. It knows which side has the current value of each array, and moves only what
/// the other side needs.
///
/// After each run, its owner copies each fed-back result that is read to its argument's memory.
class DeviceCall final : public Instance {
 public:
  DeviceCall(const DeviceExecutable& executable, CallMemory memory);

  // These change the plan, from the next run on.
  void allow_compiling() noexcept { may_compile_ = true; }
  void use_weight(std::size_t argument, const Value& weight) noexcept override;
  void feed_back(std::size_t result, std::size_t argument);
  void leave_on_device(std::size_t result);
  void mark_unchanged(std::size_t argument);

  /// The caller is about to write to the argument's memory. With `keeps_values`, that is first
  /// brought up to date.
  void open_argument(std::size_t argument, bool keeps_values);
  /// Brings the last run's result to its memory, if it is not there.
  void fetch(std::size_t result);
  /// Whether its only copy was on the device when a run failed.
  bool is_lost(std::size_t argument) const noexcept { return arguments_[argument].is_lost; }

  void submit();
  void wait();
  void run() override {
    submit();
    wait();
  }

 private:
  struct Argument {
    std::optional<std::size_t> fed_result;
    bool is_marked_unchanged = false;
    /// Null unless it is a weight. `placed_weight` is null until the next run takes it up.
    const Value* weight = nullptr;
    SharedValue placed_weight;
    /// Whether its memory on the host holds a value that the device lacks.
    bool is_newer_on_host = true;
    bool is_lost = false;
  };

  CallPlan wanted_plan() const;
  void start_runner();
  void place_weights();
  /// In the plan that the runner follows.
  bool is_fed_back(std::size_t argument) const;
  bool is_copied_back(std::size_t argument) const;
  bool has_changed(std::size_t argument) const;
  /// Makes the argument's memory on the host hold its current value.
  void settle(std::size_t argument);
  void finish_output(std::size_t output);
  template <class Work>
  void or_give_up(const Work& work);

  const DeviceExecutable& executable_;
  CallMemory memory_;
  pjrt::PinnedMemory pinned_;
  std::vector<Argument> arguments_;
  std::vector<bool> is_read_;
  std::vector<bool> is_result_on_host_;
  bool may_compile_ = false;
  bool needs_new_runner_ = true;
  bool has_new_weights_ = false;

  CallPlan plan_;
  LaidOutCode code_;
  std::optional<CallBlocks> blocks_;
  std::vector<bool> uploads_;
  std::unique_ptr<Runner> runner_;
};

}  // namespace pjrun::engine
