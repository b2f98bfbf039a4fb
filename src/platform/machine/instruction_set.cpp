#include "platform/machine/instruction_set.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>

#include "support/host.h"

#if defined(__x86_64__)
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

namespace pjrun {
namespace {

#if defined(__x86_64__)

enum Register { eax, ebx, ecx, edx };

/// The parts of the register file that the operating system must save.
enum State : std::uint32_t { no_state = 0, avx_state = 0x06, avx512_state = 0xe6 };

struct Feature {
  std::string_view name;
  unsigned leaf;
  unsigned subleaf;
  Register place;
  int bit;
  State state;
  /// Whether code capped at AVX2 may use it: always, never, or if these bytes say so.
  bool (*is_used)(std::string_view code);
};

bool always(std::string_view /*code*/) { return true; }
bool never(std::string_view /*code*/) { return false; }

/// Looks at every offset, so data can give a false yes, and never a false no.
template <class Match>
bool any_instruction(std::string_view code, const Match& match) {
  for (std::size_t at = 0; at + 4 <= code.size(); ++at) {
    if (match(reinterpret_cast<const std::uint8_t*>(&code[at]))) return true;
  }
  return false;
}

/// An opcode of a three-byte VEX map.
template <int Map, int First, int Last>
bool has_vex(std::string_view code) {
  return any_instruction(code, [](const std::uint8_t* x) {
    return x[0] == 0xc4 && (x[1] & 0x1f) == Map && x[3] >= First && x[3] <= Last;
  });
}

bool has_gfni(std::string_view code) {
  return has_vex<3, 0xce, 0xcf>(code) || has_vex<2, 0xcf, 0xcf>(code);
}
bool has_ne_convert(std::string_view code) {
  return has_vex<2, 0x72, 0x72>(code) || has_vex<2, 0xb0, 0xb1>(code);
}

bool has_sse4a(std::string_view code) {
  return any_instruction(code, [](const std::uint8_t* x) {
    const int rex = (x[1] & 0xf0) == 0x40 ? 1 : 0;
    return (x[0] == 0x66 || x[0] == 0xf2) && x[1 + rex] == 0x0f &&
           (x[2 + rex] == 0x78 || x[2 + rex] == 0x79);
  });
}

constexpr auto features = std::to_array<Feature>({
    {"sse4.2", 1, 0, ecx, 20, no_state, always},
    {"popcnt", 1, 0, ecx, 23, no_state, always},
    {"movbe", 1, 0, ecx, 22, no_state, always},
    {"lzcnt", 0x80000001, 0, ecx, 5, no_state, always},
    {"bmi", 7, 0, ebx, 3, no_state, always},
    {"bmi2", 7, 0, ebx, 8, no_state, always},
    {"avx", 1, 0, ecx, 28, avx_state, always},
    {"avx2", 7, 0, ebx, 5, avx_state, always},
    {"fma", 1, 0, ecx, 12, avx_state, always},
    {"f16c", 1, 0, ecx, 29, avx_state, always},
    {"apx", 7, 1, edx, 21, no_state, always},
    {"avx10", 7, 1, edx, 19, avx512_state, always},
    {"xop", 0x80000001, 0, ecx, 11, avx_state, always},
    {"sse4a", 0x80000001, 0, ecx, 6, no_state, has_sse4a},
    {"gfni", 7, 0, ecx, 8, no_state, has_gfni},
    {"avxvnni", 7, 1, eax, 4, avx_state, has_vex<2, 0x50, 0x53>},
    {"avxvnniint8", 7, 1, edx, 4, avx_state, has_vex<2, 0x50, 0x51>},
    {"avxifma", 7, 1, eax, 23, avx_state, has_vex<2, 0xb4, 0xb5>},
    {"avxneconvert", 7, 1, edx, 5, avx_state, has_ne_convert},
    {"avx512f", 7, 0, ebx, 16, avx512_state, never},
    {"avx512dq", 7, 0, ebx, 17, avx512_state, never},
    {"avx512ifma", 7, 0, ebx, 21, avx512_state, never},
    {"avx512cd", 7, 0, ebx, 28, avx512_state, never},
    {"avx512bw", 7, 0, ebx, 30, avx512_state, never},
    {"avx512vl", 7, 0, ebx, 31, avx512_state, never},
    {"avx512vbmi", 7, 0, ecx, 1, avx512_state, never},
    {"avx512vbmi2", 7, 0, ecx, 6, avx512_state, never},
    {"avx512vnni", 7, 0, ecx, 11, avx512_state, never},
    {"avx512bitalg", 7, 0, ecx, 12, avx512_state, never},
    {"avx512vpopcntdq", 7, 0, ecx, 14, avx512_state, never},
    {"avx512fp16", 7, 0, edx, 23, avx512_state, never},
    {"avx512bf16", 7, 1, eax, 5, avx512_state, never},
});

std::uint32_t saved_state() {
  std::array<unsigned, 4> leaf = {};
  __get_cpuid(1, &leaf[eax], &leaf[ebx], &leaf[ecx], &leaf[edx]);
  std::uint32_t low = 0;
  if ((leaf[ecx] & bit_OSXSAVE) != 0) asm("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

void add_features(std::vector<std::string>& names) {
  const std::uint32_t state = saved_state();
  // CPUID traps in a virtual machine, so each leaf is read once.
  std::map<std::pair<unsigned, unsigned>, std::array<unsigned, 4>> leaves;
  for (const Feature& feature : features) {
    const auto [entry, is_new] = leaves.try_emplace({feature.leaf, feature.subleaf});
    std::array<unsigned, 4>& leaf = entry->second;
    if (is_new)
      __get_cpuid_count(feature.leaf, feature.subleaf, &leaf[eax], &leaf[ebx], &leaf[ecx],
                        &leaf[edx]);
    if ((leaf[feature.place] >> feature.bit & 1) != 0 && (state & feature.state) == feature.state)
      names.emplace_back(feature.name);
  }
}

bool is_unused(std::string_view name, std::string_view code) {
  const auto* feature = std::ranges::find(features, name, &Feature::name);
  return feature != features.end() && !feature->is_used(code);
}

#else

/// By their bits in the kernel's AT_HWCAP and AT_HWCAP2.
void add_features(std::vector<std::string>& names) {
  for (const auto& [prefix, bits] :
       {std::pair{"hwcap.", getauxval(AT_HWCAP)}, {"hwcap2.", getauxval(AT_HWCAP2)}}) {
    for (int bit = 0; bit < 64; ++bit) {
      if ((bits >> bit & 1) != 0) names.push_back(prefix + std::to_string(bit));
    }
  }
  // The compiler knows this one, by LLVM's name.
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) names.emplace_back("dotprod");
}

/// XLA has no cap for this architecture.
bool is_unused(std::string_view /*name*/, std::string_view /*code*/) { return false; }

#endif

}  // namespace

std::vector<std::string> native_features() {
  std::vector<std::string> names = {std::string(processor_name)};
  add_features(names);
  return names;
}

std::vector<std::string> baseline_features(std::string_view code) {
  std::vector<std::string> names = native_features();
  std::erase_if(names, [code](const std::string& name) { return is_unused(name, code); });
  return names;
}

std::vector<std::string> missing_features(std::span<const std::string> wanted) {
  const std::vector<std::string> present = native_features();
  std::vector<std::string> missing;
  for (const std::string& name : wanted) {
    if (!std::ranges::contains(present, name)) missing.push_back(name);
  }
  return missing;
}

}  // namespace pjrun
