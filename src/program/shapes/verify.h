#pragma once

#include "program/bytecode/module.h"

namespace pjrun::bytecode {

/// Throws for an op whose operands, results and attributes do not fit each other, and gives its
/// place if it came from text. A rewrite trusts the op that it replaces, so the plugin would never
/// see such a mistake. The plugin checks the other ops, and those whose shapes are not fixed.
void verify(const Module& module);

}  // namespace pjrun::bytecode
