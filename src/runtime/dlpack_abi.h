#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>

// What DLPack 1 adds to Debian's header, which is 0.6. tests/abi checks it against the newer one.

namespace pjrun::dlpack {

inline constexpr std::uint32_t major_version = 1;
inline constexpr std::uint32_t minor_version = 1;

enum Code : std::uint8_t {
  boolean = 6,
  float8_e3m4 = 7,
  float8_e4m3 = 8,
  float8_e4m3b11fnuz = 9,
  float8_e4m3fn = 10,
  float8_e4m3fnuz = 11,
  float8_e5m2 = 12,
  float8_e5m2fnuz = 13,
  float8_e8m0fnu = 14,
  float4_e2m1fn = 17,
};

inline constexpr std::uint64_t read_only_flag = 1;
/// Elements narrower than a byte have a byte each.
inline constexpr std::uint64_t padded_flag = 4;

/// DLManagedTensorVersioned.
struct VersionedTensor {
  std::uint32_t major;
  std::uint32_t minor;
  void* manager_ctx;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  DLTensor dl_tensor;
};

}  // namespace pjrun::dlpack
