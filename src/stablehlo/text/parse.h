#pragma once

#include <string_view>

#include "stablehlo/bytecode/module.h"

namespace pjrun::text {

/// Whether the text defines a function at all.
bool looks_like_stablehlo(std::string_view text);

/// Reads StableHLO in its custom form or its generic one, and gives the module that its bytecode
/// would. An error has the line and column. The text must outlive the module.
bytecode::Module parse_module(std::string_view text);

}  // namespace pjrun::text
