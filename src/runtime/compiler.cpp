#include "runtime/compiler.h"

#include <algorithm>
#include <expected>

#include "array/element_traits.h"
#include "base/fail.h"
#include "base/host.h"
#include "base/text.h"
#include "engine/direct/direct_engine.h"
#include "engine/direct/planner.h"
#include "kernels/registry.h"
#include "pjrt/users_flags.h"
#include "runtime/compile_settings.h"
#include "runtime/compile_tasks.h"

namespace pjrun {
namespace {

// Code for one thread cannot win where so much must be read or computed, and trying would cost a
// compile.
constexpr std::size_t max_automatic_direct_model_bytes = std::size_t{64} << 20;
constexpr double max_automatic_direct_multiply_adds = 1e8;

class Compiler {
 public:
  explicit Compiler(const CompileRequest& request)
      : request_(request),
        provider_(*request.device.provider),
        recipe_(provider_.recipe().encode()),
        worker_{request.runtime.worker, request.runtime.compile_timeout,
                request.runtime.on_compile_progress} {}

  Code compile() const {
    const auto because = [](Code code, std::string reason) {
      code.engine_reason = std::move(reason);
      return code;
    };
    const Engine wanted = request_.options.engine;
    if (wanted == Engine::pjrt) return because(pjrt_code(), "it was asked for");

    const Workload& workload = request_.program.workload();
    if (wanted == Engine::automatic && on_cpu() && thread_count() > 1 && !workload.has_loops &&
        workload.multiply_adds > max_automatic_direct_multiply_adds) {
      return because(pjrt_code(),
                     std::format("its {:.2g} multiply-adds are better shared among threads",
                                 workload.multiply_adds));
    }
    std::expected<Code, std::string> code = direct_code();
    if (!code) {
      const std::string reason = "the direct engine cannot run it: " + code.error();
      if (wanted == Engine::direct) throw Error(ErrorCode::unimplemented, reason);
      return because(pjrt_code(), reason);
    }
    if (wanted == Engine::direct) return because(std::move(*code), "it was asked for");
    const direct::ExpectedTimes times = direct::expected_times(code->bytes.view(), thread_count());
    return because(times.direct <= times.pjrt ? std::move(*code) : pjrt_code(),
                   std::format("it should be faster: an estimated {:.3g} us on one thread, against "
                               "{:.3g} us through the plugin",
                               times.direct / 1e3, times.pjrt / 1e3));
  }

 private:
  bool on_cpu() const { return provider_.platform() == "cpu"; }

  int thread_count() const {
    const auto named = parse_number<int>(environment_variable("PJRT_NPROC").value_or(""));
    return std::max(named.value_or(request_.runtime.cpu.thread_count.value_or(available_cores())),
                    1);
  }

  /// What rules the direct engine out before any compile.
  std::string direct_obstacle() const {
    if (!on_cpu()) return "it runs only on the CPU";
    if (request_.program.info().device_count > 1) return "it runs only on one device";
    const engine::Interface interface(request_.program);
    for (const auto* types : {&interface.arguments, &interface.results}) {
      for (const ArrayType& type : *types) {
        if (traits(type.element()).is_packed())
          return std::format("XLA packs {} arguments and results", to_string(type.element()));
      }
    }
    if (request_.options.engine == Engine::automatic &&
        request_.program.module().view().size() > max_automatic_direct_model_bytes) {
      return std::format("it is tried only for models under {}",
                         format_bytes(max_automatic_direct_model_bytes));
    }
    return {};
  }

  std::string cache_key(const WorkerTask& task, const EncodedOptions& options,
                        std::string_view circumstances) const {
    return DiskCache::key_for({task.name, request_.program.module().view(), options.compile,
                               options.backend, circumstances, recipe_,
                               pjrt::flags_identity(request_.options.compile_flags),
                               provider_.identity(), processor_identity()});
  }

  Code code_from(Engine engine, const Message& reply) const {
    Code code = {.engine = engine,
                 .bytes = reply.at(0),
                 .bytes_needed = parse_number<std::int64_t>(reply.at(1).view())};
    if (engine == Engine::pjrt && request_.runs_here && !code.bytes.view().empty())
      code.loaded =
          pjrt::Executable::deserialize(client_with_handlers(request_), code.bytes.view());
    return code;
  }

  std::optional<Code> cached_code(Engine engine, const std::string& key) const {
    try {
      return request_.cache.find(key).transform(
          [&](const Message& reply) { return code_from(engine, reply); });
    } catch (const Error&) {
      // An entry that the plugin refuses is a miss.
      return std::nullopt;
    }
  }

