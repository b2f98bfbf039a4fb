// Measures what all cores together can do: float32 multiply-adds, and reading a working set of the
// size of the large programs' weights. It also measures the machine's own jitter.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <print>
#include <thread>
#include <vector>

namespace {

// One register, so that all the chains fit in the processor's.
#if defined(__AVX512F__)
using Lanes = float __attribute__((vector_size(64)));
#elif defined(__AVX__)
using Lanes = float __attribute__((vector_size(32)));
#else
using Lanes = float __attribute__((vector_size(16)));
#endif

constexpr std::size_t chain_count = 12;
constexpr std::size_t round_count = 20'000'000;
constexpr std::size_t working_set_bytes = std::size_t{28} << 20;
constexpr int sweep_count = 50;

void keep(const Lanes& value) { asm volatile("" : : "m"(value)); }

void multiply_and_add(std::size_t thread) {
  std::array<Lanes, chain_count> chains = {};
  for (std::size_t i = 0; i < chain_count; ++i) chains[i] += static_cast<float>(i + thread);
  for (std::size_t round = 0; round < round_count; ++round) {
#pragma GCC unroll 12
    for (Lanes& chain : chains) chain = chain * 0.5F + 1;
  }
  for (const Lanes chain : chains) keep(chain);
}

/// The least of five.
template <class Work>
double seconds_on_all_cores(std::size_t cores, const Work& work) {
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (int trial = 0; trial < 5; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::jthread> threads;
    for (std::size_t thread = 0; thread < cores; ++thread) threads.emplace_back(work, thread);
    threads.clear();
    best = std::min<std::chrono::duration<double>>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

struct Pauses {
  double per_second;
  double median_us;
};

/// The gaps in a loop that only reads the clock. They are the machine's interrupts.
Pauses measure_pauses() {
  using namespace std::chrono_literals;
  constexpr std::chrono::seconds duration = 3s;
  std::vector<double> gaps = {0};
  auto last = std::chrono::steady_clock::now();
  for (const auto end = last + duration; last < end;) {
    const auto now = std::chrono::steady_clock::now();
    if (now - last > 2us) gaps.push_back((now - last) / 1.0us);
    last = now;
  }
  std::ranges::sort(gaps);
  return {static_cast<double>(gaps.size() - 1) / duration.count(), gaps[gaps.size() / 2]};
}

}  // namespace

int main() {
  const std::size_t cores = std::thread::hardware_concurrency();
  const std::vector<Lanes> data(working_set_bytes / sizeof(Lanes));
  const auto read = [&](std::size_t thread) {
    const std::size_t share = data.size() / cores / 2 * 2;
    for (int sweep = 0; sweep < sweep_count; ++sweep) {
      std::array<Lanes, 2> sums = {};
      for (std::size_t i = thread * share; i < (thread + 1) * share; i += 2)
        sums = {sums[0] + data[i], sums[1] + data[i + 1]};
      keep(sums[0] + sums[1]);
    }
  };
  const double flops = 2.0 * sizeof(Lanes) / sizeof(float) * chain_count * round_count * cores;
  const Pauses pauses = measure_pauses();
  std::printf(R"({"pauses_per_second": %g, "pause_us": %g, "flops": %g, "bytes_per_second": %g})",
              pauses.per_second, pauses.median_us,
              flops / seconds_on_all_cores(cores, multiply_and_add),
              sweep_count * working_set_bytes / seconds_on_all_cores(cores, read));
}
