#include <nlohmann/json.hpp>

#include "helpers/helpers.h"

namespace pjrun::test {
namespace {

using nlohmann::json;
using RunCommand = CommandTest;

fs::path save_npy(const fs::path& path, Array array) {
  write_arrays(path, std::vector<NamedArray>{{"", std::move(array)}});
  return path;
}

TEST_F(RunCommand, PrintsResultsOfLiteralsAndFiles) {
  save_npy(folder / "a=1 b.npy", Array({4}, {1.F, 2.F, 3.F, 4.F}));
  EXPECT_EQ(succeeds({"run", model("add"), "a=1 b.npy", "f32[4]=0.5"}),
            "result: float32[4]\n[1.5, 2.5, 3.5, 4.5]\n");
  const json report = json::parse(
      succeeds({"run", model("add"), "b=a=1 b.npy", "a=f32[4]=[0,nan,inf,1]", "--json"}));
  EXPECT_EQ(report["results"][0]["values"], json::parse(R"([1, "nan", "inf", 5])"));
}

TEST_F(RunCommand, TakesMoreThanTenArraysInOrderAndNarrowTypes) {
  for (const std::string name : {"many", "narrow", "int4", "passed_through"}) {
    succeeds({"run", model(name), fixture(name + ".inputs.npz"), "-o", "out.npz"});
    EXPECT_THAT(
        succeeds({"run", model(name), fixture(name + ".inputs.npz"), "--expect", "out.npz"}),
        HasSubstr("as expected"));
    succeeds({"run", model(name), fixture(name + ".inputs.npz"), "--expect",
              fixture(name + ".expected.npz")});
  }
}

TEST_F(RunCommand, FillsTheArgumentsThatWeightsLeave) {
  const std::vector<NamedArray> inputs = read_arrays(fixture("dense.inputs.npz"));
  const std::string weights = fixture("dense.weights.safetensors");
  for (const std::string& word : {weights, "params=" + weights}) {
    succeeds({"run", model("dense"), "--weights", word, save_npy(folder / "x.npy", inputs[2].array),
              "scale=f32=2", "f32[2]=0", "--expect", fixture("dense.expected.npz")});
  }
}

TEST_F(RunCommand, FeedsResultsBack) {
  const std::vector<std::string> add = {model("add"), "f32[4]=1", "f32[4]=2"};
  const auto with = [&](const std::string& command, std::vector<std::string> words) {
    words.insert_range(words.begin(), add);
    words.insert(words.begin(), command);
    return words;
  };
  EXPECT_THAT(succeeds(with("run", {"--feed-back", "result=a", "--steps", "5"})),
              HasSubstr("[11, 11, 11, 11]"));
  EXPECT_THAT(succeeds(with("run", {"--feed-back", "arr_0=arr_0, result = b", "--steps", "3"})),
              HasSubstr("[12, 12, 12, 12]"));
  EXPECT_THAT(fails(with("run", {"--feed-back", "result"})), HasSubstr("RESULT=ARGUMENT"));
  EXPECT_THAT(fails(with("run", {"--feed-back", "result=c"})), HasSubstr("a, b"));
  succeeds(with("bench", {"--resident", "--calls", "3", "-o", "out.npy"}));
  EXPECT_TRUE(read_arrays(folder / "out.npy").at(0).array == Array({4}, std::vector<float>(4, 3)));
}

TEST_F(RunCommand, OffersCastForFloat64) {
  save_npy(folder / "b.npy", Array({4}, {1.0, 2.0, 3.0, 4.0}));
  EXPECT_THAT(fails({"run", model("add"), "f32[4]=0", "b.npy"}),
              AllOf(HasSubstr("argument 1 (b)"), HasSubstr("float64[4]"), HasSubstr("--cast")));
  EXPECT_THAT(succeeds({"run", model("add"), "f32[4]=0", "b.npy", "--cast"}),
              HasSubstr("[1, 2, 3, 4]"));
}

TEST_F(RunCommand, GivesOneMessageAndNoFileForBadInput) {
  const auto refusal = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"run", "-o", "out.npz"});
    return fails(words);
  };
  const std::string add = model("add");
  EXPECT_THAT(refusal({add, "f32[4]=0"}), HasSubstr("argument 1 (b) as float32[4]"));
  EXPECT_THAT(refusal({add, "f32[4]=0", "f32[4]=0", "f32[4]=0"}), HasSubstr("too many"));
  EXPECT_THAT(refusal({add, "f32[4]=0", "f32[2,2]=0", "--cast"}), HasSubstr("float32[2,2]"));
  EXPECT_THAT(refusal({add, "a=f32[4]=0", "a=f32[4]=0"}), HasSubstr("twice"));
  EXPECT_THAT(refusal({add, "c=f32[4]=0"}), HasSubstr("a, b"));
  EXPECT_THAT(refusal({add, "absent.npy"}), HasSubstr("absent.npy"));
  EXPECT_THAT(refusal({add, fixture("pickled.npy")}), HasSubstr("pickle"));
  EXPECT_THAT(refusal({write_file(folder / "cut", read_file(add).substr(0, 300))}),
              HasSubstr("truncated"));
  EXPECT_THAT(refusal({folder}), HasSubstr("directory"));
  EXPECT_FALSE(fs::exists(folder / "out.npz"));
  EXPECT_THAT(fails({"run", model("dense"), fixture("dense.inputs.npz"), "-o", "out.npy"}),
              HasSubstr("one array"));
  EXPECT_THAT(fails({"run", add, "f32[4]=0", "f32[4]=0", "--expect", fixture("add.expected.npz")}),
              HasSubstr("differ"));
}

