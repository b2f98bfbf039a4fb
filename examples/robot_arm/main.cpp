// Steps an MJX arm at 1 kHz under a PD controller, and prints a histogram of the steps' latency.
// Usage: robot_arm arm.jaxexport

#include <pjrun/pjrun.h>

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <print>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::array pose = {0.4F, -0.5F, 0.3F, 0.6F, -0.4F, 0.2F, 0.5F};
constexpr std::chrono::milliseconds period(1);
constexpr int step_count = 3000;
constexpr float stiffness = 300;
constexpr float damping = 30;
constexpr float allowed_error = 0.01F;

/// Bucket n counts latencies under 2^n microseconds.
class Histogram {
 public:
  void add(Clock::duration latency) {
    const std::size_t bucket = std::bit_width<std::size_t>(latency / std::chrono::microseconds(1));
    ++counts_.at(std::min(bucket, counts_.size() - 1));
  }

  void print() const {
    for (std::size_t bucket = 0; bucket < counts_.size(); ++bucket) {
      if (counts_.at(bucket) == 0) continue;
      const std::string bar(1 + counts_.at(bucket) * 50 / step_count, '#');
      std::printf("under %7d us %5d %s\n", 1 << bucket, counts_.at(bucket), bar.c_str());
    }
  }

 private:
  std::array<int, 24> counts_ = {};
};

bool reach_pose(const char* model) {
  // A fallback to the other engine would be far slower, so this asks to be refused instead.
  pjrun::Call arm = pjrun::Runtime().load(model, {.engine = pjrun::Engine::direct}).prepare();
  arm.feed_back({.output = "angles", .input = "angles"});
  arm.feed_back({.output = "speeds", .input = "speeds"});
  const std::span<const float> angles = arm.input<float>("angles");
  const std::span<const float> speeds = arm.input<float>("speeds");
  const std::span<const float> gravity = arm.output<float>("gravity");
  const std::span<float> torques = arm.input<float>("torques");

  Histogram latencies;
  Clock::time_point tick = Clock::now();
  for (int step = 0; step < step_count; ++step) {
    std::this_thread::sleep_until(tick += period);
    const Clock::time_point start = Clock::now();
    for (std::size_t i = 0; i < pose.size(); ++i)
      torques[i] = gravity[i] + stiffness * (pose.at(i) - angles[i]) - damping * speeds[i];
    arm.run();
    latencies.add(Clock::now() - start);
  }

  latencies.print();
  float error = 0;
  for (std::size_t i = 0; i < pose.size(); ++i) error = std::hypot(error, pose.at(i) - angles[i]);
  std::printf("after %d steps the arm is %.5f rad from its pose\n", step_count, error);
  return error < allowed_error;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return reach_pose(argc > 1 ? argv[1] : "arm.jaxexport") ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
