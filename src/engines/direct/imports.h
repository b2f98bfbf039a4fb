#pragma once

#include <string_view>

namespace pjrun::direct {

/// The address of a function that compiled code may call, or null. None of them allocates, locks
/// or makes a system call, unless a custom call's handler does.
const void* find_import(std::string_view name);

}  // namespace pjrun::direct
