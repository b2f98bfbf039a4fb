#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pjrun/api.h"
#include "pjrun/array.h"

namespace pjrun {

/// A kind of GPU, as XLA's compiler needs to know it.
class PJRUN_API Target {
 public:
  /// "a100", "h100", "h200", "b200" or "mi300x", in any letter case.
  static Target named(std::string_view name);
  static std::vector<std::string> names();
  /// XLA's GpuTargetConfigProto, as text or as bytes. One that is incomplete is refused.
  static Target from_text(std::string_view description);
  static Target from_proto(std::string_view bytes);

  const std::string& proto() const noexcept { return proto_; }

  /// "cuda" or "rocm".
  std::string platform() const;
  /// Such as "NVIDIA H100 80GB HBM3".
  std::string kind() const;
  std::string vendor() const;
  /// Such as "9.0" or "gfx942".
  std::string compute_capability() const;
  int core_count() const;
  /// The most that one block may opt in to.
  std::int64_t shared_memory_bytes() const;
  std::int64_t memory_bytes() const;

  bool operator==(const Target&) const = default;

 private:
  explicit Target(std::string proto);

  std::string proto_;
};

struct DescribedDevice {
  int id;
  /// Within its process.
  int local_id;
  int process_index;
  int partition_index;
  /// Its partition, its host within that, and its local id.
  std::array<int, 3> coords;
  /// A GPU has one core in XLA's sense.
  int core_index = 0;
  std::string kind;
  std::string display_string;
  std::string debug_string;
  // These are empty if the topology has no target.
  std::optional<std::string> vendor;
  std::optional<std::string> compute_capability;
  std::optional<int> core_count;
  std::optional<std::int64_t> shared_memory_bytes;
};

struct Layout {
  /// The axes, from the fastest-varying to the slowest.
  std::vector<std::int64_t> minor_to_major;
  /// 0 unless elements are packed into bytes.
  int element_bits = 0;
};

/// A cluster of one kind of GPU, which need not be present. Its size costs no memory.
class PJRUN_API Topology {
 public:
  static constexpr int unknown = -1;
  static constexpr int max_devices = 1 << 22;

  /// Each count is at least 1, or `unknown`.
  Topology(const Target& target, int partitions, int hosts_per_partition, int devices_per_host,
           bool is_subslice = false);

  /// TARGET or TARGET:PARTITIONSxHOSTSxDEVICES, such as "h100:2x4x8". TARGET is a name, or the path
  /// of a description file or of a saved topology.
  static Topology parse(std::string_view text);

  /// XLA's PjRtTopologyDescriptionProto. Equal topologies give equal bytes.
  static Topology from_proto(std::string_view bytes);
  std::string to_proto() const;

  const std::string& platform() const noexcept { return platform_; }
  const std::string& device_kind() const noexcept { return kind_; }
  /// XLA's proto may leave it out. Nothing can then be compiled for the topology.
  const std::optional<Target>& target() const noexcept { return target_; }
  int partitions() const noexcept { return counts_[0]; }
  int hosts_per_partition() const noexcept { return counts_[1]; }
  int devices_per_host() const noexcept { return counts_[2]; }
  bool is_subslice() const noexcept { return is_subslice_; }

  /// 0 if any count is unknown.
  int device_count() const noexcept;
  /// Throws for an id out of range.
  DescribedDevice device(int id) const;
  static Layout default_layout(const ArrayType& type);

  bool operator==(const Topology&) const = default;

 private:
  Topology() = default;
  void check_counts() const;

  std::string platform_;
  std::string kind_;
  std::optional<Target> target_;
  std::array<int, 3> counts_ = {};
  bool is_subslice_ = false;
  // What XLA's proto may add, kept for the way back.
  std::string platform_version_;
  std::string host_options_;
  int devices_per_process_ = 0;
};

}  // namespace pjrun
