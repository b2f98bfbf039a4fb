#pragma once

#include "program/bytecode/module.h"

namespace pjrun::bytecode {

struct Sorting {
  /// Sorts and top-k become loops, since a kernel cannot call XLA's run-time library.
  bool in_loops;
  /// Long sorts by one key, and long top-k, call pjrun's kernels.
  bool by_kernel;
};

void rewrite_sorts(Module& module, Sorting methods);

}  // namespace pjrun::bytecode
