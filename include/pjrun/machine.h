#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pjrun/api.h"
#include "pjrun/device.h"

namespace pjrun {

struct NumaNode {
  /// The operating system's number. There may be gaps.
  int id = 0;
  /// The operating system's processor numbers. Empty for a node that has only memory.
  std::vector<int> cores;
  std::uint64_t memory_bytes = 0;
};

enum class Ecc { unknown, absent, off, on };

struct Accelerator {
  std::string name;
  /// "cuda", "rocm", "oneapi" or "tpu", or empty if no plugin is known to serve it.
  std::string platform;
  /// Such as "0000:34:00.0". The MIG instances of one GPU are devices of their own with its
  /// address.
  std::string pci;
  std::optional<int> numa_node;
  /// A bus is the devices of one NUMA node. They count from 0 in node order, and the devices
  /// whose node is unknown form the last.
  int bus = 0;
  std::vector<int> cores;
  Ecc ecc = Ecc::unknown;
  /// This process's CUDA ordinal for it. Empty if CUDA_VISIBLE_DEVICES hides it.
  std::optional<int> cuda_ordinal;
  /// Of its PCIe link, in bytes a second.
  std::optional<double> pcie_bandwidth;
};

enum class LinkKind { none, self, pcie, nvlink, nvswitch, xgmi, xelink };

struct Link {
  LinkKind kind = LinkKind::none;
  /// Bytes a second, one way.
  std::optional<double> bandwidth;
};

PJRUN_API std::string_view to_string(Ecc ecc);
PJRUN_API std::string_view to_string(LinkKind kind);

/// A host's NUMA nodes, accelerators and the links between them, as a plain value.
struct PJRUN_API Machine {
  /// By id.
  std::vector<NumaNode> numa_nodes;
  /// In PCI order. The functions below take and give indices into this.
  std::vector<Accelerator> devices;
  /// `links[a][b]` is how device a reaches the memory of device b.
  std::vector<std::vector<Link>> links;

  /// Asks hwloc, and NVIDIA's driver where it is installed.
  static Machine this_host();
  /// Reads what `lstopo --whole-io FILE.xml` wrote.
  static Machine from_xml(const std::filesystem::path& path);

  bool are_peers(std::size_t from, std::size_t to) const;
  int bus_count() const;
  std::optional<std::size_t> first_device_of_bus(int bus) const;
  std::optional<std::size_t> first_device_of_node(int numa_node) const;
  /// The accelerator behind one of a runtime's CUDA devices.
  std::optional<std::size_t> find(const Device& device) const;

  /// One for each device that has ECC and has it off.
  std::vector<std::string> warnings() const;
  std::string to_svg() const;
};

// These take devices of `Machine::this_host()`.

/// Runs the calling thread on the cores near the device, and prefers that node for the memory
/// that it touches from now on, such as a Call's.
PJRUN_API void bind_thread_near(const Accelerator& device);
/// Moves the pages that hold these bytes to the device's node.
PJRUN_API void bind_memory_near(std::span<const std::byte> memory, const Accelerator& device);

/// Lets CUDA code on `from` address the memory of `to`. Doing it again is harmless.
PJRUN_API void enable_peer_access(const Accelerator& from, const Accelerator& to);
/// A CUstream in the device's primary context: the same one for the life of the process.
PJRUN_API void* default_stream(const Accelerator& device);

}  // namespace pjrun
