#include <dlpack/dlpack.h>

#include <thread>

#include "helpers/helpers.h"
#include "runtime/dlpack_abi.h"
#include "stablehlo/program.h"

namespace pjrun::test {
namespace {

/// On the CPU's engines, and on the fake GPU.
class DeviceArrays : public Sandbox, public testing::WithParamInterface<std::string> {
 protected:
  bool on_gpu() const { return GetParam() == "gpu"; }

  Function load_sum() const {
    return runtime.load_from_memory(
        "func.func @main(%a: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<2xf32> {"
        "%y = stablehlo.add %a, %b : tensor<2xf32> return %y : tensor<2xf32> }",
        {.engine = GetParam() == "pjrt" ? Engine::pjrt : Engine::automatic});
  }

  const Runtime runtime{
      {.plugins = on_gpu() ? std::vector{fake_plugin("cuda")} : std::vector<fs::path>(),
       .on_warning = [](std::string_view) {}}};
};

TEST_P(DeviceArrays, CarryStateFromLaunchToLaunch) {
  Function sum = load_sum();
  sum.bind(1, sum.upload(1, std::vector<float>{1, 2}));
  const DeviceArray start = sum.upload(0, std::vector<float>{10, 20});
  DeviceArray state = start;
  for (int step = 0; step < 3; ++step) state = sum.launch({state})[0];
  state.wait();
  EXPECT_TRUE(state.is_ready());
  EXPECT_TRUE(state.to_host() == Array({2}, {13.F, 26.F}));
  EXPECT_TRUE(start.to_host() == Array({2}, {10.F, 20.F}));
  EXPECT_EQ(state.shards().at(0).device, sum.device());
  EXPECT_THAT(error_from([&] { sum.launch({}); }), HasSubstr("takes 1 argument"));
  EXPECT_TRUE(sum.call_async({Array({2}, {1.F, 1.F})}).get()[0] == Array({2}, {2.F, 3.F}));
}

TEST_P(DeviceArrays, WorkBesideFoldedWeights) {
  // Its module has no platform, and so runs on the fake GPU too.
  const Program add{SharedBytes(read_file(model("add")))};
  const Function sum = runtime.load_folded(write_file(folder / "add.mlirbc", add.module().view()),
                                           {{"arr_1", Array({4}, {1.F, 2.F, 3.F, 4.F})}});
  EXPECT_EQ(sum.device(), on_gpu() ? "cuda:0" : "cpu:0");
  const DeviceArray ones = sum.upload(0, std::vector<float>(4, 1));
  EXPECT_TRUE(sum.launch({ones})[0].to_host() == Array({4}, {2.F, 3.F, 4.F, 5.F}));
}

TEST_P(DeviceArrays, UseTheCallersMemoryAndLetGoOfIt) {
  const auto mine = std::make_shared<Array>(Shape{2}, std::vector<float>{1, 2});
  {
    const DeviceArray lent = runtime.view(mine->type(), {mine, mine->bytes().data()});
    EXPECT_EQ(lent.data(), mine->bytes().data());
    int waits_on_stream = 0;
    const DeviceArray result = load_sum().launch({lent, lent})[0];
    EXPECT_EQ(static_cast<const float*>(result.data(&waits_on_stream))[1], 4);
    EXPECT_EQ(waits_on_stream, on_gpu() ? 1 : 0);
    EXPECT_THROW(load_sum().launch(
                     {lent, runtime.view({ElementType::int32, {2}}, {mine, mine->bytes().data()})}),
                 Error);
  }
  EXPECT_TRUE(eventually([&] { return mine.use_count() == 1; }));
}

TEST_P(DeviceArrays, PassThroughDlpackWithNoCopy) {
  const DeviceArray original = load_sum().upload(0, std::vector<float>{5, 6});
  DLManagedTensor* tensor = original.to_dlpack();
  EXPECT_EQ(tensor->dl_tensor.device.device_type, on_gpu() ? kDLCUDA : kDLCPU);
  EXPECT_EQ(tensor->dl_tensor.dtype.code, kDLFloat);
  const DeviceArray again = runtime.from_dlpack(tensor);
  EXPECT_EQ(again.data(), original.data());
  EXPECT_TRUE(again.to_host() == original.to_host());

  std::int64_t stride = 2;
  tensor = original.to_dlpack();
  tensor->dl_tensor.strides = &stride;
  EXPECT_THAT(error_from([&] { runtime.from_dlpack(tensor); }), HasSubstr("contiguous"));
}

TEST_P(DeviceArrays, PassThroughDlpack1AsReadOnly) {
  const auto bytes = std::make_shared<Array>(ArrayType(ElementType::float8_e4m3fn, {4}));
  const DeviceArray original = runtime.view(bytes->type(), {bytes, bytes->bytes().data()});
  DLManagedTensorVersioned* lent = original.to_dlpack_versioned();
  auto* tensor = reinterpret_cast<dlpack::VersionedTensor*>(lent);
  EXPECT_EQ(tensor->flags, dlpack::read_only_flag);
  EXPECT_EQ(tensor->dl_tensor.dtype.code, dlpack::float8_e4m3fn);
  if (on_gpu()) tensor->dl_tensor.device.device_type = kDLCUDAManaged;
  const DeviceArray again = runtime.from_dlpack_versioned(lent);
  EXPECT_EQ(again.type(), original.type());
  EXPECT_EQ(again.data(), original.data());

  lent = original.to_dlpack_versioned();
  reinterpret_cast<dlpack::VersionedTensor*>(lent)->major = 2;
  EXPECT_THAT(error_from([&] { runtime.from_dlpack_versioned(lent); }), HasSubstr("DLPack 2"));
}

INSTANTIATE_TEST_SUITE_P(Places, DeviceArrays, testing::Values("auto", "pjrt", "gpu"),
                         [](const auto& place) { return place.param; });

using ShardedArrays = Sandbox;

TEST_F(ShardedArrays, AreTakenAndGivenWholeOrInShards) {
  Function function = Runtime().load(model("sharded"));
  expect_jax_results(Runtime().load(model("sharded")), "sharded");
  const std::vector<ShardInfo> wanted = function.shards_of("x");
  ASSERT_EQ(wanted.size(), 4);
  EXPECT_EQ(wanted[3].device, "cpu:3");
  EXPECT_THAT(wanted[1].offset, ElementsAre(0, 2));
  EXPECT_THAT(wanted[1].shape, ElementsAre(1, 2));

  std::vector<Array> shards;
  for (const float value : {1.F, 2.F, 3.F, 4.F}) shards.push_back(Array({1, 2}, {value, value}));
  const DeviceArray x = function.upload_shards("x", shards);
  EXPECT_TRUE(x.to_host() == Array({2, 4}, {1.F, 1.F, 2.F, 2.F, 3.F, 3.F, 4.F, 4.F}));
  const std::vector<DeviceArray> results = function.launch({x});
  EXPECT_TRUE(results[0].shard(2).to_host() == Array({1, 2}, {6.F, 6.F}));
  EXPECT_TRUE(results[1].to_host() == Array({}, {20.F}));
  EXPECT_TRUE(function.launch({results[0]})[1].to_host() == Array({}, {40.F}));
  EXPECT_THAT(error_from([&] { results[0].data(); }), HasSubstr("sharded"));
  EXPECT_THAT(error_from([&] { function.upload_shards("x", std::span(shards).first(3)); }),
              HasSubstr("4 shards"));
}

TEST_F(ShardedArrays, TakeManyLaunchesFromSeveralThreads) {
  const Function function = Runtime().load(model("sharded"));
  const DeviceArray x = function.upload("x", std::vector<float>(8, 1));
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      std::vector<DeviceArray> sums;
      for (int i = 0; i < (is_sanitized ? 10 : 300); ++i) sums.push_back(function.launch({x})[1]);
      EXPECT_TRUE(sums.back().to_host() == Array({}, {8.F}));
    });
  }
}

