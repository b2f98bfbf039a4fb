#include "runtime/compile_settings.h"

#include "pjrt/compile_options.h"
#include "pjrt/named_values.h"
#include "pjrt/users_flags.h"
#include "platform/machine/instruction_set.h"
#include "platform/plugins/search.h"
#include "support/fail.h"
#include "support/host.h"
#include "support/text.h"

namespace pjrun {
namespace {

// The CPU plugins give wrong results with these. The numbers are openxla/xla's reports.
constexpr std::string_view unsound_passes =
    // It joins slices, pads and windows wrongly (49121, 48715), and treats floats as real numbers.
    "algsimp,"
    // They miscount the rounds of a loop whose step is not 1 (48454).
    "simplify-while-loops,while-loop-trip-count-annotator";

/// The unsound ones, and any that pjrun or the user adds. One list never replaces another.
std::string disabled_passes(const Program& program, const Attributes& own,
                            const Attributes& given) {
  std::string passes(unsound_passes);
  // This one makes reshapes free, which hides from fusion that an update reads what it writes
  // (49176). Sharding adds updates of its own.
  if (program.may_use("dynamic_update_slice") || program.may_use("scatter") ||
      program.info().device_count > 1)
    passes += ",reshape-decomposer";
  // This one counts the zeros of a negative number in 64 bits.
  if (program.may_use("count_leading_zeros")) passes += ",constant_folding";
  for (const Attributes* flags : {&own, &given}) {
    if (const auto* more = pjrt::find_attribute<std::string>(*flags, pjrt::disabled_passes_flag))
      passes += "," + *more;
  }
  const std::string users = pjrt::users_flags();
  if (const auto more = pjrt::value_of_flag(users, pjrt::disabled_passes_flag))
    passes += std::format(",{}", *more);
  return passes;
}

/// $XLA_FLAGS wins over the load's own.
std::optional<std::string> flag_value(const CompileRequest& request, std::string_view name) {
  const std::string users = pjrt::users_flags();
  if (const auto value = pjrt::value_of_flag(users, name)) return std::string(*value);
  const Attributes& given = request.options.compile_flags;
  if (const auto* number = pjrt::find_attribute<std::int64_t>(given, name))
    return std::to_string(*number);
  const auto* text = pjrt::find_attribute<std::string>(given, name);
  return text == nullptr ? std::nullopt : std::optional(*text);
}

EncodedOptions encode_options(const CompileRequest& request, Attributes flags,
                              const std::vector<int>& device_ids) {
  const plugins::Provider& provider = *request.device.provider;
  const bool on_cpu = provider.platform() == "cpu";
  Attributes given = request.options.compile_flags;
  if (on_cpu) {
    given[std::string(pjrt::disabled_passes_flag)] = disabled_passes(request.program, flags, given);
    // By default the CPU plugins drop NaN in maximum and minimum, unlike JAX.
    flags.insert({{"xla_cpu_enable_fast_min_max", false}, {"xla_cpu_prefer_vector_width", 512}});
  }
  if (provider.cuda())
    flags.insert(provider.cuda()->compile_flags.begin(), provider.cuda()->compile_flags.end());
  for (const auto& [name, value] : given) flags[name] = value;
  std::string backend;
  if (const auto* given =
          on_cpu ? pjrt::find_attribute<std::string>(flags, pjrt::backend_options_flag) : nullptr) {
    backend = *given;
    flags.erase(std::string(pjrt::backend_options_flag));
  }
  return {pjrt::encode_compile_options(device_ids, flags), backend};
}

CpuTarget native_target(const CompileRequest& request) {
  std::vector<std::string> features = native_features();
  const std::string limit = flag_value(request, "xla_cpu_max_isa").value_or("");
  std::erase_if(features, [&](std::string_view name) {
    return (is_listed("AVX2 AVX SSE4_2", limit) && name.starts_with("avx512")) ||
           (is_listed("AVX SSE4_2", limit) && is_listed("avx2 fma f16c", name)) ||
           (limit == "SSE4_2" && name == "avx");
  });
  CpuTarget target = CpuTarget::with_features(processor_name, features);
  if (const auto bits = flag_value(request, "xla_cpu_prefer_vector_width");
      bits && is_listed("128 256 512", *bits))
    target.vector_bytes = parse_number<int>(*bits).value() / 8;
  if (const auto lanes = flag_value(request, "pjrun_lanes")) {
    if (!is_listed("always never", *lanes))
      reject("the flag pjrun_lanes takes always or never, and was given '{}'", printable(*lanes));
    target.lanes = lanes == "always" ? LaneUse::always : LaneUse::never;
  }
  return target;
}

}  // namespace

EncodedOptions pjrt_options(const CompileRequest& request, const std::vector<int>& device_ids) {
  Attributes flags;
  // The newer emitters make NaN of atan2(0, 0) (46594). Later plugins have no others, but do so
  // only inside a fusion.
  const bool on_cpu = request.device.platform() == "cpu";
  if (plugins::is_tested_plugin(request.device.provider->recipe().plugin)) {
    flags["xla_cpu_use_fusion_emitters"] = false;
  } else if (on_cpu && request.program.may_use("atan2")) {
    flags.emplace(pjrt::disabled_passes_flag, std::string("fusion"));
  }
  // Its experimental fusions stay off: some fail to run, and some give wrong results.
  if (on_cpu && request.options.onednn && processor_name == "x86_64")
    flags["xla_cpu_use_onednn"] = true;
  return encode_options(request, std::move(flags), device_ids);
}

CpuTarget direct_target(const CompileRequest& request) {
  CpuTarget target = request.target ? *request.target : native_target(request);
  target.is_cancellable = request.options.cancellable;
  target.checks_nan = request.options.check_nan;
  target.marks_steps = request.options.profile_lines;
  return target;
}

int direct_threads(const CompileRequest& request) {
  if (request.options.engine == Engine::direct || request.options.real_time) return 1;
  const auto named = parse_number<int>(environment_variable("PJRT_NPROC").value_or(""));
  return std::max(request.runtime.cpu.thread_count.value_or(named.value_or(usable_cores())), 1);
}

}  // namespace pjrun
