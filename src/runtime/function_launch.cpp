#include <algorithm>
#include <ranges>

#include "runtime/arguments.h"
#include "runtime/function_state.h"
#include "stablehlo/shapes/solve.h"
#include "support/fail.h"

// A function's calls on arrays that stay on the device.

namespace pjrun {

engine::Placement Function::State::placement(std::size_t input, const Shape& shape) const {
  const auto argument = std::ranges::lower_bound(used_inputs, input);
  if (argument == used_inputs.end() || *argument != input) return {};
  if (code.executable) return code.executable->placement(argument - used_inputs.begin());
  // How it is sharded depends on the shapes, so it waits on the host.
  if (device.platform() == "cpu" || info.device_count > 1) return {};
  return engine::Placement::whole(device.provider->client(), device.ordinal, shape);
}

DeviceArray Function::upload(const Selector& input, const ArrayView& values) const {
  const std::size_t index = inputs().index_of(input);
  const ArrayType type = type_as_argument(inputs(), index, values);
  const engine::Placement placement = state_->placement(index, type.shape());
  return DeviceArray(placement.client
                         ? engine::Value::upload(type, values.bytes().data(), placement)
                         : engine::Value::on_host({type, values}));
}

std::vector<ShardInfo> Function::shards_of(const Selector& input) const {
  state_->require_fixed_shapes();
  const std::size_t index = inputs().index_of(input);
  const ArrayType& type = inputs()[index].type;
  return state_->placement(index, type.shape()).shards(type.shape());
}

DeviceArray Function::upload_shards(const Selector& input, std::span<const Array> shards) const {
  const std::size_t index = inputs().index_of(input);
  const std::vector<ShardInfo> wanted = shards_of(index);
  if (shards.size() != wanted.size())
    reject("{} has {} shards in this process, and was given {}", inputs().describe(index),
           wanted.size(), shards.size());
  engine::Value value = {.type = inputs()[index].type,
                         .placement = state_->placement(index, inputs()[index].type.shape())};
  if (!value.placement.client) return upload(index, shards[0]);
  for (const Array& shard : shards) {
    if (shard.type() != value.shard_type()) {
      reject("each shard of {} must be {}, and one is {}", inputs().describe(index),
             to_string(value.shard_type()), to_string(shard.type()));
    }
    const int ordinal = value.placement.ordinals[value.shards.size()];
    value.shards.push_back(std::make_shared<const pjrt::Buffer>(
        pjrt::Buffer::upload(value.placement.client, ordinal, shard.type(), shard.bytes().data(),
                             nullptr, value.placement.memory_kind)));
  }
  return DeviceArray(std::make_shared<const engine::Value>(std::move(value)));
}

void Function::bind(const Selector& input, const DeviceArray& values) {
  const std::size_t index = inputs().index_of(input);
  require_type(inputs(), index, values.type());
  WeightSet change(index + 1);
  change[index] = values.value();
  state_->bind(std::move(change));
}

std::vector<DeviceArray> Function::launch(const std::vector<DeviceArray>& arguments) const {
  WeightSet values = WeightStore::Reader(*state_->weights).newest();
  const std::vector<std::size_t> free_inputs = free_inputs_of(values);
  require_count(inputs(), free_inputs, arguments.size());
  for (const auto& [input, argument] : std::views::zip(free_inputs, arguments))
    values[input] = argument.value();

  std::vector<Shape> shapes;
  for (std::size_t i = 0; i < values.size(); ++i) {
    require_type(inputs(), i, values[i]->type);
    if (state_->specializer) shapes.push_back(values[i]->type.shape());
  }
  const std::shared_ptr<const State> fixed =
      state_->specializer ? state_->specializer->for_shapes(shapes) : state_;
  std::vector<engine::SharedValue> used;
  for (const std::size_t input : fixed->used_inputs) used.push_back(values[input]);
  std::vector<DeviceArray> results;
  std::vector<Array> of_checks;
  for (engine::SharedValue& result : fixed->code.executable->launch(used)) {
    if (results.size() < outputs().size()) {
      results.emplace_back(std::move(result));
    } else {
      of_checks.push_back(result->to_array());
    }
  }
  if (!of_checks.empty())
    fixed->checks.require_passed(std::vector<ArrayView>(of_checks.begin(), of_checks.end()));
  return results;
}

std::future<std::vector<Array>> Function::call_async(std::vector<Array> arguments) const {
  return std::async(std::launch::async, [function = *this, arguments = std::move(arguments)] {
    return function.call(std::vector<ArrayView>(arguments.begin(), arguments.end()));
  });
}

}  // namespace pjrun
