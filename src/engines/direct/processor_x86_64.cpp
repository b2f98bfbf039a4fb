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

}  // namespace pjrun::direct

#endif
