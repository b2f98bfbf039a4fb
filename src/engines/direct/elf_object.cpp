#include "engines/direct/elf_object.h"

#include <algorithm>

#include "engines/direct/processor.h"
#include "support/memory.h"

namespace pjrun::direct {

void require_of_code(bool understood, std::string_view what) {
  if (!understood) fail(ErrorCode::unimplemented, "the machine code has {}", what);
}

std::string_view part_of(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  ByteReader reader(bytes);
  reader.take(offset);
  return reader.take(size);
}

std::byte* place_in(std::span<std::byte> bytes, std::uint64_t offset, std::uint64_t size) {
  part_of(as_text(bytes), offset, size);
  return bytes.data() + offset;
}

ElfObject::ElfObject(std::string_view object)
    : bytes(object), header(ByteReader(object).read<Elf64_Ehdr>()) {
  require_of_code(bytes.starts_with(ELFMAG) && header.e_ident[EI_CLASS] == ELFCLASS64 &&
                      header.e_type == ET_REL && header.e_machine == elf_machine,
                  "another format than relocatable ELF for this processor");
  sections =
      records_in<Elf64_Shdr>(part_of(bytes, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)));
  const auto table = std::ranges::find(sections, SHT_SYMTAB, &Elf64_Shdr::sh_type);
  require_of_code(table != sections.end() && table->sh_link < sections.size(), "no symbols");
  symbols = records_in<Elf64_Sym>(contents(*table));
  names = contents(sections[table->sh_link]);
}

std::string_view ElfObject::name_at(std::size_t offset) const {
  const std::string_view rest = names.substr(std::min(offset, names.size()));
  return rest.substr(0, rest.find('\0'));
}

}  // namespace pjrun::direct
