#if defined(__aarch64__)

#include <array>

#include "engines/direct/elf_object.h"
#include "engines/direct/processor.h"
#include "support/memory.h"

namespace pjrun::direct {
namespace {

using Instruction = std::uint32_t;

/// The bits of the instruction that hold the address, for one of a pair that makes it from its page
/// and its offset there, or for a branch.
std::uint64_t address_field(std::uint32_t type, std::uint64_t address, std::uint64_t place) {
  const auto low_bits = [address](int size_shift) { return (address & 0xfff) >> size_shift << 10; };
  switch (type) {
    case R_AARCH64_ADR_PREL_PG_HI21: {
      const std::uint64_t pages = (address >> 12) - (place >> 12);
      require_of_code(pages + (1 << 20) < 1 << 21, "an address that is too far away");
      return (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5;
    }
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: return low_bits(0);
    case R_AARCH64_LDST16_ABS_LO12_NC: return low_bits(1);
    case R_AARCH64_LDST32_ABS_LO12_NC: return low_bits(2);
    case R_AARCH64_LDST64_ABS_LO12_NC: return low_bits(3);
    case R_AARCH64_LDST128_ABS_LO12_NC: return low_bits(4);
    default:
      require_of_code(type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26,
                      "an unusual kind of relocation");
      require_of_code(address - place + (1 << 27) < 1 << 28, "a branch that is too long");
      return (address - place) >> 2 & 0x3ffffff;
  }
}

}  // namespace

const std::uint16_t elf_machine = EM_AARCH64;

void write_import_jump(std::byte* place, const void* function) {
  // ldr x16, the address after these; br x16
  store_unaligned(place, std::array<Instruction, 2>{0x58000050, 0xd61f0200});
  store_unaligned(place + 2 * sizeof(Instruction), function);
}

void apply_relocation(const Elf64_Rela& entry, std::span<std::byte> section,
                      std::uint64_t address) {
  std::byte* place = place_in(section, entry.r_offset, sizeof(Instruction));
  const std::uint64_t field =
      address_field(ELF64_R_TYPE(entry.r_info), address, reinterpret_cast<std::uint64_t>(place));
  store_unaligned(place, static_cast<Instruction>(load_unaligned<Instruction>(place) | field));
}

}  // namespace pjrun::direct

#endif
