#include "runtime/layout_compiler.h"

#include <algorithm>

#include "runtime/tuning.h"
#include "support/fail.h"

namespace pjrun {

engine::LayoutCompiler make_layout_compiler(std::shared_ptr<const Runtime::State> runtime,
                                            const CompileRequest& request) {
  const Program& program = request.program;
  const auto on_device = [](const std::vector<std::string>& kinds) {
    return std::ranges::all_of(kinds, &std::string::empty);
  };
  if (!plugins::is_gpu(request.device.platform()) || program.info().device_count > 1 ||
      !on_device(program.argument_memory_kinds()) || !on_device(program.result_memory_kinds()))
    return nullptr;

  LoadOptions options = tuned_options(request).value_or(request.options);
  options.engine = Engine::pjrt;
  return [runtime = std::move(runtime), source = program.without_constants(),
          device = request.device, options](const CallLayout& layout) {
    return while_doing("cannot compile the call", [&] {
      return compile_code(
                 {source.for_call(layout), device, options, runtime->options, runtime->cache})
          .loaded.value();
    });
  };
}

}  // namespace pjrun
