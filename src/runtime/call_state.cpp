#include "runtime/call_state.h"

#include <algorithm>
#include <ranges>

#include "runtime/function_state.h"
#include "support/fail.h"

namespace pjrun {

Call::State::State(Function::State& function, std::shared_ptr<const void> owner)
    : owner_(std::move(owner)), function_(function), weights_(*function.weights) {
  engine::CallMemory memory = {.whole = allocate(weights_.newest())};
  for (const std::size_t input : function.used_inputs) {
    inputs_[input].argument = memory.arguments.size();
    memory.arguments.push_back(inputs_[input].memory.data());
  }
  for (const std::span<std::byte> output : outputs_) memory.results.push_back(output.data());
  is_left_on_device_.resize(outputs_.size());
  feedback_.reserve(inputs_.size());  // So that no run allocates.
  instance_ = function.code.executable->instantiate(std::move(memory));
  on_device_ = dynamic_cast<engine::DeviceCall*>(instance_.get());
  if (on_device_ != nullptr && (owner_ || function.compiles_one_line_calls))
    on_device_->allow_compiling();
  take_up_weights();
}

const Signature& Call::State::signature() const noexcept { return function_.info.signature; }

std::span<std::byte> Call::State::allocate(const WeightSet& weights) {
  const Signature& leaves = signature();
  std::size_t size = 0;
  const auto count = [&size](const ArrayType& type) {
    if (__builtin_add_overflow(size, round_up(type.byte_size()), &size)) {
      fail(ErrorCode::resource_exhausted, "the arguments and results together are too large");
    }
  };
  free_inputs_ = free_inputs_of(weights);
  for (const std::size_t input : free_inputs_) count(leaves.inputs[input].type);
  for (const Leaf& output : leaves.outputs) count(output.type);
  std::ranges::for_each(function_.checks.results, count);

  // A GPU's driver locks whole pages, which two calls must then not share.
  const std::size_t alignment =
      function_.device.platform() == "cpu" ? buffer_alignment : largest_page_size;
  size = round_up(size, alignment);
  memory_ = allocate_zeroed(size, alignment);
  std::byte* next = memory_.get();
  const auto take = [&next](const ArrayType& type) {
    return std::span(std::exchange(next, next + round_up(type.byte_size())), type.byte_size());
  };
  inputs_.resize(weights.size());
  for (const std::size_t input : free_inputs_)
    inputs_[input].memory = take(leaves.inputs[input].type);
  for (const Leaf& output : leaves.outputs) outputs_.push_back(take(output.type));
  for (const ArrayType& type : function_.checks.results)
    check_results_.emplace_back(type.element(), type.shape(), outputs_.emplace_back(take(type)));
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

void Call::State::require_idle() const {
  if (is_submitted_)
    fail(ErrorCode::failed_precondition, "a run of this call was submitted; wait for it first");
}

void Call::State::require_free(std::size_t input) {
  require_idle();
  if (!weights_.is_current()) take_up_weights();
  if (inputs_[input].weight == nullptr) return;
  fail(ErrorCode::failed_precondition, "{} is bound as a weight, so only Function::bind changes it",
       signature().inputs.describe(input));
}

std::span<std::byte> Call::State::writable_input(std::size_t input, bool keeps_values) {
  require_free(input);
  Input& state = inputs_[input];
  if (on_device_ != nullptr && state.argument)
    on_device_->open_argument(*state.argument, keeps_values);
  if (state.awaited_output && keeps_values)
    copy_bytes(state.memory.data(), output(*state.awaited_output).data(), state.memory.size());
  state.awaited_output.reset();
  state.is_set = true;
  return state.memory;
}

std::span<const std::byte> Call::State::output(std::size_t output) const {
  require_idle();
  if (on_device_ != nullptr) on_device_->fetch(output);
  return outputs_[output];
}

Array Call::State::copy_output(std::size_t output) const {
  const std::span<const std::byte> values = this->output(output);
  Array copy = Array::uninitialized(signature().outputs[output].type);
  copy_bytes(copy.bytes().data(), values.data(), values.size());
  return copy;
}

void Call::State::feed_back(std::span<const std::size_t> outputs,
                            std::span<const std::size_t> inputs) {
  const Signature& leaves = signature();
  for (const auto [output, input] : std::views::zip(outputs, inputs)) {
    require_free(input);
    if (leaves.outputs[output].type == leaves.inputs[input].type) continue;
    reject("{} is {}, so it cannot be fed back to {}, which is {}", leaves.outputs.describe(output),
           to_string(leaves.outputs[output].type), leaves.inputs.describe(input),
           to_string(leaves.inputs[input].type));
  }
  for (const auto [output, input] : std::views::zip(outputs, inputs)) {
    inputs_[input].fed_output = output;
    if (on_device_ != nullptr && inputs_[input].argument)
      on_device_->feed_back(output, *inputs_[input].argument);
  }
  ready_ = false;
}

void Call::State::read_in_place(std::size_t input, const std::byte* memory) {
  const std::span<std::byte> own = writable_input(input, /*keeps_values=*/false);
  if (!inputs_[input].argument) return;
  // The pointer owns nothing.
  const std::shared_ptr<const std::byte> values(std::shared_ptr<void>(),
                                                memory == nullptr ? own.data() : memory);
  instance_->use_weight(*inputs_[input].argument, {signature().inputs[input].type, values});
}

void Call::State::require_passed_checks() const { function_.checks.require_passed(check_results_); }

void Call::State::leave_on_device(std::size_t output) {
  require_idle();
  if (on_device_ == nullptr) return;
  on_device_->leave_on_device(output);
  is_left_on_device_[output] = true;
  ready_ = false;
}

void Call::State::mark_unchanged(std::size_t input) {
  require_idle();
  if (on_device_ != nullptr && inputs_[input].argument)
    on_device_->mark_unchanged(*inputs_[input].argument);
}

void Call::State::submit() {
  if (!ready_ || !weights_.is_current()) get_ready();
  // This sends `run` through the checks, both while the run is under way and if it fails.
  ready_ = false;
  on_device_ == nullptr ? instance_->run() : on_device_->submit();
  is_submitted_ = true;
}

void Call::State::wait() {
  if (!std::exchange(is_submitted_, false)) return;
  if (on_device_ != nullptr) {
    on_device_->wait();
    for (Input& input : inputs_) {
      if (!input.argument && input.fed_output)
        input.awaited_output =
            is_left_on_device_[*input.fed_output] ? input.fed_output : std::nullopt;
    }
  }
  if (!check_results_.empty()) require_passed_checks();
  copy_back();
  ready_ = true;
}

void Call::State::run_on_device() {
  submit();
  wait();
}

void Call::State::get_ready() {
  require_idle();
  if (!weights_.is_current()) take_up_weights();
  for (const std::size_t input : free_inputs_) {
    const Input& state = inputs_[input];
    if (state.memory.empty()) continue;
    if (on_device_ != nullptr && state.argument && on_device_->is_lost(*state.argument)) {
      fail(ErrorCode::failed_precondition,
           "{} was only on the device when a run failed; set it again",
           signature().inputs.describe(input));
    }
    if (state.is_set) continue;
    fail(ErrorCode::failed_precondition,
         "{} was never set; give it a value, or bind it as a weight",
         signature().inputs.describe(input));
  }
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    // A function for other shapes may have bound it.
    if (const engine::Value* weight = inputs_[i].weight)
      require_exact_weight(signature().inputs, i, *weight);
  }
  feedback_.clear();
  for (const auto& [input, state] : std::views::enumerate(inputs_)) {
    if (!state.fed_output) continue;
    if (state.weight != nullptr) require_free(input);
    if (!is_left_on_device_[*state.fed_output])
      feedback_.push_back({state.memory, outputs_[*state.fed_output].data()});
  }
  ready_ = true;
}

}  // namespace pjrun
