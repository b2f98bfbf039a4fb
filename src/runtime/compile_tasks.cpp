#include "runtime/compile_tasks.h"

#include "engines/pjrt_host/pjrt_engine.h"
#include "kernels/ffi/registry.h"
#include "pjrt/compile_options.h"
#include "pjrt/deviceless.h"
#include "pjrt/users_flags.h"
#include "pjrun/topology.h"
#include "platform/plugins/recipe.h"
#include "support/fail.h"
#include "support/host.h"
#include "support/text.h"

namespace pjrun {
namespace {

/// The user's own come later, and so win.
void set_backend_options(std::string_view options) {
  if (options.empty()) return;
  set_environment_variable("XLA_FLAGS", std::format("--{}={} {}", pjrt::backend_options_flag,
                                                    options, pjrt::users_flags()));
}

struct Request {
  plugins::ClientRecipe recipe;
  Program program;
  std::string_view compile_options;

  explicit Request(const Message& parts, std::string_view platform = "cpu")
      : recipe(plugins::ClientRecipe::decode(parts.at(0).view())),
        program(parts.at(1)),
        compile_options(parts.at(2).view()) {
    set_backend_options(parts.at(3).view());
    kernels::stand_in_for(program.info().custom_calls, platform);
  }
};

Message reply_with(SharedBytes code, std::optional<std::int64_t> bytes_needed) {
  return {std::move(code), SharedBytes(bytes_needed ? std::to_string(*bytes_needed) : "")};
}

std::string lower_for_pjrt(const pjrt::Plugin& plugin, const Program& program,
                           std::string_view platform) {
  kernels::register_with_plugin(plugin, program.info().custom_calls, platform);
  WrapOptions wrapping = engine::pjrt_wrapping(platform, program.info().device_count);
  wrapping.for_cpu = platform == "cpu";
  wrapping.is_sharded = program.info().device_count > 1;
  return program.lower(plugin.stablehlo_version(), wrapping);
}

Message serve_pjrt(const Message& parts) {
  const Request request(parts);
  const pjrt::Executable code =
      compile_for_pjrt(request.recipe.make_client(), request.program, request.compile_options);
  return reply_with(code.serialize().value_or(SharedBytes()), code.describe().total_bytes);
}

Message serve_deviceless(const Message& parts) {
  const std::string_view topology = parts.at(4).view();
  const std::string platform = Topology::from_proto(topology).platform();
  const Request request(parts, platform);
  const pjrt::Plugin& plugin = request.recipe.open_plugin();
  const pjrt::AheadOfTime code = pjrt::compile_for_topology(
      plugin, pjrt::deserialize_topology(plugin, topology),
      lower_for_pjrt(plugin, request.program, platform), request.compile_options);
  return reply_with(code.serialized, code.bytes_on_each_device);
}

}  // namespace

const WorkerTask pjrt_compile_task = {"compile-pjrt", serve_pjrt};
const WorkerTask deviceless_compile_task = {"compile-deviceless", serve_deviceless};

pjrt::Executable compile_for_pjrt(const pjrt::SharedClient& client, const Program& program,
                                  std::string_view compile_options) {
  return pjrt::Executable::compile(
      client, lower_for_pjrt(client->plugin(), program, client->platform()), compile_options);
}

}  // namespace pjrun
