#pragma once

#include <elf.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "support/byte_reader.h"

namespace pjrun::direct {

/// Refuses with "the machine code has <what>".
void require_of_code(bool understood, std::string_view what);

/// Checked against the end.
std::string_view part_of(std::string_view bytes, std::uint64_t offset, std::uint64_t size);
std::byte* place_in(std::span<std::byte> bytes, std::uint64_t offset, std::uint64_t size);

template <class Record>
std::vector<Record> records_in(std::string_view bytes) {
  std::vector<Record> records;
  for (ByteReader reader(bytes); !reader.done();) records.push_back(reader.read<Record>());
  return records;
}

/// The tables of a relocatable ELF file for this processor, checked against its size.
struct ElfObject {
  explicit ElfObject(std::string_view object);

  std::string_view contents(const Elf64_Shdr& section) const {
    return part_of(bytes, section.sh_offset, section.sh_size);
  }
  std::string_view name(const Elf64_Sym& symbol) const { return name_at(symbol.st_name); }
  std::string_view name_at(std::size_t offset) const;

  std::string_view bytes;
  Elf64_Ehdr header;
  std::vector<Elf64_Shdr> sections;
  std::vector<Elf64_Sym> symbols;
  std::string_view names;
};

}  // namespace pjrun::direct
