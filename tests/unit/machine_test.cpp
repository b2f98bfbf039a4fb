#include <sched.h>

#include <thread>

#include "helpers/helpers.h"
#include "support/fail.h"
#include "support/shared_library.h"

namespace pjrun::test {
namespace {

std::string gpu_xml(int bus) {
  return std::format(
      R"(<object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[{0:02x}-{0:02x}]">
<object type="PCIDev" pci_busid="0000:{0:02x}:00.0" pci_type="0302 [10de:1db8] [10de:131d] a1" pci_link_speed="16"/>
</object>
)",
      bus);
}

std::string sets(int cores, int nodes) {
  return std::format(
      R"(cpuset="{0:#x}" complete_cpuset="{0:#x}" nodeset="{1:#x}" complete_nodeset="{1:#x}")",
      cores, nodes);
}

std::string package_xml(int core, const std::vector<int>& nodes, std::string_view devices) {
  int all = 0;
  std::string inside;
  for (const int node : nodes) {
    all |= 1 << node;
    inside +=
        std::format("<object type=\"NUMANode\" os_index=\"{}\" {} local_memory=\"1073741824\"/>\n",
                    node, sets(1 << core, 1 << node));
  }
  return std::format(
      "<object type=\"Package\" os_index=\"{0}\" {1}>\n{2}<object type=\"PU\" os_index=\"{0}\" "
      "{1}/>\n{3}</object>\n",
      core, sets(1 << core, all), inside, devices);
}

/// Nodes 0 and 8 have cores, and node 9 only memory. The GPUs are where the fake drivers have them.
std::string sparse_machine_xml() {
  return std::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
<object type="Machine" os_index="0" {} allowed_cpuset="0x3" allowed_nodeset="0x301">
{}{}{}</object>
</topology>
)",
                     sets(3, 0x301), package_xml(0, {0}, gpu_xml(0x86)),
                     package_xml(1, {8, 9}, gpu_xml(0x17) + gpu_xml(0x3b)), gpu_xml(0xaf));
}

template <class Member>
auto each(const Machine& machine, Member member) {
  std::vector<std::remove_cvref_t<std::invoke_result_t<Member, Accelerator>>> values;
  for (const Accelerator& device : machine.devices) values.push_back(device.*member);
  return values;
}

class Machines : public Sandbox {
 protected:
  /// Makes this host look like the sparse machine, with NVIDIA's drivers.
  Machine fake_host() {
    set_variable("HWLOC_XMLFILE", xml);
    for (const char* driver : {"libcuda.so.1", "libnvidia-ml.so.1"}) open_fake_driver(driver);
    return Machine::this_host();
  }

  const fs::path xml = write_file(folder / "machine.xml", sparse_machine_xml());
};

TEST_F(Machines, HandleSparseMemoryOnlyAndUnknownNodes) {
  const Machine machine = Machine::from_xml(xml);
  EXPECT_THAT(each(machine, &Accelerator::pci),
              ElementsAre("0000:17:00.0", "0000:3b:00.0", "0000:86:00.0", "0000:af:00.0"));
  EXPECT_THAT(each(machine, &Accelerator::numa_node), ElementsAre(8, 8, 0, std::nullopt));
  EXPECT_THAT(each(machine, &Accelerator::bus), ElementsAre(1, 1, 0, 2));
  EXPECT_THAT(machine.devices[0].cores, ElementsAre(1));
  EXPECT_THAT(machine.numa_nodes.at(2).cores, IsEmpty());
  EXPECT_EQ(machine.bus_count(), 3);
  EXPECT_EQ(machine.first_device_of_bus(0), 2);
  EXPECT_EQ(machine.first_device_of_node(8), 0);
  EXPECT_EQ(machine.first_device_of_node(9), std::nullopt);
  EXPECT_TRUE(machine.are_peers(3, 3));
  EXPECT_FALSE(machine.are_peers(0, 1));
  EXPECT_THROW(machine.are_peers(0, 4), Error);
}

