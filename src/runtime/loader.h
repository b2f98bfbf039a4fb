#pragma once

#include <memory>
#include <string>

#include "engines/engine.h"
#include "plan/bundle.h"
#include "runtime/compiler.h"

namespace pjrun {

/// Code that is ready to run, and the choices that led to it.
struct LoadedCode {
  std::unique_ptr<const engine::Executable> executable;
  Engine engine;
  std::string engine_reason;
};

/// Takes the code from the bundle, if there is one and its code fits, and otherwise compiles.
LoadedCode load_code(const CompileRequest& request, const Bundle* bundle);

}  // namespace pjrun
