#include "engine/device_engine.h"

#include <algorithm>
#include <mutex>

#include "base/fail.h"
#include "base/text.h"
#include "engine/sharding.h"

namespace pjrun::engine {
namespace {

enum ModuleField { output_sharding = 12, parameter_shardings = 14 };
constexpr std::uint32_t tuple_members = 5;

std::size_t total_bytes(std::span<const ArrayType> types) {
  std::size_t total = 0;
  for (const ArrayType& type : types) total += type.byte_size();
  return total;
}

void wait_for_all(std::span<const pjrt::Event> events) {
  for (const pjrt::Event& event : events) event.await();
}

class DeviceExecutable final : public Executable {
 public:
  DeviceExecutable(pjrt::Executable code, std::span<const int> device_ids, Interface interface)
      : code_(std::move(code)), types_(std::move(interface)), ordinals_(code_.device_ordinals()) {
    code_.require_output_count(types_.results.size());
    if (ordinals_.empty())
      fail(ErrorCode::failed_precondition, "none of the program's {} belongs to this process",
           count_of(device_ids.size(), "device"));
    const std::string optimized = device_ids.size() == 1 ? "" : code_.optimized_program();
    const Proto module = Proto(optimized).message(1);
    const Proto results = module.message(output_sharding);
    arguments_ = placements(types_.arguments, module.messages(parameter_shardings), device_ids);
    results_ = placements(
        types_.results,
        results.has(tuple_members) ? results.messages(tuple_members) : std::vector{results},
        device_ids);
  }

  ExecutableInfo describe() const override { return code_.describe(); }
  Placement placement(std::size_t argument) const override { return arguments_.at(argument); }

  std::unique_ptr<Instance> instantiate(CallMemory memory) const override {
    return std::make_unique<StagedInstance>(*this, std::move(memory));
  }

  std::vector<SharedValue> launch(std::span<const SharedValue> arguments) const override {
    return with_sizes([&] {
      std::vector<SharedValue> placed;
      for (const SharedValue& argument : arguments)
        placed.push_back(moved_to(argument, arguments_[placed.size()]));
      return start(placed).results;
    });
  }

 private:
  struct Started {
    std::vector<SharedValue> results;
    std::vector<pjrt::Event> done;
  };

  /// Copies a call's arguments in and its results out.
  class StagedInstance final : public Instance {
   public:
    StagedInstance(const DeviceExecutable& code, CallMemory memory)
        : code_(code),
          memory_(std::move(memory)),
          pinned_(code.code_.client(), memory_.whole),
          weights_(memory_.arguments.size()),
          placed_(weights_.size()) {}

    void use_weight(std::size_t argument, const Value& weight) noexcept override {
      weights_[argument] = &weight;
      placed_[argument] = nullptr;
    }

    void run() override {
      code_.with_sizes([&] {
        for (std::size_t i = 0; i < placed_.size(); ++i) {
          if (weights_[i] == nullptr) {
            placed_[i] = Value::upload(code_.types_.arguments[i], memory_.arguments[i],
                                       code_.arguments_[i], /*stays=*/true);
          } else if (!placed_[i]) {
            placed_[i] = moved_to(std::make_shared<const Value>(*weights_[i]), code_.arguments_[i]);
          }
        }
        const Started started = code_.start(placed_);
        for (std::size_t i = 0; i < started.results.size(); ++i)
          started.results[i]->download(memory_.results[i]);
        wait_for_all(started.done);
      });
    }

   private:
    const DeviceExecutable& code_;
    CallMemory memory_;
    pjrt::PinnedMemory pinned_;
    std::vector<const Value*> weights_;
    std::vector<SharedValue> placed_;
  };

  std::vector<Placement> placements(std::span<const ArrayType> types, std::vector<Proto> shardings,
                                    std::span<const int> device_ids) const {
    if (device_ids.size() == 1) shardings.assign(types.size(), Proto(""));
    if (shardings.size() != types.size() && !types.empty())
      fail(ErrorCode::unimplemented, "the plugin does not tell how it sharded the arrays");
    std::vector<Placement> all;
    for (const ArrayType& type : types) {
      const Tiling tiling = tiling_of(shardings[all.size()], type.shape(), device_ids.size());
      Placement& placement =
          all.emplace_back(Placement{code_.client(), ordinals_, {}, tiling.shard_shape});
      for (const int ordinal : ordinals_) {
        placement.offsets.push_back(
            tiling.offsets.at(std::ranges::find(device_ids, code_.client()->devices()[ordinal].id) -
                              device_ids.begin()));
      }
    }
    return all;
  }

  Started start(std::span<const SharedValue> arguments) const {
    pjrt::Launch launch(code_, arguments.size(), ordinals_.size());
    launch.forbid_donation();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      for (std::size_t device = 0; device < ordinals_.size(); ++device)
        launch.set_argument(i, *arguments[i]->shards[device], device);
    }
    // A CPU device waits in a collective on one of few threads, so two runs at once can deadlock.
    static std::mutex one_run_on_cpus;
    std::unique_lock turn(one_run_on_cpus, std::defer_lock);
    if (code_.client()->platform() == "cpu") turn.lock();
    launch.start();
    Started started = {.done = launch.take_events()};
    if (turn) wait_for_all(started.done);
    for (std::size_t i = 0; i < results_.size(); ++i) {
      Value result = {.type = types_.results[i], .placement = results_[i]};
      for (std::size_t device = 0; device < ordinals_.size(); ++device) {
        result.shards.push_back(
            std::make_shared<const pjrt::Buffer>(std::move(launch.outputs(device)[i])));
      }
      started.results.push_back(std::make_shared<const Value>(std::move(result)));
    }
    return started;
  }

  template <class Work>
  std::invoke_result_t<Work> with_sizes(const Work& work) const {
    try {
      return work();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::resource_exhausted) throw;
      const MemoryUsage usage = code_.client()->memory_usage(ordinals_[0]);
      const auto known = [](std::optional<std::int64_t> bytes) {
        return bytes ? format_bytes(*bytes) : "an unknown amount";
      };
      fail(error.code(),
           "{}. The call needs {} for arguments, {} for results and {} of scratch on each device; "
           "{} has {} in use, of {}",
           error.what(), format_bytes(total_bytes(types_.arguments)),
           format_bytes(total_bytes(types_.results)), known(describe().scratch_bytes),
           code_.client()->devices()[ordinals_[0]].name(), known(usage.in_use), known(usage.limit));
    }
  }

  pjrt::Executable code_;
  Interface types_;
  std::vector<int> ordinals_;
  std::vector<Placement> arguments_;
  std::vector<Placement> results_;
};

}  // namespace

std::unique_ptr<Executable> make_device_executable(pjrt::Executable code,
                                                   std::span<const int> device_ids,
                                                   Interface interface) {
  return std::make_unique<DeviceExecutable>(std::move(code), device_ids, std::move(interface));
}

}  // namespace pjrun::engine
