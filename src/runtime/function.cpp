#include "pjrun/function.h"

#include <algorithm>
#include <ranges>

#include "runtime/arguments.h"
#include "runtime/function_state.h"
#include "stablehlo/shapes/solve.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun {
namespace {

/// The shape of every input, from the weights and the arguments.
std::vector<Shape> input_shapes(const Function::State& function,
                                std::span<const ArrayView> arguments) {
  const Leaves& inputs = function.info.signature.inputs;
  WeightStore::Reader reader(*function.weights);
  const WeightSet& weights = reader.newest();
  std::vector<Shape> shapes(inputs.size());
  for (auto&& [shape, weight] : std::views::zip(shapes, weights)) {
    if (weight) shape = weight->type.shape();
  }
  const std::vector<std::size_t> free_inputs = free_inputs_of(weights);
  require_count(inputs, free_inputs, arguments.size());
  for (const auto& [input, argument] : std::views::zip(free_inputs, arguments))
    shapes[input] = type_as_argument(inputs, input, argument).shape();
  return shapes;
}

/// Lends one of the function's spare calls.
class BorrowedCall {
 public:
  explicit BorrowedCall(Function::State& function) : function_(function) {
    if (const std::scoped_lock lock(function.spare_calls_mutex); !function.spare_calls.empty()) {
      call_ = std::move(function.spare_calls.back());
      function.spare_calls.pop_back();
    }
    if (!call_) call_ = std::make_unique<Call::State>(function, nullptr);
  }

  Call::State* operator->() const noexcept { return call_.get(); }

  void give_back() {
    const std::scoped_lock lock(function_.spare_calls_mutex);
    function_.spare_calls.push_back(std::move(call_));
  }

 private:
  Function::State& function_;
  std::unique_ptr<Call::State> call_;
};

}  // namespace

void Function::State::require_fixed_shapes() const {
  if (!specializer) return;
  fail(ErrorCode::failed_precondition,
       "the function has symbolic shapes; fix them first, by giving specialize a value for: {}",
       list_of(info.variables));
}

WeightSet Function::State::moved_into_place(WeightSet values) const {
  for (auto&& [input, value] : std::views::enumerate(values)) {
    if (value) value = engine::moved_to(value, placement(input, value->type.shape()));
  }
  return values;
}

void Function::State::bind(WeightSet changes) {
  for (std::size_t input = 0; input < changes.size(); ++input) {
    if (!changes[input] || !weights->is_folded[input]) continue;
    fail(ErrorCode::failed_precondition,
         "{} was folded at the load, so it cannot change; load the model again, or bind it from "
         "the start",
         info.signature.inputs.describe(input));
  }
  weights->bind(moved_into_place(std::move(changes)));
  // They would keep the old weights alive.
  const std::scoped_lock lock(spare_calls_mutex);
  spare_calls.clear();
}

const ProgramInfo& Function::program() const noexcept { return state_->info; }
Engine Function::engine() const noexcept { return state_->code.engine; }
const std::string& Function::engine_reason() const noexcept { return state_->code.engine_reason; }
const std::string& Function::device() const noexcept { return state_->device_name; }
ExecutableInfo Function::executable() const {
  ExecutableInfo info =
      state_->specializer ? ExecutableInfo() : state_->code.executable->describe();
  if (engine() != Engine::direct) {
    const std::string cause =
        state_->specializer ? "a call compiles for each new shape" : "the PJRT engine runs it";
    info.hazards = {cause, cause, cause};
  }
  return info;
}

void Function::bind(const Selector& input, Array values) {
  const std::size_t index = inputs().index_of(input);
  type_as_argument(inputs(), index, values);
  bind(index, DeviceArray(engine::Value::on_host(std::move(values))));
}

void Function::bind(const Selector& input, const ArrayView& values) {
  const std::size_t index = inputs().index_of(input);
  bind(index, Array(type_as_argument(inputs(), index, values), values));
}

void Function::bind(std::vector<NamedArray> weights) {
  state_->bind_by_name(as_stored(std::move(weights)));
}

Function Function::specialize(const Dimensions& values) const {
  const std::vector<Shape> shapes = shapes_for(inputs(), values);
  return state_->specializer ? Function(state_->specializer->for_shapes(shapes)) : *this;
}

Call Function::prepare() const {
  state_->require_fixed_shapes();
  return Call(std::make_unique<Call::State>(*state_, state_));
}

std::vector<Array> Function::call(std::span<const ArrayView> arguments) const {
  if (state_->specializer)
    return Function(state_->specializer->for_shapes(input_shapes(*state_, arguments)))
        .call(arguments);
  BorrowedCall call(*state_);
  const std::vector<std::size_t> free_inputs = call->free_inputs();
  require_count(inputs(), free_inputs, arguments.size());
  for (const auto& [input, argument] : std::views::zip(free_inputs, arguments)) {
    require_fit(inputs(), input, argument);
    const std::span<std::byte> memory = call->writable_input(input, /*keeps_values=*/false);
    copy_bytes(memory.data(), argument.bytes().data(), memory.size());
  }
  call->run();
  std::vector<Array> results;
  results.reserve(outputs().size());
  for (std::size_t i = 0; i < outputs().size(); ++i) results.push_back(call->copy_output(i));
  call.give_back();
  return results;
}

}  // namespace pjrun
