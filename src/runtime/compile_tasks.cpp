#include "runtime/compile_tasks.h"

#include "base/fail.h"
#include "engine/direct/direct_engine.h"
#include "engine/direct/planner.h"
#include "engine/pjrt_engine.h"
#include "kernels/registry.h"
#include "plugins/recipe.h"

namespace pjrun {
namespace {

struct Request {
  plugins::ClientRecipe recipe;
  Program program;
  std::string_view compile_options;

  explicit Request(const Message& parts)
      : recipe(plugins::ClientRecipe::decode(parts.at(0).view())),
        program(parts.at(1)),
        compile_options(parts.at(2).view()) {
    kernels::stand_in_for(program.info().custom_calls, "cpu");
  }
};

Message serve_direct(const Message& parts) {
  const Request request(parts);
  direct::require_tested_plugin(request.recipe.plugin);
  const pjrt::SharedClient client = request.recipe.make_client();
  const Lowered lowered =
      request.program.lower(client->plugin().stablehlo_version(), direct::wrapping);
  const std::optional<SharedBytes> serialized =
      pjrt::Executable::compile(client, lowered.code, request.compile_options).serialize();
  if (!serialized) fail(ErrorCode::unimplemented, "the plugin cannot hand out its machine code");
  const engine::Interface interface(request.program);
  SharedBytes plan = direct::make_plan(serialized->view(), interface, lowered.call_sites);
  // Linking it here makes a missing symbol a refusal that is remembered.
  direct::load_plan(plan.view(), interface);
  return {std::move(plan)};
}

Message serve_pjrt(const Message& parts) {
  const Request request(parts);
  const pjrt::Executable code =
      compile_for_pjrt(request.recipe.make_client(), request.program, request.compile_options);
  return {code.serialize().value_or(SharedBytes())};
}

}  // namespace

const WorkerTask direct_compile_task = {"compile-direct", serve_direct};
const WorkerTask pjrt_compile_task = {"compile-pjrt", serve_pjrt};

pjrt::Executable compile_for_pjrt(const pjrt::SharedClient& client, const Program& program,
                                  std::string_view compile_options) {
  kernels::register_with_plugin(client->plugin(), program.info().custom_calls, client->platform());
  const Lowered lowered = program.lower(client->plugin().stablehlo_version(),
                                        engine::pjrt_wrapping(client->platform()));
  return pjrt::Executable::compile(client, lowered.code, compile_options);
}

}  // namespace pjrun
