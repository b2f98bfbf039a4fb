#include "runtime/compiler.h"

#include "kernels/ffi/registry.h"
#include "pjrt/users_flags.h"
#include "platform/plugins/search.h"
#include "runtime/compile_settings.h"
#include "runtime/compile_tasks.h"
#include "runtime/direct_compiler.h"
#include "support/fail.h"
#include "support/host.h"
#include "support/text.h"

namespace pjrun {
namespace {

/// Has a plugin compile the request.
class PluginCompiler {
 public:
  explicit PluginCompiler(const CompileRequest& request)
      : request_(request),
        provider_(*request.device.provider),
        recipe_(provider_.recipe().encode()) {}

  Code compile() const {
    const int count = request_.program.info().device_count;
    const EncodedOptions options = pjrt_options(request_, request_.device.device_ids(count));
    const std::string key = cache_key(options);
    // Joined ranks compile together, so one that had the code already would leave the rest waiting.
    const bool is_cached = count == 1 || !provider_.is_joined();
    if (auto code = is_cached ? cached_code(key) : std::nullopt) return std::move(*code);
    // A GPU's compiler measures on the device, which this process holds.
    if (on_cpu()) {
      Code code = compile_in_worker(options, key);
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

 private:
  bool on_cpu() const { return provider_.platform() == "cpu"; }

  int thread_count() const {
    const auto named = parse_number<int>(environment_variable("PJRT_NPROC").value_or(""));
    return std::max(named.value_or(request_.runtime.cpu.thread_count.value_or(available_cores())),
                    1);
  }

  std::string cache_key(const EncodedOptions& options) const {
    const std::string circumstances =
        on_cpu() ? std::to_string(thread_count())
                 : provider_.client()->devices().at(request_.device.ordinal).kind;
    return DiskCache::key_for({pjrt_compile_task.name, request_.program.module().view(),
                               options.compile, options.backend, circumstances, recipe_,
                               pjrt::flags_identity(request_.options.compile_flags),
                               provider_.identity(), processor_identity()});
  }

  Code code_from(const Message& reply) const {
    Code code = {.engine = Engine::pjrt,
                 .bytes = reply.at(0),
                 .bytes_needed = parse_number<std::int64_t>(reply.at(1).view())};
    if (request_.runs_here && !code.bytes.view().empty())
      code.loaded =
          pjrt::Executable::deserialize(client_with_handlers(request_), code.bytes.view());
    return code;
  }

  std::optional<Code> cached_code(const std::string& key) const {
    try {
      return request_.cache.find(key).transform(
          [&](const Message& reply) { return code_from(reply); });
    } catch (const Error&) {
      // An entry that the plugin refuses is a miss.
      return std::nullopt;
    }
  }

  /// The code is empty if the plugin cannot hand it out.
  Code compile_in_worker(const EncodedOptions& options, const std::string& key) const {
    const auto open_plugin_meanwhile = [&] {
      if (request_.runs_here) provider_.client();
    };
    const Message reply = run_compile_task(
        request_, pjrt_compile_task.name,
        {recipe_, request_.program.module().view(), options.compile, options.backend},
        open_plugin_meanwhile);
    if (!reply.at(0).view().empty()) request_.cache.store(key, view_of(reply));
    return code_from(reply);
  }

  const CompileRequest& request_;
  const plugins::Provider& provider_;
  std::string recipe_;
};

Code because(Code code, std::string reason) {
  code.engine_reason = std::move(reason);
  return code;
}

}  // namespace

std::string_view to_string(Engine engine) {
  switch (engine) {
    case Engine::direct: return "direct";
    case Engine::pjrt: return "pjrt";
    default: return "auto";
  }
}

bool needs_direct_engine(const LoadOptions& options) {
  return options.engine == Engine::direct || options.real_time || options.cancellable ||
         options.check_nan || options.profile_lines;
}

std::string reason_for_pjrt(const CompileRequest& request) {
  if (request.options.engine == Engine::pjrt) return "it was asked for";
  if (request.device.platform() != "cpu")
    return "the direct engine cannot run it: it runs only on the CPU";
  if (request.program.info().device_count > 1)
    return "the direct engine cannot run it: it runs only on one device";
  const bool has_own_plugin = !needs_direct_engine(request.options) &&
                              !plugins::named_plugins(request.runtime).empty() &&
                              !plugins::is_tested_plugin(request.device.provider->recipe().plugin);
  return has_own_plugin ? "another plugin than pjrun's own was named" : "";
}

Code compile_code(const CompileRequest& request) {
  const bool must_be_direct = needs_direct_engine(request.options);
  if (must_be_direct && request.options.engine == Engine::pjrt)
    reject("only the direct engine can check for NaN, profile lines, cancel or keep to real time");
  std::string reason = reason_for_pjrt(request);
  if (reason.empty()) {
    try {
      return because(compile_direct(request),
                     must_be_direct ? "it was asked for" : "it is for one CPU device");
    } catch (const TaskFailure& failure) {
      // Only an op that the compiler lacks is left to the plugin.
      if (failure.code() != ErrorCode::unimplemented || !request.device.provider) throw;
      reason = std::format("the direct engine cannot run it: {}", failure.what());
    }
  }
  if (must_be_direct) throw Error(ErrorCode::unimplemented, reason);
  return because(PluginCompiler(request).compile(), reason);
}

Message run_compile_task(const CompileRequest& request, std::string_view task,
                         const MessageView& parts, const std::function<void()>& meanwhile) {
  const RuntimeOptions& options = request.runtime;
  options.on_info(std::format("compiling {} ({})", printable(request.program.info().name), task));
  const bool is_for_other_processor =
      request.target && request.target->architecture != processor_name;
  return Worker{options.worker, options.compile_timeout, options.on_compile_progress,
                is_for_other_processor}
      .run(task, parts, meanwhile);
}

pjrt::SharedClient client_with_handlers(const CompileRequest& request) {
  pjrt::SharedClient client = request.device.provider->client();
  kernels::register_with_plugin(client->plugin(), request.program.info().custom_calls,
                                request.device.platform());
  return client;
}

}  // namespace pjrun
