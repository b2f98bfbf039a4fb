#pragma once

#include "engines/engine.h"

namespace pjrun::engine {

/// These share the memory where they can.
SharedValue to_value(const LiftedConstant& constant);
LiftedConstant to_constant(const SharedValue& value);

/// Gives the code its last arguments, which are the program's lifted constants.
std::unique_ptr<const Executable> with_constants(std::unique_ptr<const Executable> code,
                                                 const Program& program);

}  // namespace pjrun::engine
