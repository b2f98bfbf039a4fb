#pragma once

#include <string>
#include <string_view>

#include "pjrun/attribute.h"

namespace pjrun::pjrt {

/// LLVM's options and the like, joined by commas. XLA takes this flag only from $XLA_FLAGS.
inline constexpr std::string_view backend_options_flag = "xla_backend_extra_options";

/// XLA's CompileOptionsProto, with a partition on each device. A flag that $XLA_FLAGS sets is left
/// to it.
std::string encode_compile_options(const std::vector<int>& device_ids, const Attributes& flags);

}  // namespace pjrun::pjrt
