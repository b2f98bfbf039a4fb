#pragma once

#include <span>
#include <string>
#include <string_view>

namespace pjrun {

/// 128 bits, as 32 hex digits. Where one part ends and the next starts counts too.
std::string digest(std::span<const std::string_view> parts);

}  // namespace pjrun
