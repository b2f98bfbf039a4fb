#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stablehlo/entry_point.h"

namespace pjrun {

// A program's own `main` is renamed, and called from a new one. That gives every program one
// calling convention: only arrays, in row-major order, and no argument donated.

inline constexpr std::string_view original_main = "pjrun.original";

struct WrapOptions {
  /// After the inputs comes a parameter for each result that `has_output_parameter`. It is
  /// aliased with that result, so the caller chooses where the result is written.
  bool output_parameters = false;
  /// Brings the rewrites that right results need on any CPU plugin.
  bool for_cpu = false;
  bool is_sharded = false;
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

  std::vector<Parameter> parameters;
  std::vector<Operand> operands;
  std::vector<CallResult> results;
};

/// It holds views into `entry`.
Wrapper plan_wrapper(const EntryPoint& entry, const WrapOptions& options);

}  // namespace pjrun
