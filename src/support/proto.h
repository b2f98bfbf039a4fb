#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace pjrun {

/// One level of a protocol buffer, read by field number. An absent field is zero or empty.
/// It holds views into the bytes.
class Proto {
 public:
  struct Field {
    std::uint32_t number;
    std::uint64_t value;     ///< A varint, or the bits of a fixed-size number.
    std::string_view bytes;  ///< Null unless the field has a length.
  };

  explicit Proto(std::string_view bytes);

  const std::vector<Field>& fields() const noexcept { return fields_; }
  bool has(std::uint32_t number) const { return last(number) != nullptr; }

  std::int64_t integer(std::uint32_t number) const;
  std::string_view bytes(std::uint32_t number) const;
  Proto message(std::uint32_t number) const { return Proto(bytes(number)); }

  /// Packed or not.
  std::vector<std::int64_t> integers(std::uint32_t number) const;
  std::vector<Proto> messages(std::uint32_t number) const;

 private:
  const Field* last(std::uint32_t number) const;

  std::vector<Field> fields_;
};

}  // namespace pjrun
