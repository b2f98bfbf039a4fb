#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace pjrun {

/// While it lives, this thread computes as XLA expects: denormals flushed, traps masked, and
/// rounding to nearest. The caller's mode and exception flags come back afterwards.
class XlaFloatMode {
 public:
  XlaFloatMode() noexcept : saved_(read()) {
    if ((saved_ & ~status_flags) != xla_mode) write(xla_mode | (saved_ & status_flags));
  }
  XlaFloatMode(const XlaFloatMode&) = delete;
  XlaFloatMode& operator=(const XlaFloatMode&) = delete;
  ~XlaFloatMode() { write(saved_); }

 private:
#if defined(__x86_64__)
  static constexpr std::uint32_t status_flags = 0x003f;
  static constexpr std::uint32_t xla_mode = 0x9fc0;
  static std::uint32_t read() noexcept { return _mm_getcsr(); }
  static void write(std::uint32_t mode) noexcept { _mm_setcsr(mode); }
#else
  static constexpr std::uint32_t status_flags = 0;
  static constexpr std::uint32_t xla_mode = 1U << 24;
  static std::uint32_t read() noexcept {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return static_cast<std::uint32_t>(mode);
  }
  static void write(std::uint64_t mode) noexcept { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

  std::uint32_t saved_;
};

}  // namespace pjrun
