#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "pjrun/api.h"
#include "pjrun/bundle.h"
#include "pjrun/signature.h"

namespace pjrun {

enum class ProgramFormat { jax_export, stablehlo_bytecode, stablehlo_text };

PJRUN_API std::string_view to_string(ProgramFormat format);

/// What a model file says of itself.
struct ProgramInfo {
  ProgramFormat format = ProgramFormat::jax_export;
  std::string name;
  Signature signature;
  /// Where an export may run. Empty for plain StableHLO, which may run anywhere.
  std::vector<std::string> platforms;
  std::optional<std::string> jax_version;
  std::optional<std::string> stablehlo_version;
  /// The targets that it calls, sorted.
  std::vector<std::string> custom_calls;
  /// The dimension variables of its symbolic shapes, sorted.
  std::vector<std::string> variables;
  bool has_fixed_shapes = true;
  /// How many times over its VJP was exported with it.
  int vjp_order = 0;
  /// How many devices it is sharded over.
  int device_count = 1;
  /// Empty unless the file is a bundle.
  std::vector<BundledCode> bundled_code;
};

/// Reads a model without compiling it or opening a plugin.
PJRUN_API ProgramInfo inspect(const std::filesystem::path& model);

}  // namespace pjrun
