// Lets MuJoCo's humanoid fall. Run it in the folder that export.py wrote to.
#include <pjrun/pjrun.h>

#include <print>

int main() {  // NOLINT(bugprone-exception-escape): the default handler prints the message
  pjrun::Call step = pjrun::Runtime().load("humanoid.jaxexport").prepare();
  step.set_inputs(pjrun::read_arrays("humanoid.npz"));
  step.feed_back({.output = "result", .input = "data"});
  const std::span<const float> qpos = step.output<float>("qpos");
  for (int count = 1; count <= 240; ++count) {
    step.run();
    if (count % 20 == 0) std::println("step {}: the torso is {:.4f} m high", count, qpos[2]);
  }
}
