#include "pjrun/call.h"

#include "runtime/arguments.h"
#include "runtime/call_state.h"
#include "runtime/feedback.h"
#include "support/fail.h"

namespace pjrun {
namespace {

std::size_t index_of(const Leaves& leaves, const Selector& which,
                     std::optional<ElementType> element) {
  const std::size_t index = leaves.index_of(which);
  if (element && *element != leaves[index].type.element()) {
    reject("{} is {}, and was asked for as {}", leaves.describe(index),
           to_string(leaves[index].type), to_string(*element));
  }
  return index;
}

}  // namespace

Call::Call(std::unique_ptr<State> state) : state_(std::move(state)) {}
Call::Call(Call&&) noexcept = default;
Call& Call::operator=(Call&&) noexcept = default;
Call::~Call() = default;

const Signature& Call::signature() const noexcept { return state_->signature(); }

void Call::set_input(const Selector& input, const ArrayView& values) {
  const Leaves& inputs = state_->signature().inputs;
  const std::size_t index = inputs.index_of(input);
  require_fit(inputs, index, values);
  const std::span<std::byte> memory = state_->writable_input(index, /*keeps_values=*/false);
  // The values may be this very input's span.
  if (!memory.empty()) std::memmove(memory.data(), values.bytes().data(), memory.size());
}

void Call::set_inputs(std::vector<NamedArray> arrays) {
  const Leaves& inputs = state_->signature().inputs;
  std::vector<std::pair<std::size_t, Array>> checked;
  for (NamedArray& named : arrays) {
    const std::size_t index = index_of_named(inputs, named.name);
    checked.emplace_back(index, with_type_resolved(std::move(named), inputs[index].type.element()));
    require_fit(inputs, index, checked.back().second);
    state_->require_free(index);
  }
  for (const auto& [index, values] : checked) set_input(index, values);
}

std::span<std::byte> Call::input_bytes(const Selector& which, std::optional<ElementType> element) {
  return state_->writable_input(index_of(state_->signature().inputs, which, element),
                                /*keeps_values=*/true);
}

std::span<const std::byte> Call::output_bytes(const Selector& which,
                                              std::optional<ElementType> element) const {
  return state_->output(index_of(state_->signature().outputs, which, element));
}

Array Call::copy_output(const Selector& which) const {
  return state_->copy_output(state_->signature().outputs.index_of(which));
}

void Call::feed_back(const Feedback& feedback) {
  const FedLeaves leaves = leaves_to_feed_back(state_->signature(), feedback);
  state_->feed_back(leaves.outputs, leaves.inputs);
}

void Call::leave_on_device(const Selector& output) {
  state_->leave_on_device(state_->signature().outputs.index_of(output));
}

void Call::mark_unchanged(const Selector& input) {
  state_->mark_unchanged(state_->signature().inputs.index_of(input));
}

void Call::run() { state_->run(); }
void Call::submit() { state_->submit(); }
void Call::wait() { state_->wait(); }

void Call::cancel() {
  if (!state_->instance().cancel())
    fail(ErrorCode::failed_precondition, "the function was not loaded as cancellable");
}

std::optional<Error> Call::try_run() noexcept {
  try {
    state_->run();
    return std::nullopt;
  } catch (const std::exception&) {
    return current_error();
  }
}

}  // namespace pjrun
