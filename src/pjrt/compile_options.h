#pragma once

#include <string>

#include "pjrun/attribute.h"

namespace pjrun::pjrt {

/// XLA's CompileOptionsProto, for one device. A flag that $XLA_FLAGS sets is left to it.
std::string encode_compile_options(int device_id, const Attributes& flags);

}  // namespace pjrun::pjrt
