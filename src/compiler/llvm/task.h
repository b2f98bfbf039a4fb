#pragma once

#include "support/worker.h"

namespace pjrun::compiler {

/// Serves `direct_compile_task_name`.
extern const WorkerTask direct_compile_task;

}  // namespace pjrun::compiler
