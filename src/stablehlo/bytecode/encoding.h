#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/byte_reader.h"

// The primitives of MLIR's bytecode format, version 6.

namespace pjrun::bytecode {

inline constexpr std::string_view magic = "ML\xefR";
inline constexpr std::uint64_t format_version = 6;
inline constexpr std::string_view producer_prefix = "StableHLO_v";

enum Section : std::uint8_t {
  string_section,
  dialect_section,
  entry_section,
  entry_size_section,
  ir_section,
  resource_section,
  resource_size_section,
  dialect_version_section,
  property_section,
  section_count,
};
inline constexpr std::uint8_t section_is_aligned = 0x80;

/// The bits that say which parts an operation has.
enum OpPart : std::uint8_t {
  has_attributes = 0x01,
  has_results = 0x02,
  has_operands = 0x04,
  has_successors = 0x08,
  has_regions = 0x10,
  has_use_lists = 0x20,
  has_properties = 0x40,
};

class Decoder : public ByteReader {
 public:
  using ByteReader::ByteReader;

  /// The trailing zeros of the first byte count the bytes that follow it.
  std::uint64_t varint() {
    const auto first = read<std::uint8_t>();
    if ((first & 1) != 0) return first >> 1;
    if (first == 0) return read<std::uint64_t>();
    const int extra = std::countr_zero(first);
    std::uint64_t high = 0;
    copy_bytes(&high, take(extra).data(), extra);
    return (high << 8 | first) >> (extra + 1);
  }

  std::int64_t signed_varint() {
    const std::uint64_t zigzag = varint();
    return static_cast<std::int64_t>((zigzag >> 1) ^ (0 - (zigzag & 1)));
  }

  std::pair<std::uint64_t, bool> flagged_varint() {
    const std::uint64_t value = varint();
    return {value >> 1, (value & 1) != 0};
  }

  /// A count of items that take at least a byte each, so it is safe to allocate for.
  std::size_t count() { return checked_count(varint()); }
  std::size_t checked_count(std::uint64_t count) const {
    if (count > remaining()) {
      reject("the bytecode is truncated or damaged: it lists {} items in {} bytes", count,
             remaining());
    }
    return count;
  }

  std::uint32_t index(std::size_t table_size) { return checked_index(varint(), table_size); }
  static std::uint32_t checked_index(std::uint64_t index, std::size_t table_size) {
    if (index >= table_size) {
      reject("the bytecode is damaged: it refers to entry {} of a table of {}", index, table_size);
    }
    return static_cast<std::uint32_t>(index);
  }

  std::vector<std::uint32_t> indices(std::size_t table_size) {
    std::vector<std::uint32_t> list(count());
    for (std::uint32_t& item : list) item = index(table_size);
    return list;
  }

  std::vector<std::int64_t> signed_varints() {
    std::vector<std::int64_t> list(count());
    for (std::int64_t& item : list) item = signed_varint();
    return list;
  }

  std::string_view blob() { return take(varint()); }
};

class Encoder {
 public:
  Encoder& raw(std::string_view bytes) {
    bytes_ += bytes;
    return *this;
  }

  Encoder& byte(std::uint8_t value) { return raw(bytes_of(value)); }

  Encoder& varint(std::uint64_t value) {
    const int size = (static_cast<int>(std::bit_width(value | 1)) + 6) / 7;
    if (size > 8) return byte(0).raw(bytes_of(value));
    const std::uint64_t marked = (value << 1 | 1) << (size - 1);
    return raw(bytes_of(marked).substr(0, size));
  }

  Encoder& signed_varint(std::int64_t value) {
    return varint(static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63));
  }

  Encoder& signed_varints(const std::vector<std::int64_t>& list) {
    varint(list.size());
    for (const std::int64_t item : list) signed_varint(item);
    return *this;
  }

  Encoder& flagged_varint(std::uint64_t value, bool flag) {
    return varint(value << 1 | (flag ? 1 : 0));
  }

  Encoder& indices(const std::vector<std::uint32_t>& list) {
    varint(list.size());
    for (const std::uint32_t item : list) varint(item);
    return *this;
  }

  Encoder& blob(std::string_view bytes) { return varint(bytes.size()).raw(bytes); }
  Encoder& section(Section id, std::string_view bytes) { return byte(id).blob(bytes); }

  const std::string& bytes() const noexcept { return bytes_; }
  std::string& bytes() noexcept { return bytes_; }

 private:
  std::string bytes_;
};

}  // namespace pjrun::bytecode
