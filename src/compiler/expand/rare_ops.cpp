#include "compiler/expand/rare_ops.h"

#include <cmath>

#include "stablehlo/rewrite/small_linear_algebra.h"
#include "stablehlo/rewrite/tensor_ops.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

Tensors expand_batch_norm(Graph& graph, const Op& op) {
  const Properties properties(graph.module(), op);
  const Tensors operands = graph.tensors(op.operands);
  const Tensor& x = operands.at(0);
  const Shape feature = {properties.integer("feature_index")};
  const Shape others = without_axes(axes_of(x), feature);
  const auto count = static_cast<double>(element_count(picked(x.shape(), others)));
  const auto spread = [&](const Tensor& each) { return broadcast(each, x.shape(), feature); };
  const auto sum = [&](const Tensor& all) { return reduce("add_v1", all, others, 0); };

  const bool is_training = op.is("batch_norm_training_v1");
  const std::size_t statistics = op.is("batch_norm_grad_v1") ? 2 : 3;
  const Tensor mean = is_training ? sum(x) / count : operands.at(statistics);
  const Tensor centered = x - spread(mean);
  const Tensor variance =
      is_training ? sum(centered * centered) / count : operands.at(statistics + 1);
  const double epsilon =
      cast(scalar_value(graph.module(), properties["epsilon"]), ElementType::float64)
          .values<double>()[0];
  const Tensor deviation = spread(sqrt(variance + epsilon));
  const Tensor normalized = centered / deviation;
  const Tensor scale = spread(operands.at(1));
  if (!op.is("batch_norm_grad_v1")) {
    const Tensor y = scale * normalized + spread(operands.at(2));
    return is_training ? Tensors{y, mean, variance} : Tensors{y};
  }
  const Tensor& gradient = operands.at(4);
  const Tensor for_scale = sum(gradient * normalized);
  const Tensor for_offset = sum(gradient);
  return {scale / deviation *
              (gradient - (spread(for_offset) + normalized * spread(for_scale)) / count),
          for_scale, for_offset};
}

}  // namespace

std::optional<Tensors> expand_rare_op(Graph& graph, Op& op) {
  if (base_name(op).starts_with("batch_norm_")) return expand_batch_norm(graph, op);
  if (op.is("cholesky_v1")) return expand_cholesky(graph, op);
  if (op.is("triangular_solve_v1")) return expand_any_triangular_solve(graph, op);
  return std::nullopt;
}

}  // namespace pjrun::bytecode
