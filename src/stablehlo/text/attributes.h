#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "stablehlo/text/types.h"

namespace pjrun::text {

/// An attribute as it was written. Its views last as long as the module and the text.
struct Attribute {
  enum class Kind : std::uint8_t {
    unit,
    word,  ///< An enumerator, `true` or `false`.
    number,
    string,
    symbol,
    type,
    dense,
    resource,  ///< A dense constant whose bytes are at the end of the file.
    array,     ///< `array<i64: 1, 2>`, with the element as its type.
    list,
    dictionary,  ///< With a tag, one of StableHLO's structs.
    opaque,      ///< Another dialect's, which only the plugin reads.
  };

  Kind kind = Kind::unit;
  /// A word, a number, a string's or symbol's value, or what stands inside `dense<...>`.
  std::string_view text;
  /// Such as "precision" or "gather", for one of StableHLO's own.
  std::string_view tag;
  /// Its key, in a dictionary.
  std::string_view name;
  std::string_view source;
  std::optional<TypeId> type;
  std::vector<Attribute> items;

  Attribute named(std::string_view key) && {
    name = key;
    return std::move(*this);
  }
};

/// Null if there is none of that name.
const Attribute* find_named(const std::vector<Attribute>& attributes, std::string_view name);

class AttributeReader {
 public:
  AttributeReader(Scanner& scanner, TypeReader& types, Module& module)
      : scanner_(scanner), types_(types), module_(module) {}

  Attribute read();
  /// In an op's custom form, a colon after a number starts the op's own type.
  Attribute read_untyped();
  /// Appends the entries between braces.
  void read_dictionary(std::vector<Attribute>& entries);
  /// "[b, 0, f]x[0, i, o]->[b, 0, f]", as the struct of a convolution's axes.
  Attribute read_convolution_axes();
  /// The name in `name`, `@name` or either in quotes.
  std::string_view read_name();
  void define_alias(std::string_view name);

  /// Skips a location if there is one, and gives its name if it is no more than a name.
  std::optional<std::string_view> read_location();

  Attribute number(std::int64_t value);

 private:
  Attribute read_value();
  Attribute read_keyword();
  Attribute read_hashed();
  Attribute read_struct(std::string_view tag);
  Attribute read_alias(std::string_view name);

  Scanner& scanner_;
  TypeReader& types_;
  Module& module_;
  std::unordered_map<std::string_view, Scanner> aliases_;
  std::size_t bytes_read_through_aliases_ = 0;
};

}  // namespace pjrun::text
