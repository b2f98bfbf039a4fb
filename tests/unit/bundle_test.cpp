#include "plan/bundle.h"

#include <format>

#include "helpers/helpers.h"
#include "platform/machine/instruction_set.h"

namespace pjrun::test {
namespace {

class Bundles : public OnEachEngine {
 protected:
  /// It cannot compile, and records its warnings.
  Runtime without_worker() {
    return Runtime(
        {.cache = {.enabled = false}, .worker = folder / "absent", .on_warning = record});
  }
  Runtime with_worker() { return Runtime({.on_warning = record}); }

  void change_bundle(const std::function<void(Bundle&)>& change) const {
    Bundle contents = Bundle::read(SharedBytes(read_file(bundle)));
    change(contents);
    replace_file(bundle, [&](const File& file) { contents.write(file); });
  }

  const fs::path bundle = folder / "model.pjrun";
  std::vector<std::string> warnings;
  std::function<void(std::string_view)> record = [this](std::string_view text) {
    warnings.emplace_back(text);
  };
};

TEST_P(Bundles, LoadWithNoCompile) {
  if (!has_direct_engine()) GTEST_SKIP() << "another plugin is tried in the worker";
  for (const char* name : {"dense", "kalman", "spectrum", "by_platform"}) {
    const std::vector<BundledCode> report =
        Runtime().compile(model(name), {"cpu"}, bundle, {.engine = GetParam()});
    EXPECT_GT(report.at(0).memory_needed, 0);
    const Function function = without_worker().load(bundle);
    EXPECT_EQ(function.engine(), GetParam());
    expect_jax_results(function, name);
  }
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_THAT(Bundle::read(SharedBytes(read_file(bundle))).entries[0].features,
              Not(testing::Contains("avx512f")));
}

TEST_P(Bundles, HoldSeveralShapesAndCompileOthers) {
  Runtime().compile(model("symbolic"), {"cpu:native"}, bundle,
                    {.engine = GetParam(),
                     .shapes = {{{"batch", 1}, {"width", 2}}, {{"batch", 3}, {"width", 2}}}});
  EXPECT_EQ(inspect(bundle).bundled_code.size(), 2);
  const Function strict = with_worker().load(bundle, {.compile_new_shapes = false});
  EXPECT_EQ(strict.specialize({{"batch", 3}, {"width", 2}}).engine(), GetParam());
  EXPECT_THROW(strict.specialize({{"batch", 2}, {"width", 2}}), Error);
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_TRUE(with_worker().load(bundle)(Array({1, 1}, {2.F}), Array({1}, {3.F}))[0] ==
              Array({1}, {6.F}));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("other shapes")));
}

TEST_P(Bundles, CompileTheirSourceWhereTheCodeDoesNotFitAndSaySo) {
  Runtime().compile(model("dense"), {"cpu"}, bundle, {.engine = GetParam()});
  change_bundle([](Bundle& contents) { contents.entries[0].features.emplace_back("avx2048"); });
  expect_jax_results(with_worker().load(bundle), "dense");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("avx2048")));
}

TEST_P(Bundles, AreRefusedIfDamaged) {
  Runtime().compile(model("add"), {"cpu"}, bundle, {.engine = GetParam()});
  const std::string whole = read_file(bundle);
  for (std::size_t at = 6; at < whole.size() - 16; at += 1 + at / 8) {
    std::string flipped = whole;
    flipped[at] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, at)}) {
      EXPECT_THAT(error_from([&] { Runtime().load_from_memory(damaged); }), HasSubstr("damaged"))
          << at;
    }
  }
}

TEST_P(Bundles, AreNotWrittenForATargetThatCannotRunThem) {
  const auto refusal = [&](std::string_view name, const std::string& target) {
    return error_from(
        [&] { Runtime().compile(model(name), {"cpu", target}, bundle, {.engine = GetParam()}); });
  };
  EXPECT_THAT(refusal("add", "h100"), HasSubstr("platforms=[\"cuda\"]"));
  EXPECT_THAT(refusal("add", "cpu:z80"), HasSubstr("cpu:native"));
  EXPECT_THAT(refusal("symbolic", "cpu"), HasSubstr("each of its variables"));
  EXPECT_FALSE(fs::exists(bundle));
}

