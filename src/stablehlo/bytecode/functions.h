#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stablehlo/bytecode/module.h"

// Finding a module's functions, and changing their signatures.

namespace pjrun::bytecode {

/// With symbolic shapes or several platforms, JAX's `main` only checks and calls this.
inline constexpr std::string_view inner_name = "_wrapped_jax_export_main";

struct FunctionType {
  std::vector<TypeId> parameters;
  std::vector<TypeId> results;
};

std::size_t index_of_main(const Module& module);
/// Where there is no `main`, gives that name to the one public function that nothing calls. Returns
/// its old name if it did.
std::optional<std::string> adopt_as_main(Module& module);
FunctionType type_of(const Module& module, const Op& function);
/// Makes `main` private under another name, so that a new one can call it. Gives its type.
FunctionType rename_main(Module& module, std::string_view name);
void add_parameter(Module& module, Op& function, ValueId value);

/// Also gives it the type of that body, and drops the attributes of its parameters and results.
void replace_body(Module& module, Op& function, Region body);
/// It is private, unless it is `main`. The reference lasts until the next is added.
Op& add_function(Module& module, std::string_view name, Region body);

}  // namespace pjrun::bytecode
