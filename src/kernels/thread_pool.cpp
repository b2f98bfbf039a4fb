#include "kernels/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>

#include "support/float_mode.h"
#include "support/host.h"

namespace pjrun::kernels {
namespace {

constexpr int most_threads = 256;
// A program's next parallel step usually comes within this, and waking a thread takes tens of
// microseconds.
constexpr auto time_awake = std::chrono::microseconds(300);

class ThreadPool {
 public:
  const unsigned forks = fork_depth();

  /// False if another caller has the pool.
  bool try_run(int threads, std::int64_t count, void (*do_part)(const void*, std::int64_t),
               const void* work) {
    if (is_taken_.test_and_set(std::memory_order_acquire)) return false;
    start_helpers(threads - 1);
    job_ = {do_part, work, std::min(threads, helper_count_ + 1), sched_getcpu()};
    // Each thread starts on a run of its own, so that data tends to stay in one core's cache from
    // step to step.
    for (int i = 0; i < job_.threads; ++i) {
      runs_[i].next.store(count * i / job_.threads, std::memory_order_relaxed);
      runs_[i].end = count * (i + 1) / job_.threads;
    }
    is_open_ = true;
    ++job_number_;
    if (sleepers_ != 0) {
      job_number_.notify_all();
      // Linux often wakes a helper on this very core, where it would wait for milliseconds.
      std::this_thread::yield();
    }
    work_from(0);
    is_open_ = false;
    while (visitors_ != 0) std::this_thread::yield();
    is_taken_.clear(std::memory_order_release);
    return true;
  }

 private:
  struct Job {
    void (*do_part)(const void*, std::int64_t);
    const void* work;
    int threads;
    int callers_core;
  };

  struct alignas(64) Run {
    std::atomic<std::int64_t> next;
    std::int64_t end;
  };

  void start_helpers(int wanted) {
    if (helper_count_ >= wanted) return;
    // The host's signals stay with its own threads.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    try {
      for (; helper_count_ < wanted; ++helper_count_)
        std::thread(&ThreadPool::help, this, helper_count_ + 1, job_number_.load()).detach();
    } catch (const std::exception&) {
      // The threads that there are do the work.
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  void work_from(int first) {
    for (int i = 0; i < job_.threads; ++i) {
      Run& run = runs_[(first + i) % job_.threads];
      for (std::int64_t part = run.next++; part < run.end; part = run.next++)
        job_.do_part(job_.work, part);
    }
  }

  void wait_for_job_after(std::uint32_t last) {
    const auto until = std::chrono::steady_clock::now() + time_awake;
    while (job_number_ == last && std::chrono::steady_clock::now() < until)
      std::this_thread::yield();
    if (job_number_ != last) return;
    ++sleepers_;
    job_number_.wait(last);
    --sleepers_;
  }

  [[noreturn]] void help(int index, std::uint32_t last) {
    pthread_setname_np(pthread_self(), "pjrun");
    const XlaFloatMode mode;
    for (;;) {
      wait_for_job_after(last);
      last = job_number_;
      // The caller closes the job and then waits for the visitors, so one that finds it open may
      // use it.
      ++visitors_;
      if (is_open_ && index < job_.threads) {
        if (sched_getcpu() == job_.callers_core) move_off_core(job_.callers_core);
        work_from(index);
      }
      --visitors_;
    }
  }

  std::atomic_flag is_taken_;
  int helper_count_ = 0;
  Job job_ = {};
  std::array<Run, most_threads> runs_;
  alignas(64) std::atomic<std::uint32_t> job_number_ = 0;
  std::atomic<bool> is_open_ = false;
  std::atomic<int> sleepers_ = 0;
  alignas(64) std::atomic<int> visitors_ = 0;
};

/// It is never destroyed, since its threads outlive the statics. A forked child lacks them, and
/// starts afresh.
ThreadPool* thread_pool() noexcept {
  static std::atomic<ThreadPool*> shared = nullptr;
  ThreadPool* pool = shared;
  if (pool != nullptr && pool->forks == fork_depth()) return pool;
  auto* fresh = new (std::nothrow) ThreadPool;
  if (shared.compare_exchange_strong(pool, fresh)) return fresh;
  delete fresh;
  return pool;
}

}  // namespace

void run_parts(int threads, std::int64_t count, void (*do_part)(const void*, std::int64_t),
               const void* work) noexcept {
  threads = static_cast<int>(std::min<std::int64_t>({threads, count, most_threads}));
  ThreadPool* pool = threads > 1 ? thread_pool() : nullptr;
  if (pool != nullptr && pool->try_run(threads, count, do_part, work)) return;
  for (std::int64_t part = 0; part < count; ++part) do_part(work, part);
}

}  // namespace pjrun::kernels
