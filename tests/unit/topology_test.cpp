#include "helpers/helpers.h"
#include "pjrt/deviceless.h"
#include "pjrt/named_values.h"
#include "pjrt/profiler.h"
#include "support/fail.h"
#include "support/host.h"
#include "support/proto.h"

namespace pjrun::test {
namespace {

using Topologies = Sandbox;

constexpr std::string_view small_gpu = R"(# A made-up GPU.
platform_name: "CUDA"  device_description_str: "Small #1"
gpu_device_info {
  threads_per_block_limit: 1024 threads_per_warp: 32 threads_per_core_limit: 2048
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 65536 shared_memory_per_core: 65536
  core_count: 4, fpus_per_core: 64; clock_rate_ghz: 1.5e+0
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  memory_bandwidth: 1000000000 l2_cache_size: 1048576 device_memory_size: 1073741824
  cuda_compute_capability { major: 8 minor: 6 }
}
)";

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  return std::string(text).replace(text.find(from), from.size(), to);
}

TEST_F(Topologies, PlaceEachDeviceWithItsTruePartition) {
  const Topology topology = Topology::parse("H100:2x3x4");
  ASSERT_EQ(topology.device_count(), 24);
  const DescribedDevice device = topology.device(17);
  EXPECT_THAT(device.coords, ElementsAre(1, 1, 1));
  EXPECT_THAT((std::array{device.local_id, device.process_index, device.partition_index,
                          device.core_index}),
              ElementsAre(1, 4, 1, 0));
  EXPECT_EQ(device.compute_capability, "9.0");
  for (const int id : {-1, 24})
    EXPECT_THAT(error_from([&] { topology.device(id); }), HasSubstr("24 devices"));
  EXPECT_THAT(Topology::parse("a100:100x125x8").device(99'999).coords, ElementsAre(99, 124, 7));
  EXPECT_EQ(Topology::parse("mi300x").device(0).compute_capability, "gfx942");
}

TEST_F(Topologies, PackSubByteTypes) {
  EXPECT_THAT(Topology::default_layout({ElementType::float32, {2, 3, 4}}).minor_to_major,
              ElementsAre(2, 1, 0));
  EXPECT_EQ(Topology::default_layout({ElementType::boolean, {2}}).element_bits, 0);
  EXPECT_EQ(Topology::default_layout({ElementType::int4, {2}}).element_bits, 4);
}

TEST_F(Topologies, ThatMakeNoSenseAreRefused) {
  for (const char* size : {"0x1x1", "-1x1x1", "-1x-1x1", "2000000000x2x1", "1000x1000x1000",
                           "99999999999x1x1", "2x2", "1x1x1x1"}) {
    EXPECT_THAT(error_from([&] { Topology::parse(std::string("h100:") + size); }), HasSubstr(size));
  }
  EXPECT_THAT(error_from([] { Topology::parse("h300:1x1x1"); }), HasSubstr("h100, h200"));
}

TEST_F(Topologies, SurviveXlasProtoWithUnknownCountsAndTheSubsliceFlag) {
  for (const std::string& name : Target::names()) {
    const Topology topology(Target::named(name), Topology::unknown, 2, 8, /*is_subslice=*/true);
    EXPECT_TRUE(Topology::from_proto(topology.to_proto()) == topology);
    EXPECT_TRUE(Topology::parse(write_file(folder / "saved.pb", topology.to_proto()).native()) ==
                topology);
    EXPECT_EQ(topology.device_count(), 0);
  }
  const std::string proto = Topology::parse("h100").to_proto();
  EXPECT_THAT(error_from([&] { Topology::from_proto(replaced(proto, "cuda", "host")); }),
              HasSubstr("'host'"));
  EXPECT_THAT(error_from([&] { Topology::from_proto(replaced(proto, "GpuTopo", "TpuTopo")); }),
              HasSubstr("TpuTopologyProto"));
  for (std::size_t size = 0; size < proto.size(); ++size)
    EXPECT_THROW(Topology::from_proto(proto.substr(0, size)), Error);
}

TEST_F(Topologies, ThatWereSavedEarlierStillOpen) {
  const Topology saved = Topology::parse(fixture("stored/h100-2x4x8.pb").native());
  EXPECT_EQ(saved.device_count(), 64);
  EXPECT_EQ(saved.device(63).core_count, 132);
}

TEST_F(Topologies, TakeADescriptionFileButNotAnIncompleteOne) {
  const Target target = Target::from_text(small_gpu);
  EXPECT_EQ(target.kind(), "Small #1");
  EXPECT_EQ(target.compute_capability(), "8.6");
  const fs::path file =
      write_file(folder / "gpu.txtpb",
                 "\xef\xbb\xbf" + replaced(small_gpu, "}\n}", "}\r\n newer { field: -1 } }"));
  EXPECT_TRUE(Topology::parse(file.native() + ":1x2x3") == Topology(target, 1, 2, 3));
  EXPECT_THAT(error_from([] {
                Target::from_text(replaced(small_gpu, "threads_per_warp", "threads_per_wrap"));
              }),
              HasSubstr("threads_per_warp"));
  EXPECT_THAT(
      error_from([] { Target::from_text(replaced(small_gpu, "count: 4", "count: \"4\"")); }),
      HasSubstr("line 6"));
  EXPECT_THAT(error_from([] { Target::from_text(small_gpu.substr(0, small_gpu.size() - 3)); }),
              HasSubstr("'}'"));
}

/// These need a real CUDA plugin, but no GPU. The longer checks name one.
class RealCudaPlugin : public Sandbox {
 protected:
  void SetUp() override {
    const std::optional<std::string> path = environment_variable("PJRUN_TEST_CUDA_PLUGIN");
    if (!path) GTEST_SKIP() << "PJRUN_TEST_CUDA_PLUGIN is not set";
    set_variable("TF_CPP_MIN_LOG_LEVEL", "3");
    plugin = &pjrt::Plugin::open(*path);
  }

  std::string serialized(PJRT_TopologyDescription* theirs) const {
    const auto reply =
        plugin->api().call(PJRUN_SLOT(TopologyDescription_Serialize), {.topology = theirs});
    std::string bytes(reply.serialized_bytes, reply.serialized_bytes_size);
    reply.serialized_topology_deleter(reply.serialized_topology);
    return bytes;
  }

  void expect_same_devices(const Topology& ours, PJRT_TopologyDescription* theirs) const {
    const pjrt::Api& api = plugin->api();
    const auto list =
        api.call(PJRUN_SLOT(TopologyDescription_GetDeviceDescriptions), {.topology = theirs});
    ASSERT_EQ(list.num_descriptions, ours.device_count());
    for (PJRT_DeviceDescription* about : std::span(list.descriptions, list.num_descriptions)) {
      const DescribedDevice device =
          ours.device(api.call(PJRUN_SLOT(DeviceDescription_Id), {.device_description = about}).id);
      EXPECT_EQ(api.call(PJRUN_SLOT(DeviceDescription_ProcessIndex), {.device_description = about})
                    .process_index,
                device.process_index);
      const auto debug =
          api.call(PJRUN_SLOT(DeviceDescription_DebugString), {.device_description = about});
      EXPECT_EQ(std::string(debug.debug_string, debug.debug_string_size), device.debug_string);
      const auto shown =
          api.call(PJRUN_SLOT(DeviceDescription_ToString), {.device_description = about});
      EXPECT_EQ(
          std::string(shown.to_string, shown.to_string_size),
          replaced(device.display_string, std::format("partition_index={}", device.partition_index),
                   "partition_index=0"));
      const auto listed =
          api.call(PJRUN_SLOT(DeviceDescription_Attributes), {.device_description = about});
      const Attributes expected = {{"coords", Shape(device.coords.begin(), device.coords.end())},
                                   {"device_vendor", *device.vendor},
                                   {"compute_capability", *device.compute_capability},
                                   {"core_count", *device.core_count},
                                   {"shared_memory_per_block_optin", *device.shared_memory_bytes}};
      EXPECT_THAT(pjrt::to_attributes(listed.attributes, listed.num_attributes),
                  testing::IsSupersetOf(expected));
    }
  }

  const pjrt::Plugin* plugin = nullptr;
};

TEST_F(RealCudaPlugin, ReadsOurTopologies) {
  for (const char* name : {"a100:1x1x1", "h100:2x3x4", "h200:3x1x2", "b200:1x2x8"}) {
    const Topology ours = Topology::parse(name);
    const pjrt::DescribedTopology theirs = pjrt::deserialize_topology(*plugin, ours.to_proto());
    expect_same_devices(ours, theirs.get());
    expect_same_devices(Topology::from_proto(serialized(theirs.get())), theirs.get());
  }
  const Topology unsized(Target::named("h100"), Topology::unknown, Topology::unknown,
                         Topology::unknown);
  EXPECT_EQ(Topology::from_proto(
                serialized(pjrt::deserialize_topology(*plugin, unsized.to_proto()).get()))
                .partitions(),
            Topology::unknown);
}

TEST_F(RealCudaPlugin, WritesTopologiesThatWeReadAndWriteAgainUnchanged) {
  const Attributes options = {{"target_config", std::string(small_gpu)}, {"topology", "2x2x3"}};
  const std::vector<PJRT_NamedValue> values = pjrt::to_named_values(options);
  PJRT_TopologyDescription* theirs =
      plugin->api()
          .call(PJRUN_SLOT(TopologyDescription_Create),
                {.create_options = values.data(), .num_options = values.size()})
          .topology;
  expect_same_devices(Topology(Target::from_text(small_gpu), 2, 2, 3), theirs);
  EXPECT_EQ(Topology::from_proto(serialized(theirs)).to_proto(), serialized(theirs));

  // A live device's target is captured from this same attribute.
  const auto listed =
      plugin->api().call(PJRUN_SLOT(TopologyDescription_Attributes), {.topology = theirs});
  const Attributes attributes = pjrt::to_attributes(listed.attributes, listed.num_attributes);
  EXPECT_TRUE(Target::from_text(std::get<std::string>(attributes.at("target_config"))) ==
              Target::from_text(small_gpu));
  plugin->api().call(PJRUN_SLOT(TopologyDescription_Destroy), {.topology = theirs});
}

TEST_F(RealCudaPlugin, GivesAProfileThatIsAWholeProto) {
  pjrt::Profiler profiler(*plugin);
  EXPECT_FALSE(Proto(profiler.finish()).fields().empty());
}

}  // namespace
}  // namespace pjrun::test
