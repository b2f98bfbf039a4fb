#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "engines/device/device_call.h"
#include "pjrun/function.h"
#include "runtime/weights.h"
#include "support/memory.h"

namespace pjrun {

struct Call::State {
 public:
  /// `owner` is null for a call that the function itself holds.
  State(Function::State& function, std::shared_ptr<const void> owner);

  const Signature& signature() const noexcept;

  /// The inputs that are not bound, in order.
  const std::vector<std::size_t>& free_inputs() {
    if (!weights_.is_current()) take_up_weights();
    return free_inputs_;
  }

  /// Throws if the input is bound.
  void require_free(std::size_t input);
  /// Marks the input as set. Throws if it is bound. Without `keeps_values`, the caller overwrites
  /// all of it.
  std::span<std::byte> writable_input(std::size_t input, bool keeps_values);
  std::span<const std::byte> output(std::size_t output) const;
  Array copy_output(std::size_t output) const;
  /// Each output goes to the input at its place in the other list. If one does not fit, none does.
  void feed_back(std::span<const std::size_t> outputs, std::span<const std::size_t> inputs);
  /// Has the direct engine read the input from the caller's memory from now on, or from its own
  /// again if that is null.
  void read_in_place(std::size_t input, const std::byte* memory);
  engine::Instance& instance() noexcept { return *instance_; }
  void leave_on_device(std::size_t output);
  void mark_unchanged(std::size_t input);

  void run() {
    if (!ready_ || !weights_.is_current()) [[unlikely]]
      get_ready();
    if (on_device_ != nullptr) return run_on_device();
    instance_->run();
    if (!check_results_.empty()) require_passed_checks();
    copy_back();
  }
  void submit();
  void wait();

 private:
  struct Input {
    std::span<std::byte> memory;
    bool is_set = false;
    const engine::Value* weight = nullptr;
    /// Its place among the code's arguments, if the code uses it.
    std::optional<std::size_t> argument;
    std::optional<std::size_t> fed_output;
    /// For an input that the code does not use: the output on the device that is its value.
    std::optional<std::size_t> awaited_output;
  };
  struct FeedbackCopy {
    std::span<std::byte> to;
    const std::byte* from;
  };

  void copy_back() const noexcept {
    for (const FeedbackCopy& copy : feedback_)
      copy_bytes(copy.to.data(), copy.from, copy.to.size());
  }
  void require_passed_checks() const;
  void run_on_device();
  void require_idle() const;
  std::span<std::byte> allocate(const WeightSet& weights);
  void take_up_weights() noexcept;
  void get_ready();

  std::shared_ptr<const void> owner_;
  Function::State& function_;
  WeightStore::Reader weights_;
  AlignedBytes memory_;
  std::vector<Input> inputs_;
  std::vector<std::size_t> free_inputs_;
  /// Those of the checks come last.
  std::vector<std::span<std::byte>> outputs_;
  std::vector<ArrayView> check_results_;
  std::vector<FeedbackCopy> feedback_;
  std::vector<bool> is_left_on_device_;
  std::unique_ptr<engine::Instance> instance_;
  /// The same instance, where the code does not work on the call's own memory.
  engine::DeviceCall* on_device_ = nullptr;
  bool ready_ = false;
  bool is_submitted_ = false;
};

}  // namespace pjrun
