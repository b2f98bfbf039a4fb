#include "runtime/call_state.h"

#include <algorithm>

#include "base/fail.h"
#include "runtime/function_state.h"

namespace pjrun {

Call::State::State(Function::State& function, std::shared_ptr<const void> owner)
    : owner_(std::move(owner)), function_(function), weights_(*function.weights) {
  engine::CallMemory memory = {.whole = allocate(weights_.newest())};
  for (const std::size_t input : function.used_inputs)
    memory.arguments.push_back(inputs_[input].memory.data());
  for (const std::span<std::byte> output : outputs_) memory.results.push_back(output.data());
  instance_ = function.code.executable->instantiate(std::move(memory));
  take_up_weights();
}

const Signature& Call::State::signature() const noexcept { return function_.info.signature; }

std::span<std::byte> Call::State::allocate(const WeightSet& weights) {
  const Signature& leaves = signature();
  std::size_t size = 0;
  const auto count = [&size](const Leaf& leaf) {
    if (__builtin_add_overflow(size, round_up(leaf.type.byte_size()), &size)) {
      fail(ErrorCode::resource_exhausted, "the arguments and results together are too large");
    }
  };
  free_inputs_ = free_inputs_of(weights);
  for (const std::size_t input : free_inputs_) count(leaves.inputs[input]);
  for (const Leaf& output : leaves.outputs) count(output);

  // A GPU's driver locks whole pages, which two calls must then not share.
  const std::size_t alignment =
      function_.device.platform() == "cpu" ? buffer_alignment : largest_page_size;
  size = round_up(size, alignment);
  memory_ = allocate_zeroed(size, alignment);
  std::byte* next = memory_.get();
  const auto take = [&next](const Leaf& leaf) {
    return std::span(std::exchange(next, next + round_up(leaf.type.byte_size())),
                     leaf.type.byte_size());
  };
  inputs_.resize(weights.size());
  for (const std::size_t input : free_inputs_) inputs_[input].memory = take(leaves.inputs[input]);
  for (const Leaf& output : leaves.outputs) outputs_.push_back(take(output));
  return {memory_.get(), size};
}

void Call::State::take_up_weights() noexcept {
  const WeightSet& weights = weights_.newest();
  for (std::size_t i = 0; i < weights.size(); ++i) inputs_[i].weight = weights[i].get();
  std::erase_if(free_inputs_, [&](std::size_t input) { return inputs_[input].weight != nullptr; });
  for (std::size_t argument = 0; argument < function_.used_inputs.size(); ++argument) {
    if (const auto& weight = weights[function_.used_inputs[argument]])
      instance_->use_weight(argument, *weight);
  }
  ready_ = false;
}

void Call::State::require_free(std::size_t input) {
  if (!weights_.is_current()) take_up_weights();
  if (inputs_[input].weight == nullptr) return;
  fail(ErrorCode::failed_precondition, "{} is bound as a weight, so only Function::bind changes it",
       signature().inputs.describe(input));
}

std::span<std::byte> Call::State::writable_input(std::size_t input) {
  require_free(input);
  inputs_[input].is_set = true;
  return inputs_[input].memory;
}

Array Call::State::copy_output(std::size_t output) const {
  Array copy = Array::uninitialized(signature().outputs[output].type);
  copy_bytes(copy.bytes().data(), outputs_[output].data(), outputs_[output].size());
  return copy;
}

void Call::State::feed_back(std::size_t output, std::size_t input) {
  require_free(input);
  const Signature& leaves = signature();
  if (leaves.outputs[output].type != leaves.inputs[input].type) {
    reject("{} is {}, so it cannot be fed back to {}, which is {}", leaves.outputs.describe(output),
           to_string(leaves.outputs[output].type), leaves.inputs.describe(input),
           to_string(leaves.inputs[input].type));
  }
  std::erase_if(feedback_, [input](const FeedbackCopy& copy) { return copy.input == input; });
  feedback_.push_back({input, inputs_[input].memory, outputs_[output].data()});
}

void Call::State::get_ready() {
  if (!weights_.is_current()) take_up_weights();
  for (const std::size_t input : free_inputs_) {
    if (inputs_[input].is_set || inputs_[input].memory.empty()) continue;
    fail(ErrorCode::failed_precondition,
         "{} was never set; give it a value, or bind it as a weight",
         signature().inputs.describe(input));
  }
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    // A function for other shapes may have bound it.
    if (const engine::Value* weight = inputs_[i].weight)
      require_exact_weight(signature().inputs, i, *weight);
  }
  for (const FeedbackCopy& copy : feedback_) {
    if (inputs_[copy.input].weight != nullptr) require_free(copy.input);
  }
  ready_ = true;
}

}  // namespace pjrun