  /// The code is empty if the plugin cannot hand it out.
  Code compile_in_worker(Engine engine, const WorkerTask& task, const EncodedOptions& options,
                         const std::string& key) const {
    request_.runtime.on_info(
        std::format("compiling {} ({})", printable(request_.program.info().name), task.name));
    const auto open_plugin_meanwhile = [&] {
      if (engine == Engine::pjrt && request_.runs_here) provider_.client();
    };
    const Message reply = worker_.run(
        task.name, {recipe_, request_.program.module().view(), options.compile, options.backend},
        open_plugin_meanwhile);
    if (!reply.at(0).view().empty()) request_.cache.store(key, view_of(reply));
    return code_from(engine, reply);
  }

  /// For a compile that has another to fall back on. A failure is remembered for as long as it
  /// can be expected to repeat.
  std::expected<Code, std::string> attempt(Engine engine, const WorkerTask& task,
                                           const EncodedOptions& options,
                                           std::string_view circumstances) const {
    const std::string key = cache_key(task, options, circumstances);
    if (std::optional<Code> code = cached_code(engine, key)) return std::move(*code);
    const std::string lasting_key = DiskCache::key_for({key, "refused"});
    const std::string passing_key = DiskCache::key_for({key, worker_.conditions()});
    for (const std::string& stored : {lasting_key, passing_key}) {
      if (const auto reason = request_.cache.find(stored))
        return std::unexpected(std::string(reason->at(0).view()));
    }
    try {
      return compile_in_worker(engine, task, options, key);
    } catch (const TaskFailure& failure) {
      using enum TaskFailure::Repeats;
      if (failure.repeats() != unlikely)
        request_.cache.store(failure.repeats() == surely ? lasting_key : passing_key,
                             {failure.what()});
      // Someone stopped the worker, and would not want another.
      if (engine == Engine::pjrt && failure.code() == ErrorCode::unavailable) throw;
      return std::unexpected(failure.what());
    }
  }

  std::expected<Code, std::string> direct_code() const {
    if (std::string obstacle = direct_obstacle(); !obstacle.empty())
      return std::unexpected(std::move(obstacle));
    return attempt(
        Engine::direct, request_.self_contained ? self_contained_compile_task : direct_compile_task,
        encode_options(request_, direct::compile_flags(request_.program.workload()), {0}), "");
  }

  Code pjrt_code() const {
    const int count = request_.program.info().device_count;
    const std::vector<int> device_ids = request_.device.device_ids(count);
    const std::string circumstances =
        on_cpu() ? std::to_string(thread_count())
                 : provider_.client()->devices().at(request_.device.ordinal).kind;
    // XLA aborts on some loops as kernels. What is wrong with a program shows again below.
    if (const auto improved = improved_pjrt_options(request_, device_ids)) {
      auto code = attempt(Engine::pjrt, improved_pjrt_compile_task, *improved, circumstances);
      if (code && !code->bytes.view().empty()) return std::move(*code);
    }
    const EncodedOptions options = pjrt_options(request_, device_ids);
    const std::string key = cache_key(pjrt_compile_task, options, circumstances);
    // Joined ranks compile together, so one that had the code already would leave the rest waiting.
    const bool is_cached = count == 1 || !provider_.is_joined();
    if (auto code = is_cached ? cached_code(Engine::pjrt, key) : std::nullopt)
      return std::move(*code);
    // A GPU's compiler measures on the device, which this process holds.
    if (on_cpu()) {
      Code code = compile_in_worker(Engine::pjrt, pjrt_compile_task, options, key);
      if (!code.bytes.view().empty() || !request_.runs_here) return code;
    }
    if (provider_.cuda()) {
      for (const std::string& warning : provider_.cuda()->warnings())
        request_.runtime.on_warning(warning);
    }
    Code code = {.engine = Engine::pjrt,
                 .loaded = compile_for_pjrt(client_with_handlers(request_), request_.program,
                                            options.compile)};
    if (const auto serialized = is_cached ? code.loaded->serialize() : std::nullopt)
      request_.cache.store(key, {serialized->view(), ""});
    return code;
  }

  const CompileRequest& request_;
  const plugins::Provider& provider_;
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

Code compile_code(const CompileRequest& request) { return Compiler(request).compile(); }

pjrt::SharedClient client_with_handlers(const CompileRequest& request) {
  pjrt::SharedClient client = request.device.provider->client();
  kernels::register_with_plugin(client->plugin(), request.program.info().custom_calls,
                                request.device.platform());
  if (may_improve_pjrt_code(request)) kernels::register_own_kernels(client->plugin());
  return client;
}

}  // namespace pjrun
