#include "runtime/tuning.h"

#include "support/host.h"
#include "support/text.h"

namespace pjrun {
namespace {

std::string tuning_key(const CompileRequest& request) {
  const plugins::Provider* provider = request.device.provider.get();
  return DiskCache::key_for(
      {"tuned", request.program.module().view(), request.device.name(),
       provider != nullptr ? provider->recipe().encode() + provider->identity() : "",
       processor_identity(), std::to_string(available_cores())});
}

}  // namespace

std::span<const TuningCandidate> tuning_candidates(std::string_view platform) {
  using enum Engine;
  static const Attributes narrow = {{"xla_cpu_prefer_vector_width", 256}};
  static const std::vector<TuningCandidate> cpu = {
      {"default", automatic},
      {"pjrt", pjrt},
      {"pjrt, 256-bit vectors", pjrt, narrow},
      {"direct", direct},
      {"direct, 256-bit vectors", direct, narrow},
      {"threads, 256-bit vectors", automatic, narrow},
      {"threads, batches always in lanes", automatic, {{"pjrun_lanes", std::string("always")}}},
      {"threads, batches never in lanes", automatic, {{"pjrun_lanes", std::string("never")}}},
  };
  static const std::vector<TuningCandidate> others = {
      {"default", automatic},
      {"pjrt", pjrt},
      {"no Triton products", pjrt, {{"xla_gpu_enable_triton_gemm", false}}},
      {"graphs of any size", pjrt, {{"xla_gpu_graph_min_graph_size", 1}}},
  };
  return platform == "cpu" ? cpu : others;
}

void remember_tuning(const CompileRequest& request, std::optional<std::size_t> winner) {
  request.cache.store(tuning_key(request), {winner ? std::to_string(*winner) : ""});
}

std::optional<LoadOptions> tuned_options(const CompileRequest& request) {
  LoadOptions options = request.options;
  if (!options.compile_flags.empty() || options.onednn) return std::nullopt;
  const std::optional<Message> stored = request.cache.find(tuning_key(request));
  const auto index = stored ? parse_number<std::size_t>(stored->at(0).view()) : std::nullopt;
  if (!index) return std::nullopt;
  // The key covers this build, and so this list.
  const TuningCandidate& winner = tuning_candidates(request.device.platform())[*index];
  if (options.engine != Engine::automatic && options.engine != winner.engine) return std::nullopt;
  options.engine = winner.engine;
  options.compile_flags = winner.flags;
  return options;
}

}  // namespace pjrun
