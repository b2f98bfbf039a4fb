#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "program/entry_point.h"

namespace pjrun {

// A program's own `main` is renamed, and called from a new one. That gives every program one
// calling convention: only arrays, in row-major order, and no argument donated.

inline constexpr std::string_view original_main = "pjrun.original";

/// The frontend attributes, sorted by name, of a call that XLA emits as one function.
inline constexpr auto one_kernel_attributes =
    std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"inlineable", "false"}, {"xla_cpu_small_call", "true"}});

/// What computes the larger matrix products and convolutions.
enum class Products {
  by_xla,
  by_rows,         ///< A loop of products with a vector, for code that may call nothing of pjrun's.
  called_in_line,  ///< `matrix_product_symbol`
  called_on_pool,  ///< `matrix_product_target`
};

struct WrapOptions {
  /// After the inputs comes a parameter for each result that `has_output_parameter`. It is
  /// aliased with that result, so the caller chooses where the result is written.
  bool output_parameters = false;
  /// Asks XLA's CPU compiler to emit the whole program as one function.
  bool one_kernel = false;
  /// Brings the rewrites that right results need on any CPU plugin.
  bool for_cpu = false;
  bool is_sharded = false;
  /// Any but the first also brings the rewrites that make the CPU faster.
  Products products = Products::by_xla;
};

bool has_output_parameter(const ArrayType& result);

/// A function that only calls another.
struct Wrapper {
  /// Types are indices into the original's parameters followed by its results.
  using TypeIndex = std::size_t;

  struct Parameter {
    TypeIndex type;
    std::optional<std::size_t> aliased_result;
    std::string_view memory_kind;
  };
  struct Operand {
    TypeIndex type;
    std::optional<std::size_t> parameter;  ///< Empty for a new token.
  };
  struct CallResult {
    TypeIndex type;
    bool returned;
    std::string_view memory_kind;
  };

  std::string_view name;
  std::string_view callee;
  bool one_kernel = false;
  /// It returns its parameters too, after its results.
  bool returns_parameters = false;
  std::vector<Parameter> parameters;
  std::vector<Operand> operands;
  std::vector<CallResult> results;
};

/// They hold views into `entry`.
std::vector<Wrapper> plan_wrappers(const EntryPoint& entry, const WrapOptions& options);

}  // namespace pjrun
