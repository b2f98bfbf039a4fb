#include "runtime/layout_compiler.h"

#include <algorithm>

#include "base/fail.h"
#include "runtime/tuning.h"

namespace pjrun {
namespace {

bool has_graphs(const plugins::Selection& device) {
  return device.platform() == "cuda" && !device.provider->is_joined() &&
         device.provider->client()
             ->devices()
             .at(device.ordinal)
             .attributes.contains("compute_capability");
}

pjrt::Executable compile_for_graph(const CompileRequest& request) {
  engine::register_end_of_call();
  LoadOptions options = request.options;
  // XLA's own graphs cannot be launched inside a recording, and these fusions wait for the device.
  options.compile_flags["xla_gpu_enable_command_buffer"] = std::string();
  options.compile_flags["xla_gpu_enable_dynamic_slice_fusion"] = false;
  // Tuning takes much memory, which the graphs' client would never give back.
  const std::optional<SharedBytes> code =
      compile_code({request.program, request.device, options, request.runtime, request.cache})
          .loaded.value()
          .serialize();
  if (!code) fail(ErrorCode::unimplemented, "the plugin cannot hand out its machine code");
  return pjrt::Executable::deserialize(request.device.provider->client_for_graphs(), code->view());
}

}  // namespace

engine::LayoutCompiler make_layout_compiler(std::shared_ptr<const Runtime::State> runtime,
                                            const CompileRequest& request) {
  const Program& program = request.program;
  const auto on_device = [](const std::vector<std::string>& kinds) {
    return std::ranges::all_of(kinds, &std::string::empty);
  };
  if (!plugins::is_gpu(request.device.platform()) || program.info().device_count > 1 ||
      program.info().format == ProgramFormat::stablehlo_text ||
      !on_device(program.argument_memory_kinds()) || !on_device(program.result_memory_kinds()))
    return {};

  LoadOptions options = tuned_options(request).value_or(request.options);
  options.engine = Engine::pjrt;
  const auto compile = [runtime = std::move(runtime), source = program.without_constants(),
                        device = request.device,
                        options](const CallLayout& layout, Launcher launcher) {
    return while_doing("cannot compile the call", [&] {
      const Program packed = source.for_call(layout, launcher);
      const CompileRequest request = {packed, device, options, runtime->options, runtime->cache};
      return launcher == Launcher::cuda_graph ? compile_for_graph(request)
                                              : compile_code(request).loaded.value();
    });
  };
  return {compile, options.cuda_graphs && has_graphs(request.device)};
}

}  // namespace pjrun
