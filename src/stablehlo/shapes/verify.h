#pragma once

#include "stablehlo/bytecode/module.h"

namespace pjrun::bytecode {

/// Throws for an op whose operands, results, regions and attributes do not fit each other, and
/// gives its place if it came from text. A rewrite trusts the op that it replaces, so the plugin
/// would never see a mistake there. Rarer ops are left for the plugin, whose message has no place.
void verify(const Module& module);

/// The part of that which is about one op's types. It has the right number of operands. It passes
/// unless all its values are tensors of fixed shapes.
void verify_types(const Module& module, const Op& op);

}  // namespace pjrun::bytecode
