#include "engines/direct/imports.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <string>

#include "engines/direct/run_context.h"
#include "kernels/matmul.h"
#include "kernels/thread_pool.h"
#include "support/text.h"

namespace pjrun::direct {
namespace {

// Each also has a float version, ending in f. On an old processor, LLVM calls those that round too.
constexpr std::string_view math_functions =
    "atan2 ceil cos floor fma fmod pow roundeven sin sincos tan";
constexpr std::string_view memory_functions = "memcpy memmove memset";
constexpr std::string_view compiler_helpers = "__extendhfsf2 __truncsfhf2";

// Several, so that a thread that is held up leaves little for the others to wait for.
constexpr std::int64_t parts_for_each_thread = 8;

const void* symbol_in(const char* library, std::string_view name) {
  // The library is already loaded, as one that pjrun links to.
  return dlsym(dlopen(library, RTLD_LAZY), std::string(name).c_str());
}

void run_in_parallel(const RunContext* context, ParallelKernel kernel, void* const* buffers,
                     std::int64_t tiles) noexcept {
  const std::int64_t parts =
      context->threads == 1 ? 1 : std::min(tiles, context->threads * parts_for_each_thread);
  kernels::run_parts(context->threads, parts, [&](std::int64_t part) {
    kernel(buffers, tiles * part / parts, tiles * (part + 1) / parts);
  });
}

void run_blocks(const RunContext* context, BlockKernel kernel, void* const* buffers,
                const void* constants, std::int64_t blocks) noexcept {
  const std::int64_t threads = std::min(std::ssize(context->thread_workspaces), blocks);
  // Blocks are handed out in runs, so that threads seldom write to one cache line.
  const std::int64_t run = std::max<std::int64_t>(blocks / (threads * parts_for_each_thread), 1);
  std::atomic<std::int64_t> next = 0;
  kernels::run_parts(static_cast<int>(threads), threads, [&](std::int64_t part) {
    for (std::int64_t first = 0;
         (first = next.fetch_add(run, std::memory_order_relaxed)) < blocks;) {
      for (std::int64_t block = first; block < std::min(first + run, blocks); ++block)
        kernel(buffers, context->thread_workspaces[part].get(), constants, block);
    }
  });
}

void run_matmul(const RunContext* context, const MatmulSizes* sizes, const void* a, const void* b,
                void* result) noexcept {
  kernels::multiply({*sizes, a, b, result}, context->threads);
}

void run_custom_call(RunContext* context, std::int64_t site, void* const* buffers) noexcept {
  // A handler must not see the values of a loop that was left early.
  if (context->is_cancelled) context->host_calls.leave();
  context->host_calls.dispatch(site, buffers);
}

}  // namespace

const void* find_import(std::string_view name) {
  if (name == parallel_symbol) return reinterpret_cast<const void*>(&run_in_parallel);
  if (name == blocks_symbol) return reinterpret_cast<const void*>(&run_blocks);
  if (name == matmul_symbol) return reinterpret_cast<const void*>(&run_matmul);
  if (name == custom_call_symbol) return reinterpret_cast<const void*>(&run_custom_call);
  if (is_listed(math_functions, name) ||
      (name.ends_with('f') && is_listed(math_functions, name.substr(0, name.size() - 1))))
    return symbol_in("libm.so.6", name);
  if (is_listed(memory_functions, name)) return symbol_in("libc.so.6", name);
  if (is_listed(compiler_helpers, name)) return symbol_in("libgcc_s.so.1", name);
  return nullptr;
}

}  // namespace pjrun::direct
