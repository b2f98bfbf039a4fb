#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "stablehlo/bytecode/module.h"

// The ops of VHLO, and the names of their attributes. Bytecode stores only the attributes' order.

namespace pjrun::bytecode {

/// The rewrites are written for the ops of this version, and the oldest plugin has them.
inline constexpr Version baseline_version = {1, 13, 0};
/// The table is complete up to this version.
inline constexpr Version newest_known_version = {1, 27, 4};

/// Where an op stands against `baseline_version`.
enum class OpAge : std::uint8_t { current, newer, superseded };

struct OpDefinition {
  /// Such as "add_v1".
  std::string_view name;
  OpAge age;
  /// Empty if it takes any number.
  std::optional<std::size_t> operand_count;
  /// Sorted, as in bytecode.
  std::vector<std::string_view> attributes;
};

/// Every version of the op with this name, such as "add". They are in the order of `OpAge`.
std::span<const OpDefinition> versions_of(std::string_view base_name);
/// Null for an unknown op.
const OpDefinition* find_definition(std::string_view versioned_name);

/// The value that StableHLO gives an attribute that is left out, if it may be. `window_rank` is the
/// number of axes that the op's window has.
std::optional<AttributeId> make_default(Module& module, const OpDefinition& op,
                                        std::string_view attribute, std::size_t window_rank = 0);

}  // namespace pjrun::bytecode
