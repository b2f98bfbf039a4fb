#if defined(__x86_64__)

#include <array>
#include <utility>

#include "engines/direct/elf_object.h"
#include "engines/direct/processor.h"
#include "support/memory.h"

namespace pjrun::direct {

const std::uint16_t elf_machine = EM_X86_64;

void write_import_jump(std::byte* place, const void* function) {
  // jmp to the address that follows it
  constexpr std::array<std::uint8_t, 6> jump = {0xff, 0x25};
  store_unaligned(place, jump);
  store_unaligned(place + jump.size(), function);
}

void apply_relocation(const Elf64_Rela& entry, std::span<std::byte> section,
                      std::uint64_t address) {
  const std::uint32_t type = ELF64_R_TYPE(entry.r_info);
  require_of_code(type == R_X86_64_PC32 || type == R_X86_64_PLT32, "an unusual kind of relocation");
  std::byte* place = place_in(section, entry.r_offset, sizeof(std::int32_t));
  const auto distance = static_cast<std::int64_t>(address - reinterpret_cast<std::uint64_t>(place));
  require_of_code(std::in_range<std::int32_t>(distance), "an address that is too far away");
  store_unaligned(place, static_cast<std::int32_t>(distance));
}

/// A prologue reserves its frame with one `sub rsp`, and pjrun's code has no other.
std::size_t frame_size(std::string_view function) {
  // A frame under 128 bytes, saved registers, realignment and the red zone.
  constexpr std::size_t small_parts = 512;
  constexpr std::string_view subtract_from_stack = "\x48\x81\xec";
  const std::size_t at = function.find(subtract_from_stack);
  const std::size_t operand = at + subtract_from_stack.size();
  if (at == std::string_view::npos || function.size() - operand < sizeof(std::uint32_t))
    return small_parts;
  return small_parts + load_unaligned<std::uint32_t>(function.data() + operand);
}

const std::string_view c_to_enter_float_mode = R"(  const uint32_t flush_denormals = 0x9fc0;
  uint32_t callers_mode;
  __asm__ volatile("stmxcsr %0; ldmxcsr %1" : "=m"(callers_mode) : "m"(flush_denormals) : "memory");
)";
const std::string_view c_to_leave_float_mode =
    R"(  __asm__ volatile("ldmxcsr %0" : : "m"(callers_mode) : "memory");
)";

}  // namespace pjrun::direct

#endif
