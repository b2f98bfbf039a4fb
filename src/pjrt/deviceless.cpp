#include "pjrt/deviceless.h"

#include "pjrt/executable.h"
#include "support/fail.h"

namespace pjrun::pjrt {

DescribedTopology deserialize_topology(const Plugin& plugin, std::string_view proto) {
  const Api& api = plugin.api();
  return {api.call(PJRUN_SLOT(TopologyDescription_Deserialize),
                   {.serialized_topology = proto.data(), .serialized_topology_size = proto.size()})
              .topology,
          [&api](PJRT_TopologyDescription* topology) {
            api.try_call(PJRUN_SLOT(TopologyDescription_Destroy), {.topology = topology});
          }};
}

AheadOfTime compile_for_topology(const Plugin& plugin, const DescribedTopology& topology,
                                 std::string_view program, std::string_view compile_options) {
  const Api& api = plugin.api();
  const Padded<PJRT_Program> source = mlir_program(program);
  const std::shared_ptr<PJRT_Executable> code(
      api.call(PJRUN_SLOT(Compile), {.topology = topology.get(),
                                     .program = &source.value,
                                     .compile_options = compile_options.data(),
                                     .compile_options_size = compile_options.size()})
          .executable,
      [&api](PJRT_Executable* raw) { destroy(api, raw); });
  std::optional<SharedBytes> serialized = serialize(api, code.get());
  if (!serialized) fail(ErrorCode::unimplemented, "the plugin cannot hand out its machine code");
  return {std::move(*serialized), describe(api, code.get()).total_bytes};
}

}  // namespace pjrun::pjrt