TEST_F(ShardedArrays, NeedEnoughDevices) {
  EXPECT_THAT(
      error_from([&] { Runtime({.plugins = {fake_plugin("cuda")}}).load(model("sharded")); }),
      HasSubstr("4 devices, and there are 2"));
  EXPECT_THAT(
      error_from([&] { Runtime().compile(model("sharded"), {"h100:1x1x2"}, folder / "b"); }),
      HasSubstr("4 devices, and the topology has 2"));
}

using Gpus = Sandbox;

TEST_F(Gpus, TakeAPointerOnAStreamOfTheUsers) {
  open_fake_driver();
  const Runtime runtime({.plugins = {fake_plugin("cuda")}});
  const auto mine = std::make_shared<Array>(Shape{2}, std::vector<float>{1, 2});
  int stream = 7;
  const DeviceArray lent = runtime.view(mine->type(), {mine, mine->bytes().data()}, {}, &stream);
  EXPECT_TRUE(runtime.from_dlpack(lent.to_dlpack(), &stream).to_host() == *mine);
}

TEST_F(Gpus, GiveTheSizesWhenOutOfMemory) {
  const Function function =
      Runtime({.plugins = {fake_plugin("cuda full")}, .on_warning = [](std::string_view) {}})
          .load(model("by_platform"));
  EXPECT_THAT(error_from([&] { function(std::vector<float>(2)); }, ErrorCode::resource_exhausted),
              HasSubstr("8 B for arguments, 8 B for results"));
}

TEST_F(Gpus, HaveProfilersAndTargetsWhereTheCpuHasNone) {
  EXPECT_THAT(error_from([] { Profile(Runtime(), "cpu"); }, ErrorCode::unimplemented),
              HasSubstr("profiling"));
  EXPECT_THROW(Runtime().target("cpu"), Error);
}

}  // namespace
}  // namespace pjrun::test
