#include "engines/device/device_engine.h"

#include <algorithm>
#include <ranges>

#include "engines/device/device_call.h"

namespace pjrun::engine {
namespace {

constexpr std::size_t max_kept_layouts = 8;

std::shared_ptr<const DeviceCode> as_loaded(pjrt::Executable code, std::span<const int> device_ids,
                                            const Program& program) {
  Interface types(program);
  DeviceCode::Arrays arguments = {std::move(types.arguments)};
  DeviceCode::Arrays results = {std::move(types.results)};
  if (code.client()->platform() != "cpu") {
    arguments.memory_kinds = program.argument_memory_kinds();
    results.memory_kinds = program.result_memory_kinds();
  }
  return std::make_shared<const DeviceCode>(std::move(code), device_ids, std::move(arguments),
                                            std::move(results));
}

template <class Blocks>
DeviceCode::Arrays arrays_of(const Blocks& blocks) {
  return {blocks | std::views::transform(&Block::type) | std::ranges::to<std::vector>()};
}

bool packs_or_donates(const CallLayout& layout) {
  return std::ranges::any_of(layout.outputs, &Block::is_packed) ||
         std::ranges::any_of(layout.parameters, [](const CallLayout::Parameter& parameter) {
           return parameter.is_packed() || parameter.source == Source::result;
         });
}

}  // namespace

DeviceExecutable::DeviceExecutable(pjrt::Executable code, std::span<const int> device_ids,
                                   const Program& program, LayoutCompiler compiler)
    : code_(as_loaded(std::move(code), device_ids, program)),
      device_ids_(device_ids.begin(), device_ids.end()),
      compiler_(std::move(compiler)) {}

std::unique_ptr<Instance> DeviceExecutable::instantiate(CallMemory memory) const {
  return std::make_unique<DeviceCall>(*this, std::move(memory));
}

std::vector<SharedValue> DeviceExecutable::launch(std::span<const SharedValue> arguments) const {
  try {
    std::vector<SharedValue> placed;
    for (const SharedValue& argument : arguments)
      placed.push_back(moved_to(argument, placement(placed.size())));
    return code_->start(placed).outputs;
  } catch (const Error& error) {
    code_->fail_with(error);
  }
}

LaidOutCode DeviceExecutable::code_for(const CallPlan& plan, bool may_compile) const {
  CallLayout layout = packed_layout(plan, code_->parameter_types(), code_->output_types());
  if (!may_compile || !compiler_ || layout.outputs.empty() || !packs_or_donates(layout))
    return {plain_layout(plan, code_->parameter_types(), code_->output_types()), code_};

  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find(compiled_, layout, &LaidOutCode::layout);
  if (known != compiled_.end()) {
    compiled_.splice(compiled_.begin(), compiled_, known);
    return *known;
  }
  auto code = std::make_shared<const DeviceCode>(
      compiler_(layout), device_ids_, arrays_of(layout.parameters), arrays_of(layout.outputs));
  if (compiled_.size() == max_kept_layouts) compiled_.pop_back();
  return compiled_.emplace_front(LaidOutCode{std::move(layout), std::move(code)});
}

}  // namespace pjrun::engine