PJRUN_ON_EACH_ENGINE(Bundles);

class StoredBundles : public CommandTest {
 protected:
  Runtime recording(const fs::path& worker = {}) {
    return Runtime({.worker = worker,
                    .on_info = [this](std::string_view text) { log += text; },
                    .on_warning = [this](std::string_view text) { warnings.emplace_back(text); }});
  }

  static std::vector<std::string> contents_of(const fs::path& file) {
    std::vector<std::string> pieces;
    for (const Bundle::Entry& entry : Bundle::read(SharedBytes(read_file(file))).entries) {
      pieces.push_back(std::format("{} {} {} {}", entry.about.target, to_string(entry.about.engine),
                                   entry.about.dimensions, entry.vjp_order));
    }
    return pieces;
  }

  const fs::path with_shapes = fixture("stored/format-1-shapes.pjrun");
  std::string log;
  std::vector<std::string> warnings;
};

TEST_F(StoredBundles, OfFormat1OpenWholeAndNeverRunTheirCode) {
  for (const std::string name : {"stored/format-1", "stored/format-1-miscompiled"}) {
    log.clear();
    warnings.clear();
    expect_jax_results(recording().load(fixture(name + ".pjrun")), name);
    EXPECT_THAT(log, HasSubstr("compiling"));
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("pjrun compile OLD -o NEW")));
  }
}

TEST_F(StoredBundles, OfFormat1CompileTheirShapesAtTheLoad) {
  const Function function = recording().load(with_shapes, {.compile_new_shapes = false});
  log.clear();
  EXPECT_TRUE(function(Array({1, 2}, {1.F, 2.F}), Array({2}, {3.F, 4.F}))[0] == Array({1}, {11.F}));
  EXPECT_THAT(log, IsEmpty());
  EXPECT_THROW(function.specialize({{"batch", 2}, {"width", 2}}), Error);
}

TEST_F(StoredBundles, OfFormat1GiveTheCommandWhereNothingCanCompile) {
  const fs::path stored = fixture("stored/format-1.pjrun");
  EXPECT_THAT(error_from([&] { recording(folder / "absent").load(stored); }),
              HasSubstr("pjrun compile OLD -o NEW"));
  set_variable("PJRT_PLUGIN_PATH", folder / "absent.so");
  EXPECT_THAT(error_from([&] { recording().load(stored); }), HasSubstr("pjrun compile OLD -o NEW"));
}

TEST_F(StoredBundles, OfFormat1ConvertWithTheirShapesAndTargets) {
  if (!has_direct_engine()) GTEST_SKIP() << "its code is direct";
  const fs::path converted = folder / "new.pjrun";
  succeeds({"compile", with_shapes, "-o", converted});
  EXPECT_EQ(contents_of(converted).size(), 4);
  EXPECT_EQ(contents_of(converted), contents_of(with_shapes));
  set_variable("PJRUN_CACHE_DIR", folder / "empty");
  EXPECT_EQ(recording(folder / "absent")
                .load(converted)
                .specialize({{"batch", 3}, {"width", 2}})
                .engine(),
            Engine::direct);
  EXPECT_THAT(warnings, IsEmpty());

  succeeds({"compile", with_shapes, "--target", "cpu", "--engine", "pjrt", "-o", converted});
  EXPECT_THAT(contents_of(converted),
              ElementsAre(AllOf(HasSubstr("cpu pjrt"), HasSubstr("\"batch\": 1")),
                          HasSubstr("\"batch\": 3")));
}

TEST_F(StoredBundles, OfFormats2And3StillOpenWhole) {
  for (const char* name : {"stored/format-2.pjrun", "stored/format-3.pjrun"}) {
    warnings.clear();
    expect_jax_results(recording().load(fixture(name)), "stored/format-1");
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("pjrun compile OLD -o NEW")));
  }
}

TEST_F(StoredBundles, OfFormat4RunTheirOwnCode) {
  const fs::path stored = fixture("stored/format-4.pjrun");
  const bool fits =
      missing_features(Bundle::read(SharedBytes(read_file(stored))).entries.at(0).features).empty();
  expect_jax_results(recording().load(stored), "stored/format-1");
  EXPECT_EQ(warnings.size(), fits ? 0 : 1);
}

}  // namespace
}  // namespace pjrun::test
