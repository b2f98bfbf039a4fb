// Usage: lapack_host MODEL INPUTS THREADS. Runs the model from that many threads at once, each on a
// stack of the size that pjrun states, and prints what it saw.

#include <dlfcn.h>
#include <pjrun/pjrun.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <print>
#include <span>
#include <vector>

namespace {

// For the thread's own variables, which the C library keeps on its stack.
constexpr std::size_t thread_bytes = std::size_t{128} << 10;
constexpr std::size_t guard_bytes = std::size_t{16} << 20;

/// The least that the main thread has seen of OpenBLAS's setting.
std::atomic<int> fewest_threads = 3;

struct Caller {
  pjrun::Call call;
  std::atomic<int>* running;
  std::span<char> stack;
  pthread_t thread = {};
  std::size_t stack_used = 0;

  void run() {
    call.run();
    // The main thread may not have had a turn to look yet.
    for (int round = 0; round < 100 && fewest_threads != 1; ++round) call.run();
    const auto deepest = std::ranges::find_if(stack, [](char byte) { return byte != 0; });
    stack_used = static_cast<char*>(__builtin_frame_address(0)) - &*deepest;
    --*running;
  }
};

std::span<char> guarded_stack(std::size_t size) {
  auto* start = static_cast<char*>(
      mmap(nullptr, guard_bytes + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(start + guard_bytes, size, PROT_READ | PROT_WRITE);
  return {start + guard_bytes, size};
}

}  // namespace

int main(int /*count*/, char** arguments) {
  void* blas = dlopen("liblapack.so.3", RTLD_NOW);
  const auto blas_threads = reinterpret_cast<int (*)()>(dlsym(blas, "openblas_get_num_threads"));
  reinterpret_cast<void (*)(int)>(dlsym(blas, "openblas_set_num_threads"))(fewest_threads);

  pjrun::Function function = pjrun::Runtime().load(arguments[1], {.engine = pjrun::Engine::direct});
  function.bind(pjrun::read_arrays(arguments[2]));
  const std::size_t stated = function.executable().stack_bytes.value();

  std::atomic<int> running = static_cast<int>(std::strtol(arguments[3], nullptr, 10));
  std::vector<Caller> callers;
  for (int i = 0; i < running; ++i)
    callers.push_back(
        {function.prepare(), &running, guarded_stack((stated + thread_bytes) & ~0xffffUL)});
  for (Caller& caller : callers) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, caller.stack.data(), caller.stack.size());
    const auto run = [](void* self) -> void* {
      static_cast<Caller*>(self)->run();
      return nullptr;
    };
    if (pthread_create(&caller.thread, &attributes, run, &caller) != 0) return 1;
    pthread_attr_destroy(&attributes);
  }
  while (running != 0) fewest_threads = std::min(fewest_threads.load(), blas_threads());

  std::size_t used = 0;
  bool agree = true;
  for (const Caller& caller : callers) {
    pthread_join(caller.thread, nullptr);
    used = std::max(used, caller.stack_used);
    agree &= caller.call.copy_output(0) == callers[0].call.copy_output(0);
  }
  std::println(
      R"({{"stated": {}, "used": {}, "agree": {}, "threads_during": {}, "threads_after": {}}})",
      stated, used, agree, fewest_threads.load(), blas_threads());
}
