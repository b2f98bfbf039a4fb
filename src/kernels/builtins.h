#pragma once

#include <optional>
#include <string_view>

#include "pjrun/custom_call.h"

// The targets that JAX's own kernels serve, and that no plugin has.

namespace pjrun::kernels {

using BuiltinFunction = void (*)(const CustomCall&);

struct Builtin {
  CustomCallHandler run;
  /// Opens the library that it needs, or throws.
  void (*prepare)() = [] {};
};

std::optional<Builtin> find_builtin(std::string_view target, std::string_view platform);

std::optional<Builtin> find_lapack_target(std::string_view target);
std::optional<Builtin> find_cusolver_target(std::string_view target);
std::optional<Builtin> find_special_function(std::string_view target);

}  // namespace pjrun::kernels
