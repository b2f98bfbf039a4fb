#include "stablehlo/program.h"

#include <rapidcheck.h>

#include <random>

#include "helpers/helpers.h"
#include "stablehlo/bytecode/encoding.h"
#include "stablehlo/export_container.h"
#include "stablehlo/rewrite/downgrade.h"

namespace pjrun::test {
namespace {

using IdleBitcasts = OnEachEngine;

TEST_P(IdleBitcasts, GiveTheirOperand) {
  const Function same = load_text(text_program(
      "2xi1", "2xi1", "%y = stablehlo.bitcast_convert %x : (tensor<2xi1>) -> tensor<2xi1>"));
  const Array flags({2}, {true, false});
  EXPECT_TRUE(same(flags)[0] == flags);
}

PJRUN_ON_EACH_ENGINE(IdleBitcasts);

constexpr Version bundled_stablehlo = {1, 13, 3};

Program program_of(std::string bytes) { return Program(SharedBytes(std::move(bytes))); }

bytecode::Module module_of(std::string_view name) {
  return bytecode::read_module(read_export(SharedBytes(read_file(model(name)))).module);
}

std::vector<std::string> op_names(const bytecode::Module& module) {
  std::vector<std::string> names;
  bytecode::walk(module.top, [&](const bytecode::Op& op) { names.emplace_back(op.name); });
  return names;
}

TEST(Exports, NameEveryLeafByPathAndByPythonName) {
  const ProgramInfo info = inspect(model("dense"));
  std::vector<std::string> paths;
  for (const Leaf& leaf : info.signature.inputs) paths.push_back(leaf.path);
  EXPECT_THAT(paths, ElementsAre("0.b", "0.w", "1", "2", "scale"));
  for (const char* spelling : {"0.w", "params.w", "params['w']", "params/w", "w"})
    EXPECT_EQ(info.signature.inputs.index_of(spelling), 1);
  EXPECT_EQ(info.signature.outputs.index_of("y"), 1);
  EXPECT_THAT(error_from([&] { info.signature.inputs.index_of("q"); }, ErrorCode::not_found),
              HasSubstr("params.b"));
  EXPECT_THAT(info.platforms, ElementsAre("cpu"));
  EXPECT_EQ(inspect(model("integrate")).signature.inputs.index_of("state.velocity"), 1);
  EXPECT_EQ(to_string(inspect(model("noise")).signature.inputs[0].type), "uint32[2]");
}

TEST(Exports, ThatAreTruncatedOrDamagedNeverCrashTheReader) {
  const std::string whole = read_file(model("newer_ops"));
  for (std::size_t size = 0; size + 8 < whole.size(); size += 7)
    EXPECT_THROW(program_of(whole.substr(0, size)), Error);
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string damaged = whole;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    try {
      program_of(damaged).specialize("cpu").lower(bundled_stablehlo, {});
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 300);
}

TEST(Programs, ThatAreSomethingElseSayWhat) {
  EXPECT_THAT(error_from([] { program_of(""); }), HasSubstr("empty"));
  EXPECT_THAT(error_from([] { inspect(fixture("add.inputs.npz")); }), HasSubstr("holds arrays"));
  EXPECT_THAT(error_from([] { program_of("HloModule m"); }), HasSubstr("HLO text"));
  EXPECT_THAT(error_from([] { program_of("\xff\xfem"); }), HasSubstr("UTF-16"));
  EXPECT_THAT(error_from([] { inspect("/no/such/file"); }, ErrorCode::not_found),
              HasSubstr("/no/such/file"));
}

TEST(Bytecode, VarintsRoundTrip) {
  EXPECT_TRUE(rc::check([](std::int64_t value, std::uint8_t shift) {
    value >>= shift % 64;
    bytecode::Encoder out;
    bytecode::Decoder in(out.varint(value).signed_varint(value).bytes());
    RC_ASSERT(in.varint() == static_cast<std::uint64_t>(value));
    RC_ASSERT(in.signed_varint() == value);
  }));
}

TEST(Bytecode, WritingWhatWasReadChangesNothing) {
  for (const char* name : {"noise", "newer_ops", "by_platform"}) {
    const bytecode::Module original = module_of(name);
    const std::string written = write_module(original);
    const bytecode::Module again = bytecode::read_module(SharedBytes(written));
    EXPECT_EQ(op_names(again), op_names(original));
    EXPECT_EQ(write_module(again), written);
  }
}

TEST(Downgrade, RewritesOnlyWhatTheTargetLacks) {
  bytecode::Module module = module_of("newer_ops");
  downgrade(module, {1, 20, 0});
  EXPECT_THAT(op_names(module),
              AllOf(testing::Contains("composite_v2"), Not(testing::Contains("exp2_v1"))));
  downgrade(module, bundled_stablehlo);
  EXPECT_THAT(op_names(module),
              AllOf(testing::Contains("composite_v1"), Not(testing::Contains("composite_v2"))));
}

TEST(Downgrade, RefusesByNameWithBothVersions) {
  bytecode::Module module = module_of("add");
  bytecode::walk(module.top,
                 [](bytecode::Op& op) { op.name = op.is("add_v1") ? "async_start_v1" : op.name; });
  EXPECT_THAT(error_from([&] { downgrade(module, bundled_stablehlo); }, ErrorCode::unimplemented),
              AllOf(HasSubstr("async_start_v1"), HasSubstr("1.25.1"), HasSubstr("1.13.3")));
}

}  // namespace
}  // namespace pjrun::test
