#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pjrun/array.h"

namespace pjrun {

struct CallAttribute {
  /// Numbered as in XLA's FFI.
  enum class Kind { array = 1, dictionary, scalar, string };

  std::string name;
  Kind kind;
  ElementType element = ElementType::uint8;
  std::string bytes;
  std::vector<CallAttribute> members;
};

/// A custom call in a program for the direct engine.
struct CallSite {
  std::string target;
  std::vector<ArrayType> arguments;
  std::vector<ArrayType> results;
  /// Sorted by name.
  std::vector<CallAttribute> attributes;
};

/// Each site becomes `void symbol(void* results, void** arguments)`, with its int32 index as a
/// first argument. The name is that of a C library function that XLA never calls. Bundles hold it.
inline constexpr std::string_view call_site_symbol = "nexttowardf";

/// Another borrowed name. Its arguments are a ProductSizes, and the two operands.
inline constexpr std::string_view matrix_product_symbol = "nexttoward";
/// The same through the plugin, as an FFI target.
inline constexpr std::string_view matrix_product_target = "pjrun_product";

// Bundles call these targets too, so what they take and give is fixed.

/// Takes [rows, length] integers of 32 or 64 bits, and gives the flat int32 places that put each
/// row in rising order, stably. Its other results are room to work in: [2, length] keys, and
/// [length] places.
inline constexpr std::string_view sort_order_target = "pjrun_sort_order";

/// Takes the same keys, and gives the first [rows, count] of those places, each within its row.
inline constexpr std::string_view least_places_target = "pjrun_least_places";
/// From [batch, rows, columns] to [batch, columns, rows], for elements of 4 or 8 bytes.
inline constexpr std::string_view transpose_target = "pjrun_transpose";

/// The width of a panel of folded weights.
inline constexpr std::int64_t laid_out_panel_bytes = 256;

/// How many rows of a product are computed at a time.
inline constexpr std::int64_t rows_in_a_tile = 6;
/// From here on, the PJRT engine's depthwise convolutions are rewritten.
inline constexpr std::int64_t fewest_depthwise_channels = 8;

/// A run of places in the left operand, `stride` elements apart.
struct ProductAxis {
  std::int64_t count = 1;
  std::int64_t stride = 0;
};

/// Blocks of a[rows, terms] times b[terms, columns], into a row-major result. Blocks and terms each
/// have two axes, the slower first, so that a convolution can read its input in place. Bundles hold
/// code with this in it, so its layout is fixed.
struct ProductSizes {
  std::int64_t element_bytes;
  std::array<ProductAxis, 2> blocks;
  ProductAxis rows;
  std::array<ProductAxis, 2> terms;
  std::int64_t columns;  ///< At least 2.
  std::int64_t b_block_stride;
  std::int64_t b_term_stride;
  /// 0 if b is laid out in panels, as [panels, terms, laid_out_panel_bytes].
  std::int64_t b_column_stride;

  std::int64_t block_count() const noexcept { return blocks[0].count * blocks[1].count; }
  std::int64_t term_count() const noexcept { return terms[0].count * terms[1].count; }
  std::int64_t multiply_adds() const noexcept {
    return block_count() * rows.count * term_count() * columns;
  }
};

/// XLA's numbers for the calling convention of the borrowed names, and for the FFI.
inline constexpr std::uint64_t original_call_version = 1;
inline constexpr std::uint64_t ffi_call_version = 4;

/// Whether XLA itself implements the target.
bool is_xla_target(std::string_view target);

}  // namespace pjrun
