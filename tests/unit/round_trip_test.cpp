#include <rapidcheck.h>

#include "array/literal.h"
#include "helpers/helpers.h"
#include "plan/bundle.h"
#include "support/fail.h"

namespace pjrun::test {
namespace {

TEST(RoundTrips, KeepABundlesEveryField) {
  EXPECT_TRUE(rc::check([](const std::string& source, const std::vector<std::string>& codes,
                           const std::vector<Shape>& shapes, std::int64_t size) {
    Bundle bundle = {SharedBytes(source)};
    for (const std::string& code : codes) {
      bundle.entries.push_back(
          {.about = {.target = "a \"b\"\n", .dimensions = {{"b", size}}, .memory_needed = size},
           .input_shapes = shapes,
           .features = {"x"},
           .code = SharedBytes(code)});
    }
    const File file = File::in_memory();
    bundle.write(file);
    const Bundle read = Bundle::read(file.map());
    RC_ASSERT(read.source.view() == source && read.entries.size() == codes.size());
    for (std::size_t i = 0; i < codes.size(); ++i) {
      const Bundle::Entry& entry = read.entries[i];
      RC_ASSERT(entry.code.view() == codes[i] && entry.input_shapes == shapes &&
                entry.about.target == "a \"b\"\n");
      RC_ASSERT(entry.about.dimensions.at("b") == size && entry.about.memory_needed == size);
    }
  }));
}

TEST(RoundTrips, KeepATopology) {
  EXPECT_TRUE(rc::check([](bool is_subslice) {
    const auto count = rc::gen::inRange(1, 100);
    const Topology topology(Target::named(*rc::gen::elementOf(Target::names())), *count, *count,
                            *count, is_subslice);
    RC_ASSERT(Topology::from_proto(topology.to_proto()) == topology);
  }));
}

TEST(RoundTrips, KeepEveryBitOfAPrintedFloat) {
  EXPECT_TRUE(rc::check([](std::vector<std::uint32_t> bits) {
    std::erase_if(bits, [](std::uint32_t word) { return std::isnan(std::bit_cast<float>(word)); });
    const Array array(
        {ElementType::float32, {std::ssize(bits)}},
        ArrayView(ElementType::float32, Shape{std::ssize(bits)}, std::as_bytes(std::span(bits))));
    RC_ASSERT(parse_literal(std::format("f32[{}]={}", bits.size(),
                                        format_values(array, bits.size()))) == array);
  }));
}

}  // namespace
}  // namespace pjrun::test
