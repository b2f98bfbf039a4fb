#pragma once

#include <filesystem>
#include <memory>

#include "plan/bundle.h"
#include "stablehlo/program.h"

namespace pjrun {

/// Anything that users give as a model: a program, or a bundle around one.
struct Model {
  Model(const SharedBytes& file, int vjp_order);
  static Model read(const std::filesystem::path& path, int vjp_order = 0);

  ProgramInfo info() const;

  /// Null unless the file is a bundle.
  std::shared_ptr<const Bundle> bundle;
  SharedBytes source;
  Program program;
};

}  // namespace pjrun