TEST_F(Machines, AreReadAsWindowsSavesThemAndRefusedIfDamaged) {
  std::string windows = "\xef\xbb\xbf";
  for (const char c : sparse_machine_xml()) windows += c == '\n' ? "\r\n" : std::string(1, c);
  EXPECT_EQ(Machine::from_xml(write_file(xml, windows)).devices.size(), 4);
  for (const std::string& damaged :
       {std::string(), std::string("<html/>"), windows.substr(0, windows.size() / 2)}) {
    EXPECT_THAT(error_from([&] { Machine::from_xml(write_file(xml, damaged)); }),
                HasSubstr("lstopo"));
  }
}

TEST_F(Machines, TakeEccAndLinksFromTheDrivers) {
  const Machine machine = fake_host();
  EXPECT_THAT(each(machine, &Accelerator::ecc),
              ElementsAre(Ecc::off, Ecc::on, Ecc::absent, Ecc::off));
  EXPECT_THAT(machine.warnings(),
              ElementsAre(HasSubstr("0000:17:00.0"), HasSubstr("0000:af:00.0")));
  EXPECT_EQ(machine.links[0][1].kind, LinkKind::nvlink);
  EXPECT_EQ(machine.links[0][1].bandwidth, 50e9);
  EXPECT_EQ(machine.links[3][2].kind, LinkKind::pcie);
  EXPECT_EQ(machine.links[3][2].bandwidth, 16e9);
  EXPECT_FALSE(machine.are_peers(1, 2));
  EXPECT_THAT(machine.to_svg(), AllOf(HasSubstr("Fake &lt;GPU&gt; 0"), HasSubstr("memory only"),
                                      HasSubstr("node unknown")));
}

TEST_F(Machines, MapRuntimeDevicesUnderCudaVisibleDevices) {
  set_variable("CUDA_VISIBLE_DEVICES", "3,1");
  const Machine machine = fake_host();
  const Runtime runtime({.plugins = {fake_plugin("cuda")}});
  EXPECT_EQ(machine.find(runtime.device("cuda:0")), 3);
  EXPECT_EQ(machine.find(runtime.device("cuda:1")), 1);
  EXPECT_THAT(error_from([&] { default_stream(machine.devices[0]); }),
              HasSubstr("CUDA_VISIBLE_DEVICES"));
}

TEST_F(Machines, ListEachMigInstanceOfAGpu) {
  set_variable("CUDA_VISIBLE_DEVICES", "1,1,2");
  const Machine machine = fake_host();
  EXPECT_THAT(each(machine, &Accelerator::cuda_ordinal),
              ElementsAre(std::nullopt, 0, 1, 2, std::nullopt));
  EXPECT_EQ(machine.devices[1].pci, "0000:3b:00.0");
  EXPECT_EQ(machine.devices[2].pci, "0000:3b:00.0");
  EXPECT_EQ(machine.devices[2].numa_node, 8);
  EXPECT_FALSE(machine.are_peers(1, 2));
}

TEST_F(Machines, EnablePeersTwiceAndKeepOneStreamADevice) {
  const std::vector<Accelerator> gpus = fake_host().devices;
  enable_peer_access(gpus[0], gpus[1]);
  enable_peer_access(gpus[0], gpus[1]);
  EXPECT_THAT(error_from([&] { enable_peer_access(gpus[0], gpus[2]); }), HasSubstr("cannot reach"));
  EXPECT_EQ(default_stream(gpus[2]), default_stream(gpus[2]));
  EXPECT_EQ(*static_cast<int*>(default_stream(gpus[3])), 3);
  void* context = &context;
  SharedLibrary("libcuda.so.1").get<int(void**)>("cuCtxGetCurrent")(&context);
  EXPECT_EQ(context, nullptr);
}

TEST_F(Machines, BindOnlyTheCallingThread) {
  const auto allowed_cores = [] {
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    return CPU_COUNT(&cores);
  };
  const int before = allowed_cores();
  const Accelerator device = {.numa_node = Machine::this_host().numa_nodes.at(0).id,
                              .cores = {sched_getcpu()}};
  std::jthread([&] {
    bind_thread_near(device);
    bind_memory_near(Array({ElementType::uint8, {1 << 16}}).bytes(), device);
    EXPECT_EQ(allowed_cores(), 1);
    EXPECT_EQ(sched_getcpu(), device.cores[0]);
  }).join();
  EXPECT_EQ(allowed_cores(), before);
}

}  // namespace
}  // namespace pjrun::test
