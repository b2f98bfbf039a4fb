#include "runtime/loader.h"

#include <algorithm>

#include "engines/device/device_engine.h"
#include "engines/direct/direct_engine.h"
#include "engines/direct/hazards.h"
#include "engines/pjrt_host/pjrt_engine.h"
#include "kernels/ffi/registry.h"
#include "platform/machine/instruction_set.h"
#include "platform/plugins/search.h"
#include "runtime/compile_settings.h"
#include "runtime/tuning.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun {
namespace {

LoadedCode link(const CompileRequest& request, Code code) {
  engine::Interface interface(request.program);
  if (code.engine == Engine::direct)
    return {direct::load_plan(read_plan(code.bytes.view()), interface, direct_threads(request)),
            code.engine, code.engine_reason};

  const ProgramInfo& info = request.program.info();
  const std::string platform = request.device.platform();
  const std::vector<int> ids = request.device.device_ids(info.device_count);
  if (!code.loaded) {
    code.loaded = pjrt::Executable::deserialize(client_with_handlers(request), code.bytes.view(),
                                                pjrt_options(request, ids).compile);
  }
  return {engine::pjrt_wrapping(platform, info.device_count).output_parameters
              ? engine::make_pjrt_executable(std::move(*code.loaded), request.device.ordinal,
                                             std::move(interface))
              : std::make_unique<engine::DeviceExecutable>(
                    std::move(*code.loaded), ids, request.program, request.layout_compiler),
          code.engine, code.engine_reason};
}

/// Empty if the code fits.
std::string misfit(const CompileRequest& request, const Bundle::Entry& entry) {
  const BundledCode& about = entry.about;
  const LoadOptions& options = request.options;
  const std::string platform = request.device.platform();
  if (about.platform != platform) return "is not for " + platform;
  if (entry.vjp_order != options.vjp_order) return "is for another VJP order";
  if (entry.input_shapes != input_shapes_of(request.program)) return "is for other shapes";
  const Engine wanted = needs_direct_engine(options) ? Engine::direct : options.engine;
  if (wanted != Engine::automatic && wanted != about.engine)
    return std::format("is for the {} engine", to_string(about.engine));
  if (!options.compile_flags.empty() || options.onednn)
    return "was compiled without the flags that were given";
  if (platform == "cpu") {
    const std::vector<std::string> missing = missing_features(entry.features);
    if (!missing.empty()) return "needs a processor with " + list_of(missing);
  }
  if (about.engine == Engine::direct) return {};
  if (!request.device.provider) return "needs the CPU plugin";
  if (entry.plugin != plugins::fingerprint(request.device.provider->recipe().plugin))
    return "is for another build of the plugin";
  if (platform == "cpu") return {};
  const Device& device = request.device.provider->client()->devices().at(request.device.ordinal);
  const auto capability = device.attributes.find("compute_capability");
  const bool same = capability != device.attributes.end() &&
                    capability->second == Attribute(entry.features.at(0));
  return same ? ""
              : std::format("is for compute capability {}, which the {} lacks",
                            entry.features.at(0), device.kind);
}

std::optional<LoadedCode> from_bundle(const CompileRequest& request, const Bundle& bundle) {
  std::vector<std::string> reasons;
  for (const Bundle::Entry& entry : bundle.entries) {
    std::string reason = misfit(request, entry);
    if (reason.empty() && request.options.cancellable &&
        !read_plan(entry.code.view()).is_cancellable)
      reason = "is not cancellable";
    if (reason.empty() && request.options.real_time)
      direct::require_real_time(read_plan(entry.code.view()));
    try {
      if (reason.empty())
        return link(request,
                    {entry.about.engine,
                     "the bundle has code for it, compiled for " + entry.about.target, entry.code});
    } catch (const Error& error) {
      reason = std::format("does not load ({})", error.what());
    }
    reason = std::format("the code for {} {}", entry.about.target, reason);
    if (!std::ranges::contains(reasons, reason)) reasons.push_back(reason);
  }
  request.runtime.on_warning("none of the bundle's code fits, so its source is compiled: " +
                             list_of(reasons));
  return std::nullopt;
}

LoadedCode compile_and_link(const CompileRequest& request) {
  try {
    if (const std::optional<LoadOptions> tuned =
            needs_direct_engine(request.options) ? std::nullopt : tuned_options(request)) {
      Code code =
          compile_code({request.program, request.device, *tuned, request.runtime, request.cache});
      code.engine_reason = "pjrun tune measured it to be the fastest";
      return link(request, std::move(code));
    }
  } catch (const Error& error) {
    // The caller did not ask for the direct engine, so its refusal is not the last word.
    if (error.code() != ErrorCode::unimplemented) throw;
  }
  Code code = compile_code(request);
  if (code.engine == Engine::pjrt || needs_direct_engine(request.options) ||
      !request.device.provider)
    return link(request, std::move(code));
  try {
    return link(request, std::move(code));
  } catch (const Error& error) {
    LoadOptions options = request.options;
    options.engine = Engine::pjrt;
    Code other =
        compile_code({request.program, request.device, options, request.runtime, request.cache});
    other.engine_reason = std::format("the direct engine's code does not load: {}", error.what());
    return link(request, std::move(other));
  }
}

/// Direct code stays direct where it can, since a real-time caller may rely on that.
LoadedCode from_outdated_bundle(const CompileRequest& request, const Bundle& bundle) {
  const auto is_direct_and_fits = [&](const Bundle::Entry& entry) {
    return entry.about.engine == Engine::direct && misfit(request, entry).empty();
  };
  LoadOptions direct = request.options;
  direct.engine = Engine::direct;
  try {
    if (std::ranges::any_of(bundle.entries, is_direct_and_fits))
      return compile_and_link(
          {request.program, request.device, direct, request.runtime, request.cache});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unimplemented) throw;
  }
  return compile_and_link(request);
}

}  // namespace

LoadedCode load_code(const CompileRequest& request, const Bundle* bundle) {
  kernels::require_handlers(request.program.info().custom_calls, request.device.platform());
  if (bundle == nullptr || request.options.check_nan || request.options.profile_lines)
    return compile_and_link(request);
  if (bundle->is_outdated)
    return while_outdated([&] { return from_outdated_bundle(request, *bundle); });
  std::optional<LoadedCode> loaded = from_bundle(request, *bundle);
  return loaded ? std::move(*loaded) : compile_and_link(request);
}

}  // namespace pjrun
