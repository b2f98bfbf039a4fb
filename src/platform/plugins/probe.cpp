#include "platform/plugins/probe.h"

#include "pjrt/compile_options.h"
#include "pjrt/executable.h"
#include "pjrt/named_values.h"
#include "pjrt/users_flags.h"
#include "platform/plugins/cuda_setup.h"
#include "support/byte_reader.h"
#include "support/host.h"
#include "support/paths.h"

namespace pjrun::plugins {
namespace {

Message serve_probe(const Message& request) {
  ClientRecipe recipe = ClientRecipe::decode(request.at(0).view());
  // As 13000 for CUDA 13.0.
  const auto* cuda =
      pjrt::find_attribute<std::int64_t>(recipe.open_plugin().attributes(), "cuda_version");
  if (cuda != nullptr) recipe.options.emplace("preallocate", false);
  const pjrt::SharedClient client = recipe.make_client();
  // XLA reads its flags at the first compile, and aborts on one that it does not know.
  if (environment_variable("XLA_FLAGS")) {
    pjrt::Executable::compile(
        client, "func.func @main(%x: tensor<f32>) -> tensor<f32> { return %x : tensor<f32> }",
        pjrt::encode_compile_options({client->devices()[0].id}, {}));
  }
  const auto number = [](auto value) {
    return SharedBytes(std::string(bytes_of(static_cast<int>(value))));
  };
  return {SharedBytes(client->platform()), number(client->devices().size()),
          number(cuda == nullptr ? 0 : *cuda / 1000)};
}

/// What could make a plugin that started once fail the next time.
std::string circumstances() {
  std::string text = read_setting("/proc/sys/kernel/random/boot_id") + nvidia_driver_version() +
                     pjrt::flags_identity();
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                           "ZE_AFFINITY_MASK", "LD_LIBRARY_PATH"}) {
    text += '\n' + environment_variable(name).value_or("");
  }
  return text;
}

}  // namespace

const WorkerTask probe_task = {"probe", serve_probe};

ProbeResult probe(const ClientRecipe& recipe, const Worker& worker, const DiskCache* cache) {
  const std::string request = recipe.encode();
  const std::string key =
      DiskCache::key_for({probe_task.name, request, file_identity(recipe.plugin), circumstances()});
  std::optional<Message> reply = cache == nullptr ? std::nullopt : cache->find(key);
  if (!reply) {
    reply = worker.run(probe_task.name, {request});
    if (cache != nullptr) cache->store(key, view_of(*reply));
  }
  const auto number = [&](std::size_t part) {
    return ByteReader(reply->at(part).view()).read<int>();
  };
  return {std::string(reply->at(0).view()), number(1), number(2)};
}

}  // namespace pjrun::plugins
