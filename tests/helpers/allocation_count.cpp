#include "helpers/allocation_count.h"

#include <dlfcn.h>

#include <new>

namespace {

thread_local std::size_t allocations = 0;

}  // namespace

std::size_t pjrun::test::allocation_count() { return allocations; }

// It passes on to the operator that it hides, so that the usual operator delete still matches.
void* operator new(std::size_t size) {  // NOLINT(cert-dcl54-cpp)
  static const auto next = reinterpret_cast<void* (*)(std::size_t)>(dlsym(RTLD_NEXT, "_Znwm"));
  ++allocations;
  return next(size);
}
