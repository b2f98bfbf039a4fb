#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pjrun/signature.h"
#include "stablehlo/checks.h"
#include "stablehlo/pytree.h"
#include "support/file.h"

namespace pjrun {

/// The contents of a file from `jax.export.Exported.serialize`.
struct ExportContainer {
  std::string function_name;
  std::vector<Leaf> inputs;
  std::vector<Leaf> outputs;
  /// The inputs that `main` takes, in its order. JAX drops the unused ones.
  std::vector<std::size_t> kept_inputs;
  std::vector<std::string> platforms;
  std::optional<std::string> jax_version;
  SharedBytes module;
  int vjp_order = 0;
  Pytrees trees;
  Checks checks;
};

/// The container has no magic number, so this looks at its root table only.
bool looks_like_export(std::string_view bytes);

/// A `vjp_order` above 0 picks the VJP that is stored inside.
ExportContainer read_export(const SharedBytes& bytes, int vjp_order = 0);

}  // namespace pjrun
