#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "base/memory.h"
#include "pjrun/function.h"
#include "runtime/weights.h"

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

  /// Marks the input as set. Throws if it is bound.
  std::span<std::byte> writable_input(std::size_t input);
  std::span<const std::byte> output(std::size_t output) const { return outputs_[output]; }
  Array copy_output(std::size_t output) const;
  void feed_back(std::size_t output, std::size_t input);

  void run() {
    if (!ready_ || !weights_.is_current()) [[unlikely]]
      get_ready();
    instance_->run();
    for (const FeedbackCopy& copy : feedback_)
      copy_bytes(copy.to.data(), copy.from, copy.to.size());
  }

 private:
  struct Input {
    std::span<std::byte> memory;
    bool is_set = false;
    const engine::Value* weight = nullptr;
  };
  struct FeedbackCopy {
    std::size_t input;
    std::span<std::byte> to;
    const std::byte* from;
  };

  std::span<std::byte> allocate(const WeightSet& weights);
  void take_up_weights() noexcept;
  void require_free(std::size_t input);
  void get_ready();

  std::shared_ptr<const void> owner_;
  Function::State& function_;
  WeightStore::Reader weights_;
  AlignedBytes memory_;
  std::vector<Input> inputs_;
  std::vector<std::size_t> free_inputs_;
  std::vector<std::span<std::byte>> outputs_;
  std::vector<FeedbackCopy> feedback_;
  std::unique_ptr<engine::Instance> instance_;
  bool ready_ = false;
};

}  // namespace pjrun
