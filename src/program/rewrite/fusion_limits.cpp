#include "program/rewrite/fusion_limits.h"

#include <algorithm>
#include <unordered_set>

#include "base/text.h"
#include "program/rewrite/stored.h"
#include "program/rewrite/tensor_ops.h"

namespace pjrun::bytecode {
namespace {

constexpr std::int64_t shortest_copied_row = 32;
// Past this, the copies leave the cache.
constexpr std::int64_t most_copied_elements = 1 << 16;
constexpr std::int64_t fewest_vectorized_results = 4;

class FusionLimiter {
 public:
  std::optional<Tensors> operator()(Graph& graph, Op& op) {
    const std::string_view name = base_name(op);
    const bool reads_maths =
        std::ranges::any_of(op.operands, [&](ValueId one) { return maths_.contains(one); });
    if (is_listed("exponential exponential_minus_one log log_plus_one logistic tanh", name) ||
        (reads_maths && is_listed("abs add divide multiply negate select subtract", name)))
      maths_.insert(op.results.at(0));
    if (name == "reduce" && reads_maths && op.results.size() == 1 && goes_down_columns(graph, op)) {
      op.operands[0] = stored({graph, op.operands[0]}).id();
      return stored_result(graph, op);
    }
    if (name == "concatenate" && joins_long_rows(graph, op)) return stored_result(graph, op);
    return std::nullopt;
  }

 private:
  /// Only the innermost loop is vectorised, which here would stride through the array.
  static bool goes_down_columns(Graph& graph, const Op& reduction) {
    const Tensor x(graph, reduction.operands.at(0));
    const Shape axes = Properties(graph.module(), reduction).integers("dimensions");
    return !axes.empty() && stride_of(x, std::ranges::max(axes)) >= fewest_vectorized_results;
  }

  /// Fused, it chooses a part for each element. Alone, it copies runs.
  static bool joins_long_rows(Graph& graph, const Op& concatenation) {
    const Shape shape = Tensor(graph, concatenation.results.at(0)).shape();
    return shape.size() > 1 &&
           Properties(graph.module(), concatenation).integer("dimension") + 1 ==
               std::ssize(shape) &&
           shape.back() >= shortest_copied_row && element_count(shape) <= most_copied_elements;
  }

  static Tensors stored_result(Graph& graph, Op& op) { return {stored(graph.keep(op)[0])}; }

  /// What XLA computes with long polynomials, and the arithmetic that follows it.
  std::unordered_set<ValueId> maths_;
};

}  // namespace

void limit_fusion(Module& module) { rewrite_ops(module, FusionLimiter()); }

}  // namespace pjrun::bytecode
