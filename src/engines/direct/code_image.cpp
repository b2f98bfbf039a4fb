#include "engines/direct/code_image.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <ranges>

#include "engines/direct/elf_object.h"
#include "engines/direct/imports.h"
#include "engines/direct/processor.h"
#include "support/file.h"
#include "support/host.h"
#include "support/text.h"

namespace pjrun::direct {
namespace {

/// An object, and where each of its sections is in the image. Some are not loaded.
struct PlacedObject {
  ElfObject elf;
  std::vector<std::optional<std::size_t>> offsets;

  /// Places its code, or else its data, from `size` on.
  void place(bool code, std::size_t page, std::size_t& size) {
    offsets.resize(elf.sections.size());
    const std::size_t most = size + elf.bytes.size() + offsets.size() * page;
    for (auto&& [section, offset] : std::views::zip(elf.sections, offsets)) {
      if ((section.sh_flags & SHF_ALLOC) == 0 || ((section.sh_flags & SHF_EXECINSTR) != 0) != code)
        continue;
      require_of_code((section.sh_flags & SHF_WRITE) == 0 && section.sh_type == SHT_PROGBITS,
                      "state of its own");
      require_of_code(section.sh_addralign <= page, "an unusual alignment");
      offset = round_up(size, std::max<std::size_t>(section.sh_addralign, 1));
      size = *offset + elf.contents(section).size();
      require_of_code(size <= most, "overlapping sections");
    }
  }

  /// Empty for a symbol that it does not define, or that is not loaded.
  std::optional<std::size_t> offset_of(const Elf64_Sym& symbol) const {
    if (symbol.st_shndx >= offsets.size() || !offsets[symbol.st_shndx]) return std::nullopt;
    part_of(elf.contents(elf.sections[symbol.st_shndx]), symbol.st_value, symbol.st_size);
    return *offsets[symbol.st_shndx] + symbol.st_value;
  }

  /// The file, with each section's address filled in.
  std::string as_loaded_at(const std::byte* base) const {
    std::string bytes(elf.bytes);
    for (const auto& [i, offset] : std::views::enumerate(offsets)) {
      if (!offset) continue;
      Elf64_Shdr section = elf.sections[i];
      section.sh_addr = reinterpret_cast<std::uintptr_t>(base + *offset);
      copy_bytes(&bytes[elf.header.e_shoff + i * sizeof section], &section, sizeof section);
    }
    return bytes;
  }

  /// `named` has the offsets of all the functions, and of the jumps to imports.
  void load(std::byte* base, const std::map<std::string, std::size_t, std::less<>>& named) const {
    for (const auto& [section, offset] : std::views::zip(elf.sections, offsets)) {
      if (offset) copy_bytes(base + *offset, elf.contents(section).data(), section.sh_size);
    }
    for (const Elf64_Shdr& section : elf.sections) {
      if (section.sh_type != SHT_RELA) continue;
      require_of_code(section.sh_info < offsets.size(), "relocations for no section");
      if (!offsets[section.sh_info]) continue;
      const std::span target(base + *offsets[section.sh_info],
                             elf.sections[section.sh_info].sh_size);
      for (const Elf64_Rela& entry : records_in<Elf64_Rela>(elf.contents(section))) {
        require_of_code(ELF64_R_SYM(entry.r_info) < elf.symbols.size(), "an unknown symbol");
        const Elf64_Sym& symbol = elf.symbols[ELF64_R_SYM(entry.r_info)];
        std::optional<std::size_t> offset = offset_of(symbol);
        if (const auto other = offset ? named.end() : named.find(elf.name(symbol));
            other != named.end())
          offset = other->second;
        require_of_code(offset.has_value(), "an unknown symbol");
        apply_relocation(entry, target,
                         reinterpret_cast<std::uint64_t>(base + *offset) + entry.r_addend);
      }
    }
  }
};

/// perf names code that is in no file by this map. It is in a shared folder, and so is only written
/// on request.
void add_to_perf_map(const std::string& lines) {
  const std::string path = std::format("/tmp/perf-{}.map", getpid());
  const File file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC,
                       S_IRUSR | S_IWUSR));
  if (file.descriptor() < 0) fail_with_errno(errno, "write " + path);
  file.write(lines);
}

void protect(std::byte* start, std::size_t size, int protection) {
  if (size != 0 && mprotect(start, size, protection) != 0)
    fail_with_errno(errno, "protect the machine code");
}

}  // namespace

// The image has the code, then a jump for each import, and then the data from the next page on.
CodeImage::CodeImage(std::span<const std::string_view> object_bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  std::vector<PlacedObject> objects;
  for (const std::string_view bytes : object_bytes)
    objects.emplace_back(ElfObject(bytes)).place(/*code=*/true, page, code_size_);
  for (const PlacedObject& object : objects) {
    for (const Elf64_Sym& symbol : object.elf.symbols) {
      const std::optional<std::size_t> offset = object.offset_of(symbol);
      if (!offset || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      functions_.emplace(object.elf.name(symbol), *offset);
    }
  }

  std::size_t size = round_up(code_size_);
  std::vector<std::pair<std::size_t, const void*>> jumps;
  for (const PlacedObject& object : objects) {
    for (const Elf64_Sym& symbol : object.elf.symbols) {
      const std::string_view name = object.elf.name(symbol);
      if (symbol.st_shndx != SHN_UNDEF || name.empty() || !functions_.emplace(name, size).second)
        continue;
      jumps.emplace_back(std::exchange(size, size + import_jump_size), find_import(name));
      require_of_code(jumps.back().second != nullptr, std::format("a call to {}", printable(name)));
    }
  }
  const std::size_t data_start = size = round_up(size + 1, page);
  for (PlacedObject& object : objects) object.place(/*code=*/false, page, size);

  memory_ = Mapping::anonymous(size);
  for (const PlacedObject& object : objects) object.load(memory_.data(), functions_);
  for (const auto& [offset, function] : jumps) write_import_jump(memory_.data() + offset, function);
  auto* code = reinterpret_cast<char*>(memory_.data());
  __builtin___clear_cache(code, code + data_start);
  protect(memory_.data(), data_start, PROT_READ | PROT_EXEC);
  protect(memory_.data() + data_start, size - data_start, PROT_READ);
  for (const PlacedObject& object : objects)
    for_debugger_.emplace_back(object.as_loaded_at(memory_.data()));
  if (environment_variable("PJRUN_PERF_MAP")) {
    std::string lines;
    for (const PlacedObject& object : objects) {
      for (const Elf64_Sym& symbol : object.elf.symbols) {
        if (const auto offset = object.offset_of(symbol);
            offset && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC)
          lines += std::format("{:x} {:x} {}\n", reinterpret_cast<std::uintptr_t>(code + *offset),
                               symbol.st_size, object.elf.name(symbol));
      }
    }
    add_to_perf_map(lines);
  }
}

const void* CodeImage::find(std::string_view function) const {
  const auto entry = functions_.find(function);
  return entry == functions_.end() ? nullptr : memory_.data() + entry->second;
}

}  // namespace pjrun::direct
