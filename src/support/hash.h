#pragma once

#include <bit>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace pjrun {

/// 128 bits, as 32 hex digits. Where one part ends and the next starts counts too.
std::string digest(std::span<const std::string_view> parts);

/// For hash tables. Takes integers and enumerators.
template <class... Numbers>
void mix_into(std::size_t& hash, Numbers... numbers) {
  ((hash = (std::rotl(hash, 23) ^ static_cast<std::size_t>(numbers)) * 0x9e3779b97f4a7c15), ...);
}

}  // namespace pjrun
