#include "engines/device/device_call.h"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "support/fail.h"

namespace pjrun::engine {

DeviceCall::DeviceCall(const DeviceExecutable& executable, CallMemory memory)
    : executable_(executable),
      memory_(std::move(memory)),
      pinned_(executable.code().client(), memory_.whole),
      arguments_(memory_.arguments.size()),
      is_read_(memory_.results.size(), true),
      is_result_on_host_(memory_.results.size(), true) {}

void DeviceCall::use_weight(std::size_t argument, const Value& weight) noexcept {
  Argument& state = arguments_[argument];
  if (state.weight == &weight) return;
  needs_new_runner_ |= state.weight == nullptr;
  has_new_weights_ = true;
  state.weight = &weight;
  state.placed_weight = nullptr;
}

void DeviceCall::feed_back(std::size_t result, std::size_t argument) {
  needs_new_runner_ |= std::exchange(arguments_[argument].fed_result, result) != result;
}

void DeviceCall::leave_on_device(std::size_t result) {
  needs_new_runner_ |= is_read_[result];
  is_read_[result] = false;
}

void DeviceCall::mark_unchanged(std::size_t argument) {
  Argument& state = arguments_[argument];
  if (state.is_marked_unchanged) return;
  // What was written before the mark still counts.
  state.is_newer_on_host = has_changed(argument);
  state.is_marked_unchanged = needs_new_runner_ = true;
}

bool DeviceCall::is_fed_back(std::size_t argument) const {
  return runner_ && plan_.arguments[argument].source == Source::result;
}

bool DeviceCall::is_copied_back(std::size_t argument) const {
  return is_fed_back(argument) && plan_.is_read[plan_.arguments[argument].result];
}

bool DeviceCall::has_changed(std::size_t argument) const {
  const Argument& state = arguments_[argument];
  if (state.is_newer_on_host) return true;
  // It was made equal to its result, so a difference is the caller's writing.
  const std::size_t size = executable_.code().parameter_types()[argument].byte_size();
  return !state.is_marked_unchanged && is_copied_back(argument) && size != 0 &&
         std::memcmp(memory_.arguments[argument], memory_.results[plan_.arguments[argument].result],
                     size) != 0;
}

void DeviceCall::settle(std::size_t argument) {
  Argument& state = arguments_[argument];
  if (!state.is_newer_on_host && is_fed_back(argument) && !is_copied_back(argument)) {
    const std::size_t result = plan_.arguments[argument].result;
    fetch(result);
    copy_bytes(memory_.arguments[argument], memory_.results[result],
               executable_.code().parameter_types()[argument].byte_size());
  }
  state.is_newer_on_host = true;
}

void DeviceCall::open_argument(std::size_t argument, bool keeps_values) {
  Argument& state = arguments_[argument];
  state.is_lost = false;
  // The next run looks for changes by itself, so a caller that only reads costs no upload.
  if (is_copied_back(argument) && !state.is_marked_unchanged) return;
  if (keeps_values) settle(argument);
  state.is_newer_on_host = true;
}

void DeviceCall::fetch(std::size_t result) {
  if (is_read_[result] || is_result_on_host_[result] ||
      executable_.code().output_types()[result].byte_size() == 0)
    return;
  if (!runner_)
    fail(ErrorCode::failed_precondition, "the result was left on the device, and a run failed");
  const auto& outputs = code_.layout.outputs;
  const auto output = std::ranges::find_if(outputs,
                                           [&](const Block& block) {
                                             return std::ranges::contains(block.members, result);
                                           }) -
                      outputs.begin();
  runner_->download(output);
  finish_output(output);
}

void DeviceCall::finish_output(std::size_t output) {
  blocks_->unpack(output);
  for (const std::size_t result : code_.layout.outputs[output].members)
    is_result_on_host_[result] = true;
}

CallPlan DeviceCall::wanted_plan() const {
  CallPlan plan = {.is_read = is_read_};
  for (const Argument& argument : arguments_) {
    using enum Source;
    plan.arguments.push_back({argument.weight != nullptr     ? weight
                              : argument.fed_result          ? result
                              : argument.is_marked_unchanged ? host_when_changed
                                                             : host,
                              argument.fed_result.value_or(0)});
  }
  return plan;
}

void DeviceCall::start_runner() {
  for (std::size_t i = 0; i < arguments_.size(); ++i) settle(i);
  runner_.reset();
  if (CallPlan plan = wanted_plan(); !blocks_ || plan != plan_) {
    blocks_.reset();
    code_ = executable_.code_for(plan, may_compile_);
    plan_ = std::move(plan);
    blocks_.emplace(code_.layout, memory_, executable_.code());
    uploads_.resize(code_.layout.parameters.size());
  }
  place_weights();
  runner_ = make_pjrt_runner(code_, blocks_->memory());
  needs_new_runner_ = false;
}

void DeviceCall::place_weights() {
  for (const auto& [i, parameter] : std::views::enumerate(code_.layout.parameters)) {
    if (parameter.source != Source::weight) continue;
    Argument& state = arguments_[parameter.members[0]];
    if (!state.placed_weight) {
      state.placed_weight =
          moved_to(std::make_shared<const Value>(*state.weight), code_.code->placement(i));
    }
    blocks_->memory().weights[i] = state.placed_weight;
  }
  has_new_weights_ = false;
}

/// A failed run may have used up what was donated to it, so the next starts afresh from the host.
template <class Work>
void DeviceCall::or_give_up(const Work& work) {
  try {
    work();
  } catch (const std::exception&) {
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      Argument& state = arguments_[i];
      state.is_lost |= !state.is_newer_on_host && is_fed_back(i) && !is_copied_back(i);
      state.is_newer_on_host = true;
    }
    runner_.reset();
    needs_new_runner_ = true;
    executable_.code().fail_with(current_error());
  }
}

void DeviceCall::submit() {
  or_give_up([&] {
    if (needs_new_runner_) start_runner();
    if (has_new_weights_) place_weights();
    for (const auto& [i, parameter] : std::views::enumerate(code_.layout.parameters)) {
      uploads_[i] = parameter.source == Source::host ||
                    (parameter.source != Source::weight &&
                     std::ranges::any_of(parameter.members,
                                         [&](std::size_t member) { return has_changed(member); }));
      if (!uploads_[i]) continue;
      for (const std::size_t member : parameter.members) settle(member);
      blocks_->pack(i);
    }
    std::ranges::fill(is_result_on_host_, false);
    runner_->submit(uploads_);
  });
}

void DeviceCall::wait() {
  or_give_up([&] { runner_->wait(); });
  for (Argument& argument : arguments_) argument.is_newer_on_host = false;
  for (const auto& [i, output] : std::views::enumerate(code_.layout.outputs)) {
    if (output.is_read) finish_output(i);
  }
}

}  // namespace pjrun::engine
