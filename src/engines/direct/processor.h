#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <span>

// What linking a plan's code takes on this kind of processor. processor_x86_64.cpp and
// processor_aarch64.cpp each define it all.

namespace pjrun::direct {

extern const std::uint16_t elf_machine;

/// A call reaches only so far, so an import is called through a jump that lies beside the code.
inline constexpr std::size_t import_jump_size = 16;
void write_import_jump(std::byte* place, const void* function);

/// Puts `address` into a section that is in its final place.
void apply_relocation(const Elf64_Rela& entry, std::span<std::byte> section, std::uint64_t address);

}  // namespace pjrun::direct
