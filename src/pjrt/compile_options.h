#pragma once

#include <string>

#include "pjrun/attribute.h"

namespace pjrun::pjrt {

/// XLA's CompileOptionsProto, with a partition on each device. A flag that $XLA_FLAGS sets is left
/// to it.
std::string encode_compile_options(const std::vector<int>& device_ids, const Attributes& flags);

}  // namespace pjrun::pjrt
