/* What a Cortex-M7 needs before newlib's start: a table of vectors, and its FPU switched on. */

#include <stdint.h>

void start_newlib(void) __asm__("_start");

static void reset(void) {
  volatile uint32_t* const coprocessor_access = (volatile uint32_t*)0xe000ed88;
  *coprocessor_access |= 0xf << 20;
  __asm__ volatile("dsb; isb");
  start_newlib();
}

__attribute__((section(".vectors"), used)) static const struct {
  uintptr_t stack;
  void (*reset)(void);
} vectors = {0x20400000, reset};
