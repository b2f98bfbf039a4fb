#include "plan/target.h"

#include <algorithm>
#include <format>

#include "support/text.h"

namespace pjrun {
namespace {

constexpr std::string_view x86_64_v3_features =
    "sse4.2 popcnt movbe lzcnt bmi bmi2 avx avx2 fma f16c";
constexpr std::string_view avx512_features =
    "avx512f avx512dq avx512cd avx512bw avx512vl avx512vbmi avx512vnni";

}  // namespace

int CpuTarget::vector_registers() const {
  if (!has_vectors()) return 8;
  return is_x86() && !std::ranges::contains(features, "avx512vl") ? 16 : 32;
}

std::string CpuTarget::encode() const {
  return std::format("{} {} {:d} {} {} {:d} {:d} {:d} {}", architecture, vector_bytes,
                     is_self_contained, entry_name, static_cast<int>(lanes), is_cancellable,
                     checks_nan, marks_steps, join(features, " "));
}

CpuTarget CpuTarget::decode(std::string_view text) {
  const std::vector<std::string_view> words = split(text, " ");
  return {.architecture = std::string(words.at(0)),
          .features = words | std::views::drop(8) | std::ranges::to<std::vector<std::string>>(),
          .vector_bytes = parse_number<int>(words.at(1)).value(),
          .lanes = static_cast<LaneUse>(parse_number<int>(words.at(4)).value()),
          .is_self_contained = words.at(2) == "1",
          .entry_name = std::string(words.at(3)),
          .is_cancellable = words.at(5) == "1",
          .checks_nan = words.at(6) == "1",
          .marks_steps = words.at(7) == "1"};
}

CpuTarget CpuTarget::with_features(std::string_view architecture,
                                   const std::vector<std::string>& available) {
  const auto has = [&](std::string_view feature) {
    return std::ranges::contains(available, feature);
  };
  CpuTarget target = {std::string(architecture)};
  for (const std::string& feature : available) {
    // Only on AMD, which alone has SSE4a, does the bfloat16 instruction outrun float32's.
    if (is_listed(x86_64_v3_features, feature) || feature == "dotprod" ||
        (feature == "avx512bf16" && has("sse4a")) ||
        (has("avx512vl") && is_listed(avx512_features, feature)))
      target.features.push_back(feature);
  }
  target.vector_bytes = has("avx512vl") ? 64 : has("avx2") ? 32 : 16;
  if (!target.has_vectors()) target.lanes = LaneUse::never;
  return target;
}

CpuTarget CpuTarget::baseline(std::string_view architecture) {
  const std::string_view features = architecture == "x86_64" ? x86_64_v3_features : "";
  return with_features(architecture,
                       split(features, " ") | std::ranges::to<std::vector<std::string>>());
}

}  // namespace pjrun
