#include "runtime/loader.h"

#include <algorithm>

#include "array/element_traits.h"
#include "base/fail.h"
#include "base/host.h"
#include "base/text.h"
#include "engine/direct/direct_engine.h"
#include "engine/direct/planner.h"
#include "engine/pjrt_engine.h"
#include "kernels/registry.h"
#include "pjrt/compile_options.h"
#include "runtime/compile_tasks.h"

namespace pjrun {
namespace {

// Code for one thread cannot win where so much must be read, and trying would cost a compile.
constexpr std::size_t max_automatic_direct_model_bytes = std::size_t{64} << 20;

class Loader {
 public:
  explicit Loader(const LoadRequest& request)
      : request_(request),
        provider_(*request.device.provider),
        interface_(request.program),
        recipe_(provider_.recipe().encode()),
        worker_{request.runtime.worker, request.runtime.compile_timeout,
                request.runtime.on_compile_progress} {}

  LoadedCode load() {
    kernels::require_handlers(custom_calls(), provider_.platform());
    const Engine wanted = request_.options.engine;
    if (wanted == Engine::pjrt) return {load_pjrt(), Engine::pjrt, "it was asked for"};

    std::string reason = direct_obstacle();
    if (reason.empty()) {
      const Message outcome = direct_outcome();
      const std::string_view plan = outcome.at(0).view();
      reason = outcome.at(1).view();
      if (!plan.empty()) {
        const direct::ExpectedTimes times = direct::expected_times(plan, thread_count());
        const bool faster = times.direct <= times.pjrt;
        reason = fmt::format(
            "it should be faster: an estimated {:.3g} us on one thread, against {:.3g} us through "
            "the plugin",
            times.direct / 1e3, times.pjrt / 1e3);
        if (wanted == Engine::direct)
          return {direct::load_plan(plan, interface_), Engine::direct, "it was asked for"};
        if (!faster) return {load_pjrt(), Engine::pjrt, reason};
        try {
          return {direct::load_plan(plan, interface_), Engine::direct, reason};
        } catch (const Error& error) {
          reason = error.what();
        }
      }
    }
    reason = "the direct engine cannot run it: " + reason;
    if (wanted == Engine::direct) throw Error(ErrorCode::unimplemented, reason);
    return {load_pjrt(), Engine::pjrt, reason};
  }

 private:
  bool on_cpu() const { return provider_.platform() == "cpu"; }

  const std::vector<std::string>& custom_calls() const {
    return request_.program.info().custom_calls;
  }

  int thread_count() const {
    const auto named = parse_number<int>(environment_variable("PJRT_NPROC").value_or(""));
    return std::max(named.value_or(request_.runtime.cpu.thread_count.value_or(available_cores())),
                    1);
  }

  /// What rules the direct engine out before any compile.
  std::string direct_obstacle() const {
    if (!on_cpu()) return "it runs only on the CPU";
    const auto needs_handler = [](const std::string& target) { return !is_xla_target(target); };
    if (request_.program.info().format == ProgramFormat::stablehlo_text &&
        std::ranges::any_of(custom_calls(), needs_handler)) {
      return "it takes custom calls only in bytecode and jax.export files";
    }
    for (const auto* types : {&interface_.arguments, &interface_.results}) {
      for (const ArrayType& type : *types) {
        if (traits(type.element()).is_packed())
          return fmt::format("XLA packs {} arguments and results", to_string(type.element()));
      }
    }
    if (request_.options.engine == Engine::automatic &&
        request_.program.module().view().size() > max_automatic_direct_model_bytes) {
      return fmt::format("it is tried only for models under {}",
                         format_bytes(max_automatic_direct_model_bytes));
    }
    return {};
  }

  std::string compile_options(Attributes flags, int device_id) const {
    // By default the CPU plugins drop NaN in maximum and minimum, unlike JAX.
    if (on_cpu()) flags["xla_cpu_enable_fast_min_max"] = false;
    if (provider_.cuda())
      flags.insert(provider_.cuda()->compile_flags.begin(), provider_.cuda()->compile_flags.end());
    for (const auto& [name, value] : request_.options.compile_flags) flags[name] = value;
    return pjrt::encode_compile_options(device_id, flags);
  }

