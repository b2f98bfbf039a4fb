#include "support/worker.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "support/fail.h"
#include "support/host.h"
#include "support/text.h"

namespace pjrun {
namespace {

// The worker is started as: pjrun-worker TASK BUILD_ID PARENT_PID
constexpr int request_descriptor = 3;
constexpr int reply_descriptor = 4;

// The first part of a reply is one of these, or an error code followed by the message.
constexpr std::string_view succeeded = "ok";
constexpr std::string_view other_build = "other build";

/// A compiler makes many small objects and soon exits. This has it take memory in large steps, and
/// keep what it frees. The user's own settings come later, and so win.
std::string allocator_settings() {
  return "GLIBC_TUNABLES=glibc.malloc.top_pad=33554432:glibc.malloc.tcache_count=65535:" +
         environment_variable("GLIBC_TUNABLES").value_or("");
}

std::filesystem::path shipped_worker() {
  std::vector<std::string> searched;
  for (const std::filesystem::path& directory : support_directories()) {
    std::filesystem::path program = directory / "pjrun-worker";
    if (access(program.c_str(), F_OK) == 0) return program;
    searched.push_back(directory);
  }
  fail(ErrorCode::not_found, "pjrun-worker is missing: it is in none of {}. Reinstall pjrun",
       list_of(searched));
}

/// The line of a crashed worker's output that says why, such as XLA's failed CHECK.
std::string last_words(std::string_view output) {
  const std::vector<std::string_view> lines = split(output, "\n");
  const auto is_trace = [](std::string_view line) {
    return line.starts_with(' ') || line.starts_with("***");
  };
  const auto last = std::find_if_not(lines.rbegin(), lines.rend(), is_trace);
  if (last == lines.rend()) return {};
  const auto fatal = std::ranges::find_if(
      lines, [](std::string_view line) { return line.contains("Check failed"); });
  std::string_view line = fatal == lines.end() ? *last : *fatal;
  if (const std::size_t prefix = line.find("] "); prefix != std::string_view::npos) {
    line.remove_prefix(prefix + 2);
  }
  return ": " + printable(trim(line), 400);
}

[[noreturn]] void fail_without_reply(const ChildOutcome& outcome, Seconds timeout) {
  if (outcome.timed_out) {
    throw TaskFailure(ErrorCode::deadline_exceeded,
                      std::format("the worker did not finish within {:g} s", timeout.count()));
  }
  const int signal = outcome.signal.value_or(0);
  if (signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGHUP) {
    throw TaskFailure(ErrorCode::unavailable,
                      std::format("the worker process was stopped by SIG{}", sigabbrev_np(signal)));
  }
  const char* name = signal == 0 ? nullptr : sigabbrev_np(signal);
  throw TaskFailure(ErrorCode::internal,
                    std::format("the worker {}{}{}", name == nullptr ? "quit" : "crashed with SIG",
                                name == nullptr ? "" : name, last_words(outcome.output)));
}

Message answer(std::string_view name, std::span<const WorkerTask> tasks) {
  try {
    const auto task = std::ranges::find(tasks, name, &WorkerTask::name);
    if (task == tasks.end()) fail(ErrorCode::internal, "the worker has no task '{}'", name);
    Message reply = task->serve(read_message(File(request_descriptor).map()));
    reply.insert(reply.begin(), SharedBytes(std::string(succeeded)));
    return reply;
  } catch (const std::exception&) {
    const Error error = current_error();
    return {SharedBytes(std::to_string(static_cast<int>(error.code()))), SharedBytes(error.what())};
  }
}

}  // namespace

Message Worker::run(std::string_view task, const MessageView& request,
                    const std::function<void()>& meanwhile) const {
  std::filesystem::path path =
      program.empty() ? shipped_worker() : std::filesystem::absolute(program);
  if (is_for_other_processor) path.replace_filename("pjrun-cross-worker");
  const File request_file = File::in_memory();
  const File reply_file = File::in_memory();
  write_message(request_file, request);
  const ChildOutcome outcome = run_child({
      .arguments = {path, std::string(task), std::string(build_id()), std::to_string(getpid())},
      .environment = {"TF_CPP_MIN_LOG_LEVEL=2", allocator_settings()},
      .files = {&request_file, &reply_file},
      .timeout = timeout,
      .meanwhile = meanwhile,
      .on_wait = on_wait,
  });

  Message reply;
  try {
    reply = read_message(reply_file.map());
  } catch (const Error&) {
    fail_without_reply(outcome, timeout);
  }
  const std::string_view status = reply.front().view();
  if (status == succeeded) return {reply.begin() + 1, reply.end()};
  const std::optional<int> code = parse_number<int>(status);
  if (!code || reply.size() != 2) {
    fail(ErrorCode::failed_precondition,
         "{} is from another build of pjrun than this library. Rebuild or reinstall both",
         path.native());
  }
  throw TaskFailure(static_cast<ErrorCode>(*code), std::string(reply[1].view()));
}

void serve_request(std::span<char*> arguments, std::span<const WorkerTask> tasks) {
  if (arguments.size() != 4) {
    std::fputs("pjrun-worker is started by the pjrun library, and has no other use\n", stderr);
    _exit(2);
  }
  // Die with the host, even if it died a moment ago; and leave no core when the plugin aborts.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (parse_number<pid_t>(arguments[3]) != getppid()) _exit(1);
  const rlimit no_core = {};
  setrlimit(RLIMIT_CORE, &no_core);

  const File reply(reply_descriptor);
  if (arguments[2] == build_id()) {
    write_message(reply, view_of(answer(arguments[1], tasks)));
  } else {
    write_message(reply, {other_build});
  }
  // The plugin's static destructors would only cost time.
  _exit(0);
}

}  // namespace pjrun
