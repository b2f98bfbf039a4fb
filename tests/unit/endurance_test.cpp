#include <malloc.h>
#include <sys/wait.h>

#include "helpers/helpers.h"
#include "support/fail.h"
#include "support/paths.h"

namespace pjrun::test {
namespace {

using Endurance = OnEachEngine;

// Under a sanitizer this stays 0, and LeakSanitizer looks for leaks.
std::int64_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
}

std::size_t count_in(const char* folder) { return children_of(folder, "").size(); }
std::ptrdiff_t mapping_count() { return std::ranges::count(read_file("/proc/self/maps"), '\n'); }

TEST_P(Endurance, AMillionCallsWithFailuresAmongThemKeepMemoryFlat) {
  bool fails = false;
  register_custom_call("scale", [&](const CustomCall& call) {
    if (fails) throw std::runtime_error("on purpose");
    call.result<float>(0)[0] = call.argument<float>(0)[0];
  });
  Call call = load("custom_call").prepare();
  const std::span<float> input = call.input<float>(0);
  const auto run = [&](int count) {
    for (int i = 0; i < count; ++i) {
      fails = i % 97 == 0;
      input[0] = static_cast<float>(i);
      ASSERT_EQ(call.try_run().has_value(), fails);
      ASSERT_TRUE(fails || call.output<float>(0)[0] == input[0] + 2);
    }
  };
  run(1000);
  const std::int64_t before = heap_bytes();
  run(is_sanitized ? 10'000 : 1'000'000);
  EXPECT_LT(heap_bytes() - before, 64 << 10);
}

TEST_P(Endurance, AThousandLoadsLeaveNothingBehind) {
  const Runtime runtime;
  const auto load_and_drop = [&](int count) {
    for (int i = 0; i < count; ++i) {
      // Some are new programs, which start a worker.
      const int addend = i % 100 == 0 ? count + i : 1;
      const std::string body = std::format(
          "%c = stablehlo.constant dense<{}> : tensor<i32>\n%y = stablehlo.add %x, %c : "
          "tensor<i32>",
          addend);
      ASSERT_TRUE(runtime.load_from_memory(text_program("i32", "i32", body),
                                           {.engine = GetParam()})(1)[0] ==
                  Array({}, {1 + addend}));
    }
  };
  load_and_drop(20);
  const std::int64_t heap = heap_bytes();
  const std::ptrdiff_t mappings = mapping_count();
  const std::size_t descriptors = count_in("/proc/self/fd");
  const std::size_t threads = count_in("/proc/self/task");
  load_and_drop(is_sanitized ? 50 : 1000);
  EXPECT_LT(heap_bytes() - heap, 64 << 10);
  EXPECT_LT(mapping_count() - mappings, is_sanitized ? 200 : 20);
  EXPECT_EQ(count_in("/proc/self/fd"), descriptors);
  EXPECT_EQ(count_in("/proc/self/task"), threads);
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "there is a child";
}

PJRUN_ON_EACH_ENGINE(Endurance);

}  // namespace
}  // namespace pjrun::test
