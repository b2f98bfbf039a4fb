#pragma once

#include <memory>

#include "runtime/compiler.h"
#include "runtime/runtime_state.h"

namespace pjrun {

/// Null where the request's program cannot be given another layout: on the CPU, or if it is text,
/// is sharded, or has arrays in host memory. It keeps what it needs of the request.
engine::LayoutCompiler make_layout_compiler(std::shared_ptr<const Runtime::State> runtime,
                                            const CompileRequest& request);

}  // namespace pjrun
