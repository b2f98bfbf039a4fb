#if defined(__x86_64__)

#include <array>

#include "base/memory.h"
#include "engine/direct/elf_object.h"
#include "engine/direct/processor.h"

// XLA uses the large code model, where every address is a whole 64-bit constant.

namespace pjrun::direct {

const std::uint16_t elf_machine = EM_X86_64;

const std::size_t import_jump_size = 0;
void write_import_jump(std::byte* /*place*/, const void* /*function*/) {}

void apply_relocation(const Elf64_Rela& entry, std::span<std::byte> section,
                      std::uint64_t address) {
  require_of_code(ELF64_R_TYPE(entry.r_info) == R_X86_64_64, "an unusual kind of relocation");
  store_unaligned(place_in(section, entry.r_offset, sizeof address), address);
}

/// Turns `movabs $symbol, %reg` into `lea symbol(%rip), %reg`, or for an import into a load from
/// the GOT, and a no-op of the three bytes that are left.
void make_relative(Elf64_Rela& entry, std::span<std::byte> code, bool is_import) {
  if (ELF64_R_TYPE(entry.r_info) != R_X86_64_64) return;
  using Instruction = std::array<std::uint8_t, 10>;
  const std::size_t start = entry.r_offset - 2;
  std::byte* place = place_in(code, start, sizeof(Instruction));
  const auto old = load_unaligned<Instruction>(place);
  require_of_code((old[0] & 0xfe) == 0x48 && (old[1] & 0xf8) == 0xb8,
                  "an address outside a movabs");
  const std::uint8_t prefix = 0x48 | (old[0] & 1) << 2;
  const std::uint8_t opcode = is_import ? 0x8b : 0x8d;
  const std::uint8_t operands = (old[1] & 7) << 3 | 5;
  store_unaligned(place, Instruction{prefix, opcode, operands, 0, 0, 0, 0, 0x0f, 0x1f, 0});
  entry = {start + 3,
           ELF64_R_INFO(ELF64_R_SYM(entry.r_info), is_import ? R_X86_64_GOTPCREL : R_X86_64_PC32),
           static_cast<Elf64_Sxword>(static_cast<std::uint64_t>(entry.r_addend) - 4)};
}

/// A prologue reserves its frame with one `sub rsp`, and XLA's code has no other.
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
