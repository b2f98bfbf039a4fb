#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "pjrun/api.h"
#include "pjrun/runtime.h"

namespace pjrun {

/// Records what a device's plugin does, from now until `save`.
class PJRUN_API Profile {
 public:
  /// Throws if the plugin has no profiler, as the CPU's has none.
  explicit Profile(const Runtime& runtime, std::string_view device = {});

  /// Stops, and writes an .xplane.pb file for XProf or TensorBoard.
  void save(const std::filesystem::path& path);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// The part of the code's time that goes to one line of the program's source.
struct LineShare {
  /// Empty for ops whose source was not recorded.
  std::string file;
  std::int64_t line = 0;
  std::string function;
  double share = 0;
};

struct PJRUN_API LineProfile {
  /// The mean time that a call spends in the program's code.
  std::chrono::duration<double> call_time;
  /// The largest first.
  std::vector<LineShare> lines;
  /// The same, in the order of the code, with an entry for each step that was timed. A step's time
  /// is measured, and is divided among its lines by a count of their arithmetic.
  std::vector<std::vector<LineShare>> steps;

  /// Writes the mean call as JSON that Perfetto opens.
  void save_trace(const std::filesystem::path& path) const;
};

/// Runs the call for about that long, and samples where it is. Its function must have been loaded
/// with `profile_lines`, and nothing else may run that meanwhile.
PJRUN_API LineProfile profile_lines(Call& call, std::chrono::duration<double> duration);

}  // namespace pjrun
