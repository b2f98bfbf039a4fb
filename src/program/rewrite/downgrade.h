#pragma once

#include "base/version.h"
#include "program/bytecode/module.h"

namespace pjrun::bytecode {

/// Rewrites what is newer than `target` into older ops with the same meaning. What has no older
/// form is refused by name, with both versions.
void downgrade(Module& module, const Version& target);

}  // namespace pjrun::bytecode
