#pragma once

#include "stablehlo/bytecode/module.h"
#include "support/version.h"

namespace pjrun::bytecode {

/// Rewrites what is newer than `target` into older ops with the same meaning. What has no older
/// form is refused by name, with both versions.
void downgrade(Module& module, const Version& target);

}  // namespace pjrun::bytecode
