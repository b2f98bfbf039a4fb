// Measures what all cores together can do: float32 multiply-adds, and reading a working set of the
// size of the large programs' weights. It also measures the machine's own jitter.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <thread>
#include <vector>

namespace {

using Lanes = float __attribute__((vector_size(64)));

constexpr std::size_t chain_count = 12;
constexpr std::size_t round_count = 20'000'000;
constexpr std::size_t working_set_bytes = std::size_t{28} << 20;
constexpr int sweep_count = 50;

void keep(const Lanes& value) { asm volatile("" : : "m"(value)); }

void multiply_and_add(std::size_t thread, std::size_t rounds) {
  std::array<Lanes, chain_count> chains = {};
  for (std::size_t i = 0; i < chain_count; ++i) chains[i] += static_cast<float>(i + thread);
  for (std::size_t round = 0; round < rounds; ++round) {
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

/// Times a loop that touches no memory, call by call. What slows some calls is the machine's doing.
std::array<double, 2> p50_and_p99_of_a_bare_loop() {
  std::vector<double> microseconds(20'000);
  for (double& time : microseconds) {
    const auto start = std::chrono::steady_clock::now();
    multiply_and_add(0, 15'000);
    time =
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(microseconds);
  return {microseconds[microseconds.size() / 2], microseconds[microseconds.size() * 99 / 100]};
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
  const auto compute = [](std::size_t thread) { multiply_and_add(thread, round_count); };
  const auto [p50, p99] = p50_and_p99_of_a_bare_loop();
  std::printf(R"({"p50_us": %g, "p99_us": %g, "flops": %g, "bytes_per_second": %g})", p50, p99,
              flops / seconds_on_all_cores(cores, compute),
              sweep_count * working_set_bytes / seconds_on_all_cores(cores, read));
}
