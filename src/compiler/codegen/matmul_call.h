#pragma once

#include "compiler/codegen/loop_nest.h"
#include "plan/runtime_calls.h"
#include "plan/target.h"

namespace pjrun::codegen {

struct MatmulCall {
  MatmulSizes sizes;
  BufferReference a;
  BufferReference b;
  BufferReference result;
  /// It must run first, to lay `a` out in scratch memory.
  std::optional<BoundNest> copy;
  std::int64_t scratch_bytes = 0;
};

/// The nest as a call of the library's matmul, if it is one that is large enough to gain by that.
std::optional<MatmulCall> as_matmul_call(const BoundNest& bound, const CpuTarget& target);

}  // namespace pjrun::codegen
