#include <algorithm>
#include <cmath>

#include "pjrun/topology.h"
#include "platform/cluster/target_text.h"
#include "support/fail.h"
#include "support/proto.h"
#include "support/text.h"

namespace pjrun {
namespace {

enum TargetField { device_info = 1, platform_name = 4, description = 7 };
enum InfoField {
  cores = 6,
  clock_rate = 13,
  memory_size = 14,
  opt_in_shared_memory = 15,
  cuda_capability = 16,
  rocm_capability = 17
};

// XLA divides by these, or sizes its launches from them, and aborts on a zero.
constexpr auto required_numbers = std::to_array<std::pair<std::uint32_t, std::string_view>>({
    {1, "threads_per_block_limit"},
    {2, "threads_per_warp"},
    {3, "shared_memory_per_block"},
    {4, "shared_memory_per_core"},
    {5, "threads_per_core_limit"},
    {cores, "core_count"},
    {7, "fpus_per_core"},
    {8, "block_dim_limit_x"},
    {9, "block_dim_limit_y"},
    {10, "block_dim_limit_z"},
    {11, "memory_bandwidth"},
    {12, "l2_cache_size"},
    {clock_rate, "clock_rate_ghz"},
    {memory_size, "device_memory_size"},
});

struct KnownTarget {
  std::string_view name;
  std::string_view kind;
  std::string_view family;
  std::string_view details;
};

constexpr std::string_view nvidia =
    "threads_per_warp: 32 shared_memory_per_block: 49152 block_dim_limit_y: 65535 "
    "block_dim_limit_z: 65535 "
    "registers_per_core_limit: 65536 registers_per_block_limit: 65536 runtime_version: \"13.0.0\" "
    "dnn_version: \"9.12.0\"";
constexpr std::string_view amd =
    "threads_per_warp: 64 shared_memory_per_block: 65536 block_dim_limit_y: 65536 "
    "block_dim_limit_z: 65536 "
    "registers_per_core_limit: 131072 registers_per_block_limit: 131072";

constexpr auto known_targets = std::to_array<KnownTarget>({
    {"a100", "NVIDIA A100-SXM4-80GB", nvidia,
     "cuda_compute_capability { major: 8 } core_count: 108 fpus_per_core: 64 clock_rate_ghz: 1.41 "
     "shared_memory_per_core: 167936 shared_memory_per_block_optin: 166912 l2_cache_size: 41943040 "
     "memory_bandwidth: 2039040000000 device_memory_size: 85100068864"},
    {"h100", "NVIDIA H100 80GB HBM3", nvidia,
     "cuda_compute_capability { major: 9 } core_count: 132 fpus_per_core: 128 clock_rate_ghz: 1.98 "
     "shared_memory_per_core: 233472 shared_memory_per_block_optin: 232448 l2_cache_size: 52428800 "
     "memory_bandwidth: 3352320000000 device_memory_size: 84942979072"},
    {"h200", "NVIDIA H200", nvidia,
     "cuda_compute_capability { major: 9 } core_count: 132 fpus_per_core: 128 clock_rate_ghz: 1.98 "
     "shared_memory_per_core: 233472 shared_memory_per_block_optin: 232448 l2_cache_size: 52428800 "
     "memory_bandwidth: 4800000000000 device_memory_size: 151397597184"},
    {"b200", "NVIDIA B200", nvidia,
     "cuda_compute_capability { major: 10 } core_count: 148 fpus_per_core: 128 clock_rate_ghz: "
     "1.965 "
     "shared_memory_per_core: 233472 shared_memory_per_block_optin: 232448 l2_cache_size: "
     "132644864 "
     "memory_bandwidth: 7672320000000 device_memory_size: 191502876672"},
    {"mi300x", "AMD Instinct MI300X", amd,
     "rocm_compute_capability { gcn_arch_name: \"gfx942:sramecc+:xnack-\" } core_count: 304 "
     "fpus_per_core: 128 "
     "clock_rate_ghz: 2.1 shared_memory_per_core: 65536 shared_memory_per_block_optin: 65536 "
     "l2_cache_size: 4194304 memory_bandwidth: 5300000000000 device_memory_size: 206158430208"},
});

Proto info_of(const Target& target) { return Proto(target.proto()).message(device_info); }

}  // namespace

Target::Target(std::string proto) : proto_(std::move(proto)) {
  const Proto info = info_of(*this);
  std::vector<std::string> missing;
  for (const auto& [number, name] : required_numbers) {
    if (info.integer(number) <= 0) missing.emplace_back(name);
  }
  const std::string name = platform();
  if (name == "cuda" && info.message(cuda_capability).integer(1) <= 0)
    missing.emplace_back("cuda_compute_capability");
  if (name == "rocm" && info.message(rocm_capability).bytes(1).empty())
    missing.emplace_back("rocm_compute_capability");
  if (name.empty()) missing.emplace_back("platform_name");
  if (!missing.empty())
    reject("the target is incomplete: it needs a positive {}", list_of(missing, SIZE_MAX));
  if (name != "cuda" && name != "rocm")
    reject("the target's platform must be CUDA or ROCM, and is '{}'", printable(name));
}

Target Target::from_proto(std::string_view bytes) { return Target(std::string(bytes)); }
Target Target::from_text(std::string_view description) {
  return Target(encode_target_text(description));
}

std::vector<std::string> Target::names() {
  std::vector<std::string> all;
  for (const KnownTarget& target : known_targets) all.emplace_back(target.name);
  return all;
}

Target Target::named(std::string_view name) {
  const auto* known = std::ranges::find(known_targets, lowercase(name), &KnownTarget::name);
  if (known == known_targets.end()) {
    fail(ErrorCode::not_found, "there is no target or file named '{}'; the targets are {}",
         printable(name), list_of(names()));
  }
  return from_text(
      std::format("gpu_device_info {{ threads_per_block_limit: 1024 threads_per_core_limit: 2048 "
                  "block_dim_limit_x: 2147483647 {} {} }} "
                  "device_description_str: \"{}\" {}",
                  known->family, known->details, known->kind,
                  known->family == amd ? R"(platform_name: "ROCM")"
                                       : R"(platform_name: "CUDA" runtime_version { major: 13 })"));
}

std::string Target::platform() const { return lowercase(Proto(proto_).bytes(platform_name)); }
std::string Target::kind() const { return std::string(Proto(proto_).bytes(description)); }
std::string Target::vendor() const {
  return platform() == "cuda" ? "NVIDIA Corporation" : "Advanced Micro Devices, Inc";
}
int Target::core_count() const { return static_cast<int>(info_of(*this).integer(cores)); }
std::int64_t Target::shared_memory_bytes() const {
  return info_of(*this).integer(opt_in_shared_memory);
}
std::int64_t Target::memory_bytes() const { return info_of(*this).integer(memory_size); }

std::string Target::compute_capability() const {
  const Proto cuda = info_of(*this).message(cuda_capability);
  const std::string_view architecture = info_of(*this).message(rocm_capability).bytes(1);
  return platform() == "cuda" ? std::format("{}.{}", cuda.integer(1), cuda.integer(2))
                              : std::string(architecture.substr(0, architecture.find(':')));
}

}  // namespace pjrun