TEST_F(RunCommand, ExitsWithTwoForWrongUsage) {
  using Words = std::vector<std::string>;
  for (const Words& words :
       {Words{}, Words{"run"}, Words{"fly"}, Words{"run", "m", "--engine", "warp"},
        Words{"bench", "m", "--calls", "0"}}) {
    EXPECT_EQ(pjrun(words).status, 2);
  }
  EXPECT_THAT(succeeds({"run", "--help"}), HasSubstr("Example"));
}

TEST_F(RunCommand, BenchReportsOrderedPercentiles) {
  const json report = json::parse(
      succeeds({"bench", model("dense"), "--calls", "200", "--engine", "pjrt", "--json"}));
  EXPECT_EQ(report["engine"], "pjrt");
  EXPECT_EQ(report["calls"], 200);
  EXPECT_LE(report["p50_us"], report["p99_us"]);
  EXPECT_LE(report["p99_us"], report["max_us"]);
}

TEST_F(RunCommand, TuneChecksEachCandidateAndLoadsFollowItsChoice) {
  const json report =
      json::parse(succeeds({"tune", model("dense"), "--seconds", "0.01", "--json"}));
  EXPECT_GT(report["candidates"][1]["p50_us"], 0);
  const json loaded = json::parse(succeeds({"inspect", model("dense"), "--json"}));
  EXPECT_EQ(loaded.dump().find("pjrun tune") == std::string::npos, report["winner"] == "default");
  EXPECT_THAT(fails({"tune", model("dense"), "--no-cache"}), HasSubstr("leave out"));
  EXPECT_THAT(fails({"tune", model("symbolic")}), HasSubstr("--shape"));
}

TEST_F(RunCommand, InspectShowsTheSignatureAndTheEngine) {
  const json report = json::parse(succeeds({"inspect", model("dense"), "--json"}));
  EXPECT_EQ(report["inputs"][1]["name"], "params.w");
  EXPECT_EQ(report["engine"], to_string(engines()[0]));
  EXPECT_THAT(succeeds({"inspect", model("custom_call")}),
              AllOf(HasSubstr("float32[3]"), HasSubstr("does not run here")));
}

TEST_F(RunCommand, CacheListsAndClears) {
  succeeds({"inspect", model("add")});
  EXPECT_FALSE(json::parse(succeeds({"cache", "--json"}))["entries"].empty());
  succeeds({"cache", "clear"});
  EXPECT_TRUE(fs::is_empty(folder / "cache"));
}

}  // namespace
}  // namespace pjrun::test
