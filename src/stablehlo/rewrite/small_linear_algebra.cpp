#include "stablehlo/rewrite/small_linear_algebra.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "stablehlo/rewrite/factorizations.h"
#include "stablehlo/rewrite/tensor_ops.h"
#include "support/code_table.h"

namespace pjrun::bytecode {
namespace {

// Past this, LAPACK's blocked code is faster than these loops.
constexpr std::int64_t max_order = 32;
constexpr std::int64_t max_right_hand_sides = 64;

using Routine = std::function<Tensors(const Tensors&)>;

/// Applies the routine to each matrix of a batch.
Tensors for_each_matrix(const Tensors& operands, const std::vector<TensorType>& results,
                        const Routine& routine) {
  Graph& graph = operands[0].graph();
  const Shape first = operands[0].shape();
  const auto batch_rank = std::ssize(first) - 2;
  const std::int64_t count = element_count({first.begin(), first.begin() + batch_rank});
  const auto of_one = [&](const Shape& shape) {
    return Shape(shape.begin() + std::min(batch_rank, std::ssize(shape)), shape.end());
  };
  const auto as_list = [&](const Shape& shape) {
    Shape list = of_one(shape);
    list.insert(list.begin(), count);
    return list;
  };

  Tensors all;
  for (const TensorType& result : results)
    all.push_back(graph.full({as_list(result.shape), result.element}, 0));
  all = graph.loop(count, all, [&](const Tensor& i, Tensors lists) {
    Tensors one;
    for (const Tensor& operand : operands)
      one.push_back(
          reshape(take(reshape(operand, as_list(operand.shape())), 0, i), of_one(operand.shape())));
    one = routine(one);
    for (std::size_t k = 0; k < lists.size(); ++k)
      lists[k] = count == 1 ? one.at(k) : put(lists[k], 0, i, one.at(k));
    return lists;
  });
  for (std::size_t k = 0; k < all.size(); ++k) all[k] = reshape(all[k], results[k].shape);
  return all;
}

/// Applies the routine to the whole batch at once. One matrix is a batch of one.
Tensors for_whole_batch(const Tensors& operands, const std::vector<TensorType>& results,
                        const Routine& routine) {
  const Shape first = operands[0].shape();
  const auto batch_rank = std::ssize(first) - 2;
  Tensors matrices;
  for (const Tensor& operand : operands) {
    Shape shape = operand.shape();
    if (std::ssize(shape) == batch_rank + 1) shape.insert(shape.end() - 1, 1);
    if (batch_rank == 0) shape.insert(shape.begin(), 1);
    matrices.push_back(reshape(operand, shape));
  }
  Tensors all = routine(matrices);
  for (std::size_t k = 0; k < all.size(); ++k) all[k] = reshape(all[k], results.at(k).shape);
  return all;
}

Routine routine_for(std::string_view name, const Module& module, const Op& op,
                    Form form = Form::compact) {
  const auto attribute = [&](std::string_view key) {
    return second_for(dictionary_value(module, call_configuration(module, op).value()), key);
  };
  const auto is = [=, &module](std::string_view key, char letter) {
    return integer_value(module, attribute(key).value()) == letter;
  };
  if (name == "getrf_ffi") return [](const Tensors& x) { return factor_lu(x.at(0)); };
  if (name == "geqrf_ffi") return [](const Tensors& x) { return factor_qr(x.at(0)); };
  if (name == "orgqr_ffi")
    return [](const Tensors& x) { return Tensors{form_q(x.at(0), x.at(1))}; };
  if (name == "trsm_ffi") {
    return [=](const Tensors& x) {
      return Tensors{solve_triangular(x.at(0), x.at(1), is("side", 'L'), is("uplo", 'L'),
                                      !is("trans_x", 'N'), is("diag", 'U'), form)};
    };
  }
  if (name != "potrf_ffi") return nullptr;
  // A GPU's target has a boolean where LAPACK's has a letter.
  const std::optional<AttributeId> flag = attribute("lower");
  const bool lower = flag ? scalar_value(module, *flag).values<bool>()[0] : is("uplo", 'L');
  return [=](const Tensors& x) { return factor_cholesky(x.at(0), lower, form); };
}

bool is_real(const Tensor& x) {
  return x.element() == ElementType::float32 || x.element() == ElementType::float64;
}

bool is_small(const Tensor& operand, std::int64_t limit) {
  const Shape shape = operand.shape();
  return shape.size() >= 2 && element_count(shape) > 0 &&
         std::max(shape.end()[-1], shape.end()[-2]) <= limit;
}

}  // namespace

std::optional<Tensors> inline_small_linear_algebra(Graph& graph, Op& op) {
  const std::string_view target = call_target(graph.module(), op);
  if (!target.starts_with("lapack_s") && !target.starts_with("lapack_d")) return std::nullopt;
  const std::string_view name = target.substr(std::size("lapack_"));
  Tensors operands = graph.tensors(op.operands);
  if (operands.empty() || !is_small(operands[0], max_order)) return std::nullopt;
  const Shape shape = operands[0].shape();
  const bool fills_lanes =
      std::ranges::any_of(shape | std::views::take(shape.size() - 2),
                          [](std::int64_t size) { return size >= smallest_batch_in_lanes; });
  const Routine routine =
      routine_for(name, graph.module(), op, fills_lanes ? Form::written_out : Form::compact);
  if (!routine) return std::nullopt;
  // Older JAX passes trsm a third operand, a scale that is always 1.
  if (name == "trsm_ffi" && operands.size() == 3) operands.pop_back();
  if (name == "trsm_ffi" && !is_small(operands.back(), max_right_hand_sides)) return std::nullopt;
  return (fills_lanes ? for_whole_batch : for_each_matrix)(
      operands, types_of(graph.tensors(op.results)), routine);
}

std::optional<Tensors> expand_factorization(Graph& graph, Op& op, std::string_view name,
                                            std::int64_t max_size) {
  const Routine routine = routine_for(name, graph.module(), op);
  const Tensors operands = graph.tensors(op.operands);
  if (!routine || !is_real(operands.at(0)) || !is_small(operands[0], max_size)) return std::nullopt;
  return for_whole_batch(operands, types_of(graph.tensors(op.results)), routine);
}

std::optional<Tensors> expand_triangular_solve(Graph& graph, Op& op, std::int64_t max_size) {
  const Tensors operands = graph.tensors(op.operands);
  if (!is_real(operands.at(0)) || !is_small(operands[0], max_size) ||
      !is_small(operands.at(1), max_right_hand_sides))
    return std::nullopt;
  return expand_any_triangular_solve(graph, op);
}

Tensors expand_any_triangular_solve(Graph& graph, const Op& op) {
  enum Transposition { not_transposed = 1, transposed, adjoint };
  Tensors operands = graph.tensors(op.operands);
  const Properties properties(graph.module(), op);
  const std::int64_t transposition = properties.integer("transpose_a");
  const Tensor a = operands.at(0);
  if (a.shape().size() < 2) reject("a triangular solve needs matrices");
  if (element_count(operands.at(1).shape()) == 0) return {operands[1]};
  if (transposition == adjoint) operands[0] = conjugate(a);
  return for_whole_batch(operands, {operands[1].type()}, [&](const Tensors& x) {
    return Tensors{solve_triangular(
        x[0], x[1], properties.integer("left_side") != 0, properties.integer("lower") != 0,
        transposition != not_transposed, properties.integer("unit_diagonal") != 0)};
  });
}

Tensors expand_cholesky(Graph& graph, const Op& op) {
  const Tensor a(graph, op.operands.at(0));
  if (a.shape().size() < 2) reject("a Cholesky factorization needs matrices");
  if (element_count(a.shape()) == 0) return {a};
  const bool lower = Properties(graph.module(), op).integer("lower") != 0;
  return for_whole_batch({a}, {a.type()}, [&](const Tensors& x) {
    const Tensors factored = factor_cholesky(x[0], lower);
    const Shape shape = x[0].shape();
    const Tensor rows = graph.iota(shape, shape.size() - 2);
    const Tensor columns = graph.iota(shape, shape.size() - 1);
    return Tensors{where(equal(factored[1], 0),
                         where(lower ? rows >= columns : rows <= columns, factored[0], 0), NAN)};
  });
}

std::optional<Tensors> expand_permutation(Graph& graph, Op& op, std::int64_t max_size) {
  const Tensor pivots(graph, op.operands.at(0));
  const Shape shape = Tensor(graph, op.results.at(0)).shape();
  if (shape.empty() || pivots.shape().size() != shape.size() || shape.back() > max_size)
    return std::nullopt;
  return Tensors{permutation_from(pivots, shape.back())};
}

}  // namespace pjrun::bytecode
