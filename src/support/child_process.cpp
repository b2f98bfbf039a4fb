#include "support/child_process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "support/fail.h"
#include "support/host.h"

namespace pjrun {
namespace {

constexpr std::size_t max_output_kept = std::size_t{64} << 10;
constexpr int poll_interval_ms = 100;

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& replacements) {
  std::vector<std::string> entries = replacements;
  for (const std::string_view text : whole_environment()) {
    const std::string_view name = text.substr(0, text.find('=') + 1);
    const auto replaces = [name](const std::string& other) { return other.starts_with(name); };
    if (std::ranges::none_of(replacements, replaces)) entries.emplace_back(text);
  }
  return entries;
}

pid_t spawn(const ChildCommand& command, const File& output) {
  std::vector<const File*> sources = {&output, &output};
  sources.insert(sources.end(), command.files.begin(), command.files.end());
  // Copies above every target, so that installing one descriptor cannot overwrite the next.
  std::vector<File> copies;
  for (const File* source : sources) {
    copies.emplace_back(fcntl(source->descriptor(), F_DUPFD_CLOEXEC, sources.size() + 1));
    if (copies.back().descriptor() < 0) fail_with_errno(errno, "copy a descriptor");
  }
  const std::vector<std::string> environment = environment_with(command.environment);
  const std::vector<char*> argv = c_strings(command.arguments);
  const std::vector<char*> envp = c_strings(environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  int target = STDOUT_FILENO;
  for (const File& copy : copies) {
    posix_spawn_file_actions_adddup2(&actions, copy.descriptor(), target++);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, target);

  // A real-time host must not lend its priority, or its blocked signals, to a compiler.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t no_signals;
  sigemptyset(&no_signals);
  posix_spawnattr_setsigmask(&attributes, &no_signals);
  const int policy = sched_getscheduler(0);
  const bool real_time = policy == SCHED_FIFO || policy == SCHED_RR;
  posix_spawnattr_setschedpolicy(&attributes, SCHED_OTHER);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | (real_time ? POSIX_SPAWN_SETSCHEDULER : 0));

  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, &attributes, argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail_with_errno(error, "start", command.arguments[0]);
  return child;
}

/// Collects output until the child closes it. Returns false on a time-out.
bool collect_output(const ChildCommand& command, const File& pipe, std::string& output) {
  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    pollfd wanted = {.fd = pipe.descriptor(), .events = POLLIN};
    if (poll(&wanted, 1, poll_interval_ms) > 0) {
      std::array<char, 4096> chunk;
      const ssize_t count = TEMP_FAILURE_RETRY(read(pipe.descriptor(), chunk.data(), chunk.size()));
      if (count <= 0) return true;
      output.append(chunk.data(), static_cast<std::size_t>(count));
      if (output.size() > 2 * max_output_kept) output.erase(0, output.size() - max_output_kept);
    }
    const Seconds elapsed = std::chrono::steady_clock::now() - start;
    if (elapsed >= command.timeout) return false;
    if (command.on_wait) command.on_wait(elapsed);
  }
}

void reap(pid_t child, ChildOutcome& outcome) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) != child) return;
  if (WIFEXITED(status)) outcome.exit_status = WEXITSTATUS(status);
  if (WIFSIGNALED(status)) outcome.signal = WTERMSIG(status);
}

}  // namespace

ChildOutcome run_child(const ChildCommand& command) {
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_with_errno(errno, "create a pipe");
  const File pipe(ends[0]);
  const pid_t child = spawn(command, File(ends[1]));

  ChildOutcome outcome;
  try {
    if (command.meanwhile) command.meanwhile();
    outcome.timed_out = !collect_output(command, pipe, outcome.output);
  } catch (...) {
    kill(child, SIGKILL);
    reap(child, outcome);
    throw;
  }
  if (outcome.timed_out) kill(child, SIGKILL);
  reap(child, outcome);
  return outcome;
}

}  // namespace pjrun
