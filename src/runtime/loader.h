#pragma once

#include <memory>
#include <string>

#include "engine/engine.h"
#include "runtime/bundle.h"
#include "runtime/compiler.h"

namespace pjrun {

/// Code that is ready to run, and the choices that led to it.
struct LoadedCode {
  std::unique_ptr<const engine::Executable> executable;
  Engine engine;
  std::string engine_reason;
  /// Of the products that pjrun computes, which XLA leaves out of its count.
  double uncounted_flops = 0;
};

/// Takes the code from the bundle, if there is one and its code fits, and otherwise compiles.
LoadedCode load_code(const CompileRequest& request, const Bundle* bundle);

}  // namespace pjrun
