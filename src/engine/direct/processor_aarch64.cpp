#if defined(__aarch64__)

#include <array>

#include "base/memory.h"
#include "engine/direct/elf_object.h"
#include "engine/direct/processor.h"

// XLA uses the large code model. It builds an address from four 16-bit parts, lowest first, but
// calls with a branch that reaches only 128 MiB.

namespace pjrun::direct {
namespace {

using Instruction = std::uint32_t;

/// Which 16 bits of the address the relocation takes, or -1.
int address_part(const Elf64_Rela& entry) {
  switch (ELF64_R_TYPE(entry.r_info)) {
    case R_AARCH64_MOVW_UABS_G0_NC: return 0;
    case R_AARCH64_MOVW_UABS_G1_NC: return 1;
    case R_AARCH64_MOVW_UABS_G2_NC: return 2;
    case R_AARCH64_MOVW_UABS_G3: return 3;
    default: return -1;
  }
}

}  // namespace

const std::uint16_t elf_machine = EM_AARCH64;

const std::size_t import_jump_size = 16;

void write_import_jump(std::byte* place, const void* function) {
  // ldr x16, the address after these; br x16
  store_unaligned(place, std::array<Instruction, 2>{0x58000050, 0xd61f0200});
  store_unaligned(place + 2 * sizeof(Instruction), function);
}

void apply_relocation(const Elf64_Rela& entry, std::span<std::byte> section,
                      std::uint64_t address) {
  const std::uint32_t type = ELF64_R_TYPE(entry.r_info);
  if (type == R_AARCH64_ABS64)
    return store_unaligned(place_in(section, entry.r_offset, sizeof address), address);

  std::byte* place = place_in(section, entry.r_offset, sizeof(Instruction));
  const auto instruction = load_unaligned<Instruction>(place);
  if (const int part = address_part(entry); part >= 0) {
    return store_unaligned(
        place, static_cast<Instruction>(instruction | (address >> 16 * part & 0xffff) << 5));
  }
  require_of_code(type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26,
                  "an unusual kind of relocation");
  constexpr std::uint64_t reach = std::uint64_t{1} << 27;
  const std::uint64_t distance = address - reinterpret_cast<std::uint64_t>(place);
  require_of_code(distance + reach < 2 * reach, "a branch that is too long");
  store_unaligned(place, static_cast<Instruction>(instruction | (distance >> 2 & 0x3ffffff)));
}

/// Turns the four moves into adrp, add and two no-ops.
void make_relative(Elf64_Rela& entry, std::span<std::byte> code, bool is_import) {
  const int part = address_part(entry);
  if (part < 0) return;
  require_of_code(!is_import, "the address of an import");
  std::byte* place = place_in(code, entry.r_offset, sizeof(Instruction));
  const Instruction target = load_unaligned<Instruction>(place) & 31;
  constexpr Instruction no_op = 0xd503201f;
  const std::array<Instruction, 4> instructions = {0x90000000 | target,
                                                   0x91000000 | target << 5 | target, no_op, no_op};
  constexpr std::array types = {R_AARCH64_ADR_PREL_PG_HI21, R_AARCH64_ADD_ABS_LO12_NC,
                                R_AARCH64_NONE, R_AARCH64_NONE};
  store_unaligned(place, instructions.at(part));
  entry.r_info = ELF64_R_INFO(ELF64_R_SYM(entry.r_info), types.at(part));
}

/// The sum of all that it subtracts from the stack pointer, directly or by way of x9.
std::size_t frame_size(std::string_view function) {
  // Saved registers and realignment.
  std::size_t size = 1024;
  for (std::size_t at = 0; at + sizeof(Instruction) <= function.size(); at += sizeof(Instruction)) {
    const auto instruction = load_unaligned<Instruction>(function.data() + at);
    const bool is_from_stack =
        (instruction >> 5 & 31) == 31 || (instruction & 0x3ff) == (9 << 5 | 9);
    if ((instruction & 0xff800000) == 0xd1000000 && is_from_stack)
      size += (instruction >> 10 & 0xfff) << (instruction >> 22 & 1) * 12;
    // addvl from sp, by up to 32 of SVE's longest vectors.
    if ((instruction & 0xfffffc00) == 0x043f5400) size += 32 * 256;
  }
  return size;
}

const std::string_view c_to_enter_float_mode = R"(  const uint64_t flush_denormals = 1 << 24;
  uint64_t callers_mode;
  __asm__ volatile("mrs %0, fpcr; msr fpcr, %1" : "=&r"(callers_mode) : "r"(flush_denormals) : "memory");
)";
const std::string_view c_to_leave_float_mode =
    R"(  __asm__ volatile("msr fpcr, %0" : : "r"(callers_mode) : "memory");
)";

}  // namespace pjrun::direct

#endif
