#pragma once

#include <csetjmp>
#include <exception>
#include <memory>
#include <span>
#include <vector>

#include "kernels/ffi/registry.h"
#include "plan/call_site.h"

// Custom calls made from inside a plan's code.

namespace pjrun::direct {

/// One instance's frames for a plan's call sites, made in advance so that a call allocates nothing.
class HostCalls {
 public:
  /// `sites` must outlive it. Throws if one has no handler.
  HostCalls(std::span<const CallSite> sites, int threads);

  /// Runs `kernels`, which must hold nothing that needs destroying. A handler's failure leaves
  /// them at once, and is thrown from here.
  template <class Kernels>
  void run(const Kernels& kernels) {
    // Machine code with no unwind tables lies between here and the handler.
    if (setjmp(exit_) == 0) kernels();  // NOLINT(cert-err52-cpp)
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  /// Calls the handler of one site, from inside `run`. `buffers` has its operands and then its
  /// results.
  void dispatch(std::int64_t index, void* const* buffers) noexcept;
  /// Leaves the kernels at once, from inside `run`.
  [[noreturn]] void leave() noexcept { std::longjmp(exit_, 1); }  // NOLINT(cert-err52-cpp)

 private:
  struct Prepared {
    const kernels::Handler* handler;
    CustomCall::Frame frame;
  };

  template <class T>
  T* keep(std::size_t count = 1);
  ffi::Buffers describe(std::span<const ArrayType> types);
  ffi::Attributes describe(std::span<const CallAttribute> attributes);
  const void* describe(const CallAttribute& attribute);

  std::vector<std::shared_ptr<void>> kept_;
  std::vector<Prepared> sites_;
  std::jmp_buf exit_;
  std::exception_ptr failure_;
};

}  // namespace pjrun::direct
