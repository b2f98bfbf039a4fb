#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pjrun/error.h"
#include "support/child_process.h"
#include "support/message.h"

namespace pjrun {

/// A task that the worker ran, and that failed, crashed or timed out. A plain Error from
/// `Worker::run` means instead that the worker could not be used at all.
class TaskFailure : public Error {
 public:
  using Error::Error;
};

/// The program that does what could crash or hang the host: compiling, and trying plugins.
struct Worker {
  /// Empty for the one that ships with this library.
  std::filesystem::path program;
  Seconds timeout;
  std::function<void(Seconds)> on_wait;
  /// Whether to start the one beside it, which compiles for other processors.
  bool is_for_other_processor = false;

  /// `meanwhile` is for what this process can do while the worker works.
  Message run(std::string_view task, const MessageView& request,
              const std::function<void()>& meanwhile = {}) const;
};

struct WorkerTask {
  std::string_view name;
  /// The reply has at least one part.
  Message (*serve)(const Message& request);
};

/// The worker's side: serves the one request that it was started for, and exits.
[[noreturn]] void serve_request(std::span<char*> arguments, std::span<const WorkerTask> tasks);

}  // namespace pjrun
