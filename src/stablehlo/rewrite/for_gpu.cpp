#include "stablehlo/rewrite/for_gpu.h"

#include <algorithm>
#include <limits>

#include "stablehlo/rewrite/gamma_functions.h"
#include "stablehlo/rewrite/small_linear_algebra.h"
#include "stablehlo/rewrite/threefry.h"

namespace pjrun::bytecode {
namespace {

// Each row costs a few kernels, so past this the vendor's routines are faster.
constexpr std::int64_t max_order_beside_a_library = 8;
// cuSOLVER forms Q one matrix at a time, which is slower for a batch up to this size.
constexpr std::int64_t max_batched_q_order = 128;

}  // namespace

void expand_for_gpu(Module& module, std::string_view platform) {
  if (platform != "cuda" && platform != "rocm" && platform != "oneapi") return;
  // pjrun calls no library but NVIDIA's, so on the others every size is expanded.
  const std::int64_t max_factored =
      platform == "cuda" ? max_order_beside_a_library : std::numeric_limits<std::int32_t>::max();
  rewrite_ops(module, [&](Graph& graph, Op& op) -> std::optional<Tensors> {
    if (op.is("triangular_solve_v1"))
      return expand_triangular_solve(graph, op, max_order_beside_a_library);
    // Each target starts with its vendor's prefix.
    std::string_view name = call_target(module, op);
    const std::string_view prefix = platform == "cuda"   ? "cu"
                                    : platform == "rocm" ? "hip"
                                                         : "oneapi";
    if (!name.starts_with(prefix) || op.operands.empty() || op.results.empty()) return std::nullopt;
    name.remove_prefix(prefix.size());
    const Tensors operands = graph.tensors(op.operands);
    if (name == "_lgamma_ffi") return Tensors{log_gamma(operands[0])};
    if (name == "_digamma_ffi") return Tensors{digamma(operands[0])};
    if (name == "_threefry2x32_ffi") return threefry(operands);
    if (name == "_lu_pivots_to_permutation") return expand_permutation(graph, op, max_factored);
    if (!name.starts_with("solver_")) return std::nullopt;
    name.remove_prefix(name.find('_') + 1);
    const bool lacks_batched_routine = name == "orgqr_ffi" && operands[0].shape().size() > 2;
    return expand_factorization(
        graph, op, name, std::max(max_factored, lacks_batched_routine ? max_batched_q_order : 0));
  });
}

}  // namespace pjrun::bytecode
