#include "engines/device/device_code.h"

#include <algorithm>
#include <mutex>

#include "engines/device/sharding.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun::engine {
namespace {

enum ModuleField { output_sharding = 12, parameter_shardings = 14 };
constexpr std::uint32_t tuple_members = 5;

std::size_t total_bytes(std::span<const ArrayType> types) {
  std::size_t total = 0;
  for (const ArrayType& type : types) total += type.byte_size();
  return total;
}

}  // namespace

DeviceCode::DeviceCode(pjrt::Executable code, std::span<const int> device_ids, Arrays parameters,
                       Arrays outputs)
    : code_(std::move(code)), ordinals_(code_.device_ordinals()) {
  code_.require_output_count(outputs.types.size());
  if (ordinals_.empty())
    fail(ErrorCode::failed_precondition, "none of the program's {} belongs to this process",
         count_of(device_ids.size(), "device"));
  const std::string optimized = device_ids.size() == 1 ? "" : code_.optimized_program();
  const Proto module = Proto(optimized).message(1);
  const Proto results = module.message(output_sharding);
  parameters_ = placements(parameters, module.messages(parameter_shardings), device_ids);
  outputs_ = placements(
      outputs, results.has(tuple_members) ? results.messages(tuple_members) : std::vector{results},
      device_ids);
  parameter_types_ = std::move(parameters.types);
  output_types_ = std::move(outputs.types);
}

std::vector<Placement> DeviceCode::placements(const Arrays& arrays, std::vector<Proto> shardings,
                                              std::span<const int> device_ids) const {
  if (device_ids.size() == 1) shardings.assign(arrays.types.size(), Proto(""));
  if (shardings.size() != arrays.types.size() && !arrays.types.empty())
    fail(ErrorCode::unimplemented, "the plugin does not tell how it sharded the arrays");
  std::vector<Placement> all;
  for (std::size_t i = 0; i < arrays.types.size(); ++i) {
    const Tiling tiling = tiling_of(shardings[i], arrays.types[i].shape(), device_ids.size());
    Placement& placement = all.emplace_back(Placement{client(), ordinals_, {}, tiling.shard_shape});
    if (!arrays.memory_kinds.empty()) placement.memory_kind = arrays.memory_kinds.at(i);
    for (const int ordinal : ordinals_) {
      placement.offsets.push_back(tiling.offsets.at(
          std::ranges::find(device_ids, client()->devices()[ordinal].id) - device_ids.begin()));
    }
  }
  return all;
}

DeviceCode::Started DeviceCode::start(std::span<const SharedValue> parameters,
                                      const std::vector<bool>& donated) const {
  pjrt::Launch launch(code_, parameters.size(), ordinals_.size());
  std::vector<std::int64_t> kept;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (donated.empty() || !donated[i]) kept.push_back(static_cast<std::int64_t>(i));
    for (std::size_t device = 0; device < ordinals_.size(); ++device)
      launch.set_argument(i, *parameters[i]->shards[device], device);
  }
  launch.forbid_donation(std::move(kept));
  // A CPU device waits in a collective on one of few threads, so two runs at once can deadlock.
  static std::mutex one_run_on_cpus;
  std::unique_lock turn(one_run_on_cpus, std::defer_lock);
  if (client()->platform() == "cpu") turn.lock();
  launch.start();
  Started started = {.done = launch.take_events()};
  if (turn) std::ranges::for_each(started.done, &pjrt::Event::await);
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    Value output = {.type = output_types_[i], .placement = outputs_[i]};
    for (std::size_t device = 0; device < ordinals_.size(); ++device) {
      output.shards.push_back(
          std::make_shared<const pjrt::Buffer>(std::move(launch.outputs(device)[i])));
    }
    started.outputs.push_back(std::make_shared<const Value>(std::move(output)));
  }
  return started;
}

void DeviceCode::fail_with(const Error& error) const {
  if (error.code() != ErrorCode::resource_exhausted) throw Error(error);
  const MemoryUsage usage = client()->memory_usage(ordinal());
  const auto known = [](std::optional<std::int64_t> bytes) {
    return bytes ? format_bytes(*bytes) : "an unknown amount";
  };
  fail(error.code(),
       "{}. The call needs {} for arguments, {} for results and {} of scratch on each device; "
       "{} has {} in use, of {}",
       error.what(), format_bytes(total_bytes(parameter_types_)),
       format_bytes(total_bytes(output_types_)), known(code_.describe().scratch_bytes),
       client()->devices()[ordinal()].name(), known(usage.in_use), known(usage.limit));
}

}  // namespace pjrun::engine
