#include <cerrno>

#include "pjrun/machine.h"
#include "platform/machine/cuda_driver.h"
#include "platform/machine/hwloc_topology.h"
#include "support/fail.h"

namespace pjrun {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Bitmap bitmap_of(std::span<const int> members) {
  Bitmap bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (!bitmap) throw std::bad_alloc();
  for (const int member : members) {
    if (member < 0) reject("there is no core or node {}", member);
    hwloc_bitmap_set(bitmap.get(), member);
  }
  return bitmap;
}

hwloc_topology_t host_topology() {
  static const HwlocTopology topology = HwlocTopology::this_host();
  return topology.get();
}

/// With one node there is nothing to choose, and containers often forbid the call.
Bitmap node_to_prefer(const Accelerator& device) {
  if (!device.numa_node || hwloc_get_nbobjs_by_type(host_topology(), HWLOC_OBJ_NUMANODE) == 1)
    return {nullptr, hwloc_bitmap_free};
  return bitmap_of({&*device.numa_node, 1});
}

int cuda_ordinal_of(const Accelerator& device) {
  if (device.cuda_ordinal) return *device.cuda_ordinal;
  fail(ErrorCode::failed_precondition,
       "the device at {} is not one that CUDA shows this process; check CUDA_VISIBLE_DEVICES",
       device.pci);
}

}  // namespace

void bind_thread_near(const Accelerator& device) {
  if (!device.cores.empty() && hwloc_set_cpubind(host_topology(), bitmap_of(device.cores).get(),
                                                 HWLOC_CPUBIND_THREAD) != 0) {
    fail_with_errno(errno, "bind this thread to the cores near", device.pci);
  }
  const Bitmap node = node_to_prefer(device);
  if (node && hwloc_set_membind(host_topology(), node.get(), HWLOC_MEMBIND_BIND,
                                HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET) != 0) {
    fail_with_errno(errno, "prefer the memory near", device.pci);
  }
}

void bind_memory_near(std::span<const std::byte> memory, const Accelerator& device) {
  const Bitmap node = node_to_prefer(device);
  if (node && hwloc_set_area_membind(host_topology(), memory.data(), memory.size(), node.get(),
                                     HWLOC_MEMBIND_BIND,
                                     HWLOC_MEMBIND_MIGRATE | HWLOC_MEMBIND_BYNODESET) != 0) {
    fail_with_errno(errno, "move memory near", device.pci);
  }
}

void enable_peer_access(const Accelerator& from, const Accelerator& to) {
  const int source = cuda_ordinal_of(from);
  const int target = cuda_ordinal_of(to);
  if (source == target) return;
  const CudaDriver& driver = CudaDriver::get();
  if (!driver.can_access_peer(source, target)) {
    fail(ErrorCode::failed_precondition,
         "the device at {} cannot reach the one at {}; 'pjrun machine' shows the peers", from.pci,
         to.pci);
  }
  driver.enable_peer_access(source, target);
}

void* default_stream(const Accelerator& device) {
  const int ordinal = cuda_ordinal_of(device);
  return CudaDriver::get().default_stream(ordinal);
}

}  // namespace pjrun
