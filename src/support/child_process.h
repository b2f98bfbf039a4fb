#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/file.h"

namespace pjrun {

using Seconds = std::chrono::duration<double>;

struct ChildCommand {
  /// The first is the program, looked up in PATH unless it has a slash. No shell is involved.
  std::vector<std::string> arguments;
  /// "NAME=value" entries that replace the host's.
  std::vector<std::string> environment;
  /// These become the child's descriptors 3, 4...
  std::vector<const File*> files;
  Seconds timeout;
  /// Called once the child has started. If it throws, the child is killed.
  std::function<void()> meanwhile;
  /// Called a few times a second with the time so far. It may throw too.
  std::function<void(Seconds)> on_wait;
};

struct ChildOutcome {
  bool timed_out = false;
  /// Both are empty if the host ignores SIGCHLD or reaps children itself.
  std::optional<int> exit_status;
  std::optional<int> signal;
  /// The end of what it wrote to stdout and stderr.
  std::string output;
};

/// Runs a program to its end or its time-out. No child outlives the call.
ChildOutcome run_child(const ChildCommand& command);

}  // namespace pjrun
