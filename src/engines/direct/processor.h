#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

// What linking a plan's code takes on this kind of processor. processor_x86_64.cpp and
// processor_aarch64.cpp each define it all.

namespace pjrun::direct {

extern const std::uint16_t elf_machine;

/// A call reaches only so far, so an import is called through a jump that lies beside the code.
inline constexpr std::size_t import_jump_size = 16;
void write_import_jump(std::byte* place, const void* function);

/// Puts `address` into a section that is in its final place.
void apply_relocation(const Elf64_Rela& entry, std::span<std::byte> section, std::uint64_t address);

/// An upper bound on the stack that a function takes for itself.
std::size_t frame_size(std::string_view function);

/// C statements that save the float mode in `callers_mode` and set XLA's, and that put it back.
extern const std::string_view c_to_enter_float_mode;
extern const std::string_view c_to_leave_float_mode;

}  // namespace pjrun::direct
