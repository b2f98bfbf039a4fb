#include "compiler/expand/expand.h"

#include "compiler/expand/argmax.h"
#include "compiler/expand/complex_functions.h"
#include "compiler/expand/elementary_functions.h"
#include "compiler/expand/fourier.h"
#include "compiler/expand/nan_checks.h"
#include "compiler/expand/narrow_types.h"
#include "compiler/expand/random_bits.h"
#include "compiler/expand/rare_ops.h"
#include "compiler/expand/sorting.h"
#include "compiler/expand/special_functions.h"
#include "stablehlo/rewrite/small_linear_algebra.h"

namespace pjrun::bytecode {

void expand_for_compiler(Module& module, const CpuTarget& target) {
  if (target.checks_nan) insert_nan_checks(module);
  // Each step may write ops that a later one expands.
  rewrite_argmax(module);
  rewrite_ops(module, [&](Graph& graph, Op& op) {
    return expand_sort(graph, op, /*may_call_library=*/!target.is_self_contained)
        .or_else([&] { return inline_small_linear_algebra(graph, op); })
        .or_else([&] { return expand_fft(graph, op); })
        .or_else([&] { return expand_random_bits(graph, op); })
        .or_else([&] { return expand_rare_op(graph, op); });
  });
  expand_special_functions(module);
  rewrite_ops(module, expand_complex_function);
  widen_narrow_arithmetic(module);
  expand_elementary_functions(module);
  // RISC-V would call helpers for float16 that older compilers lack.
  rewrite_ops(module, [&](Graph& graph, Op& op) {
    return expand_narrow_conversion(graph, op, target.architecture != "riscv64");
  });
}

}  // namespace pjrun::bytecode
