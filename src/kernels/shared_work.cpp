#include "kernels/shared_work.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <thread>
#include <vector>

#include "base/host.h"
#include "kernels/ffi_abi.h"

namespace pjrun::kernels {
namespace {

template <class Value>
bool ask_pool(const CustomCall& call, ffi::Function function, Value value) {
  const ffi::Api& api = *call.frame().api;
  ffi::HandleArgs<Value> arguments = {.handle = call.frame().context, .value = value};
  arguments.handle = api.functions[function](&arguments);
  if (arguments.handle == nullptr) return true;
  api.functions[ffi::error_destroy](&arguments);
  return false;
}

/// A helper may start after the work is done, so each owns a share of this.
class SharedParts {
 public:
  SharedParts(std::int64_t threads, std::int64_t count,
              const std::function<void(std::int64_t)>& do_part)
      : do_part_(do_part), runs_(threads), unfinished_(count) {
    for (std::int64_t i = 0; i < threads; ++i) {
      runs_[i].next = count * i / threads;
      runs_[i].end = count * (i + 1) / threads;
    }
  }

  void lead() noexcept {
    // Linux often wakes a helper on this very core, where it would wait for milliseconds.
    std::this_thread::yield();
    work_from(0);
    // Only parts that are being computed are waited for, so a busy pool cannot deadlock this.
    while (unfinished_ != 0) std::this_thread::yield();
  }

  void help() noexcept {
    if (unfinished_ != 0 && sched_getcpu() == leaders_core_) move_off_core(leaders_core_);
    work_from(++helpers_);
  }

 private:
  struct alignas(64) Run {
    std::atomic<std::int64_t> next;
    std::int64_t end;
  };

  void work_from(std::size_t first) noexcept {
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      Run& run = runs_[(first + i) % runs_.size()];
      for (std::int64_t part = run.next++; part < run.end; part = run.next++) {
        do_part_(part);
        --unfinished_;
      }
    }
  }

  const std::function<void(std::int64_t)>& do_part_;
  std::vector<Run> runs_;
  std::atomic<std::int64_t> unfinished_;
  std::atomic<std::size_t> helpers_ = 0;
  int leaders_core_ = sched_getcpu();
};

}  // namespace

std::int64_t threads_for(const CustomCall& call, std::int64_t wanted) {
  std::int64_t threads = 1;
  if (wanted < 2 || !ask_pool(call, ffi::pool_size, &threads)) return 1;
  return std::clamp<std::int64_t>(threads, 1, wanted);
}

void share_parts(const CustomCall& call, std::int64_t threads, std::int64_t count,
                 const std::function<void(std::int64_t)>& do_part) {
  threads = std::min(threads, count);
  using Share = std::shared_ptr<SharedParts>;
  const Share shared = std::make_shared<SharedParts>(threads, count, do_part);
  for (std::int64_t helper = 1; helper < threads; ++helper) {
    auto* share = new Share(shared);
    const auto help = [](void* given) {
      (*std::unique_ptr<Share>(static_cast<Share*>(given)))->help();
    };
    if (!ask_pool(call, ffi::pool_schedule, ffi::Task{help, share})) delete share;
  }
  shared->lead();
}

}  // namespace pjrun::kernels
