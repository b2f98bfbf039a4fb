#pragma once

#include <cstdint>

// One pool of threads for the process. They start when they are first needed, and again after a
// fork.

namespace pjrun::kernels {

/// Calls `do_part(work, i)` for each i below `count`, on up to `threads` threads, of which this is
/// one. It never waits for a thread to come: while the pool is busy, this one does all the parts.
void run_parts(int threads, std::int64_t count,
               void (*do_part)(const void* work, std::int64_t part), const void* work) noexcept;

/// The same with a function object, which must not throw.
template <class Work>
void run_parts(int threads, std::int64_t count, const Work& work) noexcept {
  run_parts(
      threads, count,
      [](const void* given, std::int64_t part) { (*static_cast<const Work*>(given))(part); },
      &work);
}

}  // namespace pjrun::kernels
