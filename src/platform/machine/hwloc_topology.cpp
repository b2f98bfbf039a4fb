#include "platform/machine/hwloc_topology.h"

#include <array>
#include <cerrno>

#include "platform/machine/presence.h"
#include "support/code_table.h"
#include "support/fail.h"

namespace pjrun {
namespace {

constexpr unsigned display_class = 0x03;
constexpr unsigned accelerator_class = 0x12;
constexpr int max_processor_number = 1 << 16;

constexpr auto gpu_vendors = std::to_array<std::pair<unsigned, std::string_view>>(
    {{0x10de, "cuda"}, {0x1002, "rocm"}, {0x8086, "oneapi"}});

// hwloc's matrices of megabytes a second.
constexpr auto link_matrices =
    std::to_array<std::pair<const char*, LinkKind>>({{"NVLinkBandwidth", LinkKind::nvlink},
                                                     {"XGMIBandwidth", LinkKind::xgmi},
                                                     {"XeLinkBandwidth", LinkKind::xelink}});

std::vector<int> members_of(hwloc_const_bitmap_t set) {
  std::vector<int> members;
  // A bitmap may be infinite.
  for (int i = hwloc_bitmap_first(set); i >= 0 && i < max_processor_number;
       i = hwloc_bitmap_next(set, i))
    members.push_back(i);
  return members;
}

std::string address_of(const hwloc_obj& device) {
  const auto& pci = device.attr->pcidev;
  return format_pci_address(pci.domain, pci.bus, pci.dev, pci.func);
}

/// hwloc gives high-bandwidth and CXL memory the cores of the ordinary node before it.
bool has_cores(const hwloc_obj& node) {
  return node.prev_sibling == nullptr && hwloc_bitmap_iszero(node.cpuset) == 0;
}

std::optional<std::string_view> platform_of(const hwloc_obj& device) {
  const auto& pci = device.attr->pcidev;
  if (is_tpu(pci.vendor_id, pci.device_id)) return "tpu";
  const unsigned base_class = pci.class_id >> 8;
  const auto platform = second_for(gpu_vendors, pci.vendor_id);
  if (base_class == accelerator_class) return platform == "oneapi" ? "" : platform.value_or("");
  return base_class == display_class ? platform : std::nullopt;
}

std::string name_of(hwloc_obj& device) {
  for (hwloc_obj_t child = device.io_first_child; child != nullptr; child = child->next_sibling) {
    for (const char* key : {"GPUModel", "LevelZeroModel"}) {
      if (const char* model = hwloc_obj_get_info_by_name(child, key)) return model;
    }
  }
  if (const char* model = hwloc_obj_get_info_by_name(&device, "PCIDevice")) return model;
  return std::format("PCI device {:04x}:{:04x}", device.attr->pcidev.vendor_id,
                     device.attr->pcidev.device_id);
}

Accelerator describe(hwloc_topology_t topology, hwloc_obj& object, std::string_view platform) {
  hwloc_const_cpuset_t nearby = hwloc_get_non_io_ancestor_obj(topology, &object)->cpuset;
  Accelerator device = {
      .name = name_of(object), .platform = std::string(platform), .cores = members_of(nearby)};
  if (object.attr->pcidev.linkspeed > 0)
    device.pcie_bandwidth = 1e9 * object.attr->pcidev.linkspeed;
  // It stays unknown where the device hangs above several nodes.
  for (hwloc_obj_t node = nullptr;
       (node = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, node)) != nullptr;) {
    if (has_cores(*node) && hwloc_bitmap_intersects(nearby, node->cpuset) != 0) {
      if (hwloc_bitmap_isincluded(nearby, node->cpuset) != 0) device.numa_node = node->os_index;
      break;
    }
  }
  return device;
}

/// Empty for a processor.
std::string end_of_link(const hwloc_obj* object) {
  while (object != nullptr && object->type != HWLOC_OBJ_PCI_DEVICE) object = object->parent;
  if (object == nullptr) return {};
  const bool is_switch =
      object->subtype != nullptr && std::string_view(object->subtype) == "NVSwitch";
  return is_switch ? Survey::switch_fabric : address_of(*object);
}

void add_links(hwloc_topology_t topology, const char* name, LinkKind kind, Survey& survey) {
  unsigned count = 1;
  hwloc_distances_s* matrix = nullptr;
  if (hwloc_distances_get_by_name(topology, name, &count, &matrix, 0) != 0 || count == 0) return;
  for (std::size_t from = 0; from < matrix->nbobjs; ++from) {
    for (std::size_t to = 0; to < matrix->nbobjs; ++to) {
      const auto megabytes = static_cast<double>(matrix->values[from * matrix->nbobjs + to]);
      if (megabytes > 0)
        survey.add_link({end_of_link(matrix->objs[from]), end_of_link(matrix->objs[to])}, kind,
                        1e6 * megabytes);
    }
  }
  hwloc_distances_release(topology, matrix);
}

}  // namespace

HwlocTopology::HwlocTopology() : topology_(nullptr, hwloc_topology_destroy) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw std::bad_alloc();
  topology_.reset(topology);
  hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
  // Otherwise a container's limits would hide the nodes that devices hang from.
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
}

HwlocTopology HwlocTopology::this_host() {
  HwlocTopology topology;
  // These would contact X displays and start drivers, to tell nothing that is needed here.
  for (const char* component : {"gl", "opencl", "cuda"}) {
    hwloc_topology_set_components(topology.get(), HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                  component);
  }
  if (hwloc_topology_load(topology.get()) != 0) fail_with_errno(errno, "map this machine");
  return topology;
}

HwlocTopology HwlocTopology::from_xml(const std::string& xml) {
  HwlocTopology topology;
  if (hwloc_topology_set_xmlbuffer(topology.get(), xml.c_str(), static_cast<int>(xml.size() + 1)) !=
          0 ||
      hwloc_topology_load(topology.get()) != 0) {
    reject(
        "it is truncated, damaged or not hwloc's XML; write one with 'lstopo --whole-io FILE.xml'");
  }
  return topology;
}

Survey HwlocTopology::survey() const {
  Survey survey;
  for (hwloc_obj_t node = nullptr;
       (node = hwloc_get_next_obj_by_type(get(), HWLOC_OBJ_NUMANODE, node)) != nullptr;) {
    survey.numa_nodes.push_back({static_cast<int>(node->os_index),
                                 has_cores(*node) ? members_of(node->cpuset) : std::vector<int>(),
                                 node->attr->numanode.local_memory});
  }
  for (hwloc_obj_t device = nullptr; (device = hwloc_get_next_pcidev(get(), device)) != nullptr;) {
    if (const auto platform = platform_of(*device))
      survey.devices[address_of(*device)] = describe(get(), *device, *platform);
  }
  for (const auto& [name, kind] : link_matrices) add_links(get(), name, kind, survey);
  return survey;
}

}  // namespace pjrun
