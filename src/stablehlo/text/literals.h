#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "pjrun/array.h"

// The values of MLIR's strings, numbers and dense constants.

namespace pjrun::text {

/// The token has its quotes.
std::string unquote(std::string_view token);

/// The bits of a real number, an integer or a boolean.
std::uint64_t bits_of(std::string_view number, ElementType element);

/// The bytes that a string such as "0x00FF" spells. The token has its quotes.
std::string bytes_from_hex(std::string_view token);

/// For what stands inside `dense<...>`, the bytes of every element or of one that stands for all.
/// A boolean gets a byte.
std::string dense_elements(std::string_view literal, const ArrayType& type);

/// The same, from the bytes that MLIR holds in memory.
std::string checked_elements(std::string bytes, const ArrayType& type);

}  // namespace pjrun::text
