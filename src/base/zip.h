#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace pjrun {

inline constexpr std::string_view zip_magic = "PK";

/// Fills its argument with the next bytes of a file or an archive's member, or throws.
using ReadExactly = std::function<void(std::span<std::byte>)>;

struct ZipMember {
  std::string_view name;
  std::size_t size;
  bool is_executable;
  ReadExactly read;
};

/// Visits each file in the archive. One that the visitor reads to its end has its CRC checked.
void read_zip(std::string_view bytes, const std::function<void(const ZipMember&)>& visit);

struct ZipContents {
  std::string name;
  std::vector<std::string_view> pieces;
};

/// Uncompressed.
void write_zip(const File& file, std::span<const ZipContents> members);

}  // namespace pjrun