  std::string cache_key(const WorkerTask& task, std::string_view options,
                        std::string_view circumstances) const {
    return DiskCache::key_for({task.name, request_.program.module().view(), options, circumstances,
                               recipe_, environment_variable("XLA_FLAGS").value_or(""),
                               provider_.identity(), processor_identity()});
  }

  Message run_worker(const WorkerTask& task, std::string_view options) const {
    return worker_.run(task.name, {recipe_, request_.program.module().view(), options});
  }

  /// A plan and a refusal, one of which is empty.
  Message direct_outcome() const {
    const std::string options = compile_options(direct::compile_flags(), 0);
    const std::string key = cache_key(direct_compile_task, options, "");
    // A time-out holds only for a limit of this length.
    const std::string timeout_key =
        DiskCache::key_for({key, std::to_string(worker_.timeout.count())});
    for (const std::string& stored : {key, timeout_key}) {
      if (auto outcome = request_.cache.find(stored)) return *outcome;
    }
    try {
      Message outcome = {run_worker(direct_compile_task, options).at(0), SharedBytes()};
      request_.cache.store(key, view_of(outcome));
      return outcome;
    } catch (const TaskFailure& failure) {
      const ErrorCode code = failure.code();
      if (code != ErrorCode::unavailable && code != ErrorCode::resource_exhausted) {
        request_.cache.store(code == ErrorCode::deadline_exceeded ? timeout_key : key,
                             {"", failure.what()});
      }
      return {SharedBytes(), SharedBytes(failure.what())};
    }
  }

  Attributes pjrt_flags() const {
    if (!on_cpu() || !request_.options.onednn || processor_name != "x86_64") return {};
    return {{"xla_cpu_use_onednn", true},
            {"xla_cpu_experimental_onednn_fusion_type",
             "LIBRARY_FUSION_TYPE_DOT,LIBRARY_FUSION_TYPE_ELTWISE"}};
  }

  pjrt::Executable pjrt_code() const {
    const pjrt::SharedClient client = provider_.client();
    kernels::register_with_plugin(client->plugin(), custom_calls(), provider_.platform());
    const Device& device = client->devices().at(request_.device.ordinal);
    const std::string options = compile_options(pjrt_flags(), device.id);
    const std::string key = cache_key(pjrt_compile_task, options,
                                      on_cpu() ? std::to_string(thread_count()) : device.kind);
    if (const auto stored = request_.cache.find(key)) {
      try {
        return pjrt::Executable::deserialize(client, stored->at(0).view());
      } catch (const Error&) {
        // An entry that the plugin refuses is a miss.
      }
    }
    // A GPU's compiler measures on the device, which this process holds.
    if (on_cpu()) {
      const Message reply = run_worker(pjrt_compile_task, options);
      if (!reply.at(0).view().empty()) {
        pjrt::Executable code = pjrt::Executable::deserialize(client, reply[0].view());
        request_.cache.store(key, view_of(reply));
        return code;
      }
    }
    if (provider_.cuda()) {
      for (const std::string& warning : provider_.cuda()->warnings())
        request_.runtime.on_warning(warning);
    }
    pjrt::Executable code = compile_for_pjrt(client, request_.program, options);
    if (const auto serialized = code.serialize()) request_.cache.store(key, {serialized->view()});
    return code;
  }

  std::unique_ptr<engine::Executable> load_pjrt() const {
    return engine::make_pjrt_executable(pjrt_code(), request_.device.ordinal, interface_);
  }

  const LoadRequest& request_;
  const plugins::Provider& provider_;
  engine::Interface interface_;
  std::string recipe_;
  Worker worker_;
};

}  // namespace

std::string_view to_string(Engine engine) {
  switch (engine) {
    case Engine::direct: return "direct";
    case Engine::pjrt: return "pjrt";
    default: return "auto";
  }
}

LoadedCode load_code(const LoadRequest& request) { return Loader(request).load(); }

}  // namespace pjrun
