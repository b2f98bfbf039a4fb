// Swings a pole up and balances it, with a controller that simulates many futures at each step.
// Usage: sampling_controller FOLDER

#include <pjrun/pjrun.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <numbers>
#include <print>

namespace {

constexpr int steps_per_second = 50;
constexpr int seconds = 8;
constexpr float allowed_tilt = 0.2F;

bool swing_up(const std::filesystem::path& folder) {
  const pjrun::Runtime runtime;
  pjrun::Call controller = runtime.load(folder / "control.jaxexport").prepare();
  pjrun::Call world = runtime.load(folder / "step.jaxexport").prepare();

  std::ranges::fill(controller.input<float>("plan"), 0);
  controller.set_input("key", std::array<std::uint32_t, 2>{0, 1});
  controller.feed_back({.output = 1, .input = "plan"});
  controller.feed_back({.output = 2, .input = "key"});
  world.set_input("state", std::array{0.F, std::numbers::pi_v<float>, 0.F, 0.F});
  world.feed_back({.output = 0, .input = "state"});
  const std::span<const float> state = world.input<float>("state");
  const auto tilt = [&] { return std::remainder(state[1], 2 * std::numbers::pi_v<float>); };

  std::chrono::duration<double> thinking{};
  for (int step = 1; step <= seconds * steps_per_second; ++step) {
    controller.set_input("state", state);
    const auto start = std::chrono::steady_clock::now();
    controller.run();
    thinking += std::chrono::steady_clock::now() - start;
    world.set_input("force", controller.output<float>(0));
    world.run();
    if (step % steps_per_second == 0)
      std::println("{} s: cart at {:5.2f} m, pole at {:5.2f} rad", step / steps_per_second,
                   state[0], tilt());
  }
  const double each = thinking.count() / (seconds * steps_per_second);
  const auto rollouts = static_cast<double>(controller.output<float>(3).size());
  std::println("{:.0f} rollouts a second, and {:.2f} ms a decision", rollouts / each, 1e3 * each);
  return std::abs(tilt()) < allowed_tilt;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::println(stderr, "usage: sampling_controller FOLDER");
    return 2;
  }
  try {
    return swing_up(argv[1]) ? 0 : 1;
  } catch (const std::exception& error) {
    std::println(stderr, "{}", error.what());
    return 1;
  }
}
