#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/file.h"

namespace pjrun {

inline constexpr std::string_view zip_magic = "PK";

/// Fills its argument with the next bytes of a file or an archive's member, or throws.
using ReadExactly = std::function<void(std::span<std::byte>)>;

struct ZipMember {
  std::string name;
  std::size_t size;
  bool is_executable;
  /// Starts reading it, and ends the reading of any other. Reading to its end checks its CRC.
  std::function<ReadExactly()> open;
};

/// The files in the archive. None is unpacked yet.
std::vector<ZipMember> list_zip(const SharedBytes& file);

struct ZipContents {
  std::string name;
  std::vector<std::string_view> pieces;
};

/// Uncompressed.
void write_zip(const File& file, std::span<const ZipContents> members);

}  // namespace pjrun
