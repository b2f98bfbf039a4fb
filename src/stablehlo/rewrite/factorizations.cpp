#include "stablehlo/rewrite/factorizations.h"

#include <algorithm>
#include <utility>

#include "array/element_traits.h"
#include "stablehlo/rewrite/tensor_ops.h"

// Rows are [..., 1, n] and columns [..., m, 1], so that they broadcast.

namespace pjrun::bytecode {
namespace {

constexpr std::int64_t max_unrolled_steps = 16;
constexpr std::int64_t most_unrolled_elements = 400;

bool is_batch(const Tensor& a) { return a.shape().size() > 2; }
std::size_t last_axis(const Tensor& x) { return x.shape().size() - 1; }
std::size_t row_axis(const Tensor& a) { return last_axis(a) - 1; }
std::int64_t row_count(const Tensor& a) { return a.size(row_axis(a)); }
std::int64_t column_count(const Tensor& a) { return a.size(last_axis(a)); }

Tensor row_numbers(const Tensor& a) { return a.graph().iota({row_count(a), 1}, 0); }
Tensor column_numbers(const Tensor& a) { return a.graph().iota({1, column_count(a)}, 1); }
Tensor row_of(const Tensor& a, const Tensor& j) { return take(a, row_axis(a), j); }
Tensor column_of(const Tensor& a, const Tensor& j) { return take(a, last_axis(a), j); }

/// The shape of one number, or of one vector, for each of a's matrices.
Shape for_each_matrix_of(const Tensor& a, std::optional<std::int64_t> length = {}) {
  if (!is_batch(a)) return length ? Shape{*length} : Shape();
  Shape shape = a.shape();
  shape.end()[-2] = 1;
  shape.back() = length.value_or(1);
  return shape;
}

Tensor scalar(const Tensor& x) { return reshape(x, for_each_matrix_of(x)); }

Tensor zeros_for(const Tensor& a, ElementType element, std::optional<std::int64_t> length = {}) {
  return broadcast(a.graph().full({{}, element}, 0), for_each_matrix_of(a, length));
}

Tensor reduce_matrix(std::string_view name, const Tensor& a, double identity) {
  const Shape axes = axes_of(a);
  return reshape(reduce(name, a, {axes.end() - 2, axes.end()}, identity), for_each_matrix_of(a));
}

Tensor column_sums(const Tensor& a) {
  return reshape(reduce("add_v1", a, {axes_of(a).end()[-2]}, 0),
                 for_each_matrix_of(a, column_count(a)));
}

Tensor transpose_matrix(const Tensor& a) {
  Shape axes = axes_of(a);
  std::swap(axes.end()[-2], axes.back());
  return transpose(a, axes);
}

/// A step that picks a pivot or takes a norm is far longer than the others.
enum class Step { plain, long_one };

Tensors for_each_step(const Tensor& a, std::int64_t steps, Step kind, Tensors state,
                      const Graph::LoopBody& body) {
  const std::int64_t elements = row_count(a) * column_count(a);
  const bool is_short =
      elements <= (kind == Step::plain ? most_unrolled_elements : most_unrolled_elements / 6);
  const std::int64_t most = is_batch(a) ? max_unrolled_steps : is_short ? steps : 1;
  return a.graph().loop(steps, std::move(state), body, most);
}

/// LAPACK reports the first step that fails, counting from 1.
Tensor note_failure(const Tensor& info, const Tensor& failed, const Tensor& step) {
  return where(equal(info, 0) & failed, step + 1, info);
}

Tensors upper_cholesky(const Tensor& a) {
  // A step either takes its row out of all the later ones, or the earlier rows out of its own. The
  // first waits less for each result, and the second stores far less, which suits a loop.
  const bool looks_back = !is_batch(a) && row_count(a) * column_count(a) > most_unrolled_elements;
  const Tensors done = for_each_step(
      a, row_count(a), Step::plain,
      {looks_back ? a.graph().full(a.type(), 0) : a, zeros_for(a, ElementType::int32)},
      [&](const Tensor& j, const Tensors& state) {
        const Tensor row =
            looks_back ? row_of(a, j) - column_sums(conjugate(column_of(state[0], j)) * state[0])
                       : row_of(state[0], j);
        const Tensor corner = scalar(column_of(row, j));
        const Tensor pivot =
            traits(a.element()).kind == ElementKind::complex ? real(corner) : corner;
        const Tensor factor = row * convert(1 / sqrt(pivot), a.element());
        const Tensor rest =
            looks_back ? state[0]
                       : where(row_numbers(a) > j,
                               state[0] - conjugate(transpose_matrix(factor)) * factor, state[0]);
        return Tensors{put(rest, row_axis(a), j, factor), note_failure(state[1], !(pivot > 0), j)};
      });
  return {where(row_numbers(a) <= column_numbers(a), done[0], a), done[1]};
}

/// Solves transpose(t) x = b, by substitution from the first row or from the last.
Tensor substitute(const Tensor& t, const Tensor& b, bool forward, bool unit_diagonal) {
  const std::int64_t order = row_count(t);
  return for_each_step(b, order, Step::plain, {b}, [&](const Tensor& round, const Tensors& state) {
    const Tensor j = forward ? round : static_cast<double>(order - 1) - round;
    const Tensor row = row_of(state[0], j);
    const Tensor solved = unit_diagonal ? row : row * (1 / column_of(row_of(t, j), j));
    const Tensor rows = row_numbers(b);
    const Tensor rest = where(forward ? rows > j : rows < j,
                              state[0] - transpose_matrix(row_of(t, j)) * solved, state[0]);
    return Tensors{put(rest, row_axis(b), j, solved)};
  })[0];
}

Tensor without_first(const Tensor& x, std::size_t axis) { return slice(x, axis, 1, x.size(axis)); }

/// Each row takes only the terms of the rows above it.
Tensors upper_cholesky_written_out(const Tensor& a) {
  const std::int64_t order = row_count(a);
  Tensor info = zeros_for(a, ElementType::int32);
  Tensors rows;
  // The finished rows, from this step's column on.
  Tensors above;
  for (std::int64_t j = 0; j < order; ++j) {
    const Tensor given = slice(a, row_axis(a), j, j + 1);
    Tensor row = slice(given, last_axis(a), j, order);
    if (j > 0) {
      const Tensor block = concatenate(above, row_axis(a));
      row = row - column_sums(slice(block, last_axis(a), 0, 1) * block);
      above = {without_first(block, last_axis(a))};
    }
    const Tensor pivot = slice(row, last_axis(a), 0, 1);
    const Tensor factor = row * (1 / sqrt(pivot));
    info = where(equal(info, 0) & !(pivot > 0), static_cast<double>(j + 1), info);
    above.push_back(without_first(factor, last_axis(a)));
    rows.push_back(concatenate({slice(given, last_axis(a), 0, j), factor}, last_axis(a)));
  }
  return {concatenate(rows, row_axis(a)), info};
}

/// The same as `substitute`, on fewer rows at each step.
Tensor substitute_written_out(const Tensor& t, const Tensor& b, bool forward, bool unit_diagonal) {
  const Shape rows = {static_cast<std::int64_t>(row_axis(b))};
  if (!forward)
    return reverse(substitute_written_out(reverse(t, {rows[0], rows[0] + 1}), reverse(b, rows),
                                          true, unit_diagonal),
                   rows);
  Tensors solved;
  Tensor rest = b;
  for (std::int64_t j = 0; j < row_count(t); ++j) {
    const Tensor factors = slice(slice(t, row_axis(t), j, j + 1), last_axis(t), j, row_count(t));
    const Tensor row = slice(rest, row_axis(b), 0, 1);
    solved.push_back(unit_diagonal ? row : row * (1 / slice(factors, last_axis(t), 0, 1)));
    rest = without_first(rest, row_axis(b)) -
           transpose_matrix(without_first(factors, last_axis(t))) * solved.back();
  }
  return concatenate(solved, row_axis(b));
}

/// Column j's reflector, whose first element is an implied 1.
Tensor reflector(const Tensor& column, const Tensor& j) {
  const Tensor rows = row_numbers(column);
  return where(rows > j, column, convert(equal(rows, j), column.element()));
}

Tensor reflect(const Tensor& a, const Tensor& v, const Tensor& tau) {
  return a - v * (tau * column_sums(v * a));
}

}  // namespace

Tensors factor_cholesky(const Tensor& a, bool lower, Form form) {
  const auto factor = form == Form::compact ? upper_cholesky : upper_cholesky_written_out;
  if (!lower) return factor(a);
  const Tensors upper = factor(transpose_matrix(a));
  return {transpose_matrix(upper[0]), upper[1]};
}

Tensors factor_lu(const Tensor& a) {
  const std::int64_t steps = std::min(row_count(a), column_count(a));
  const auto no_row = static_cast<double>(row_count(a));
  return for_each_step(
      a, steps, Step::long_one,
      {a, zeros_for(a, ElementType::int32, steps), zeros_for(a, ElementType::int32)},
      [&](const Tensor& j, const Tensors& state) {
        const Tensor rows = row_numbers(a);
        const Tensor sizes = where(rows >= j, abs(column_of(state[0], j)), -1);
        const Tensor is_largest = (rows >= j) & !(sizes < reduce_matrix("maximum_v1", sizes, -1));
        const Tensor chosen = reduce_matrix("minimum_v1", where(is_largest, rows, no_row), no_row);
        // Each matrix of a batch has a pivot of its own.
        const Tensor pivot_row = is_batch(a) ? column_sums(where(equal(rows, chosen), state[0], 0))
                                             : row_of(state[0], chosen);
        const Tensor swapped = where(equal(rows, j), pivot_row,
                                     where(equal(rows, chosen), row_of(state[0], j), state[0]));

        const Tensor pivot = scalar(column_of(pivot_row, j));
        const Tensor multipliers = column_of(swapped, j) * (1 / where(equal(pivot, 0), 1, pivot));
        const Tensor columns = column_numbers(a);
        const Tensor eliminated = where(columns > j, swapped - multipliers * pivot_row,
                                        where(equal(columns, j), multipliers, swapped));
        return Tensors{where(rows > j, eliminated, swapped),
                       put(state[1], last_axis(state[1]), j, chosen + 1),
                       note_failure(state[2], equal(pivot, 0), j)};
      });
}

Tensor solve_triangular(const Tensor& a, const Tensor& b, bool left, bool lower, bool transposed,
                        bool unit_diagonal, Form form) {
  // x a = b is the same as transpose(a) transpose(x) = transpose(b).
  const bool flipped = transposed == left;
  const Tensor x = (form == Form::compact ? substitute : substitute_written_out)(
      flipped ? a : transpose_matrix(a), left ? b : transpose_matrix(b), lower != flipped,
      unit_diagonal);
  return left ? x : transpose_matrix(x);
}

Tensors factor_qr(const Tensor& a) {
  const std::int64_t steps = std::min(row_count(a), column_count(a));
  return for_each_step(
      a, steps, Step::long_one, {a, zeros_for(a, a.element(), steps)},
      [&](const Tensor& j, const Tensors& state) {
        const Tensor rows = row_numbers(a);
        const Tensor column = column_of(state[0], j);
        const Tensor alpha = scalar(row_of(column, j));
        const Tensor largest_below =
            reduce_matrix("maximum_v1", where(rows > j, abs(column), 0), 0);
        const Tensor is_reduced = equal(largest_below, 0);
        // Scaled, so that the squares neither overflow nor vanish.
        const Tensor scale = binary("maximum_v1", largest_below, abs(alpha));
        const Tensor scaled = where(rows >= j, column / scale, 0);
        const Tensor norm = scale * sqrt(reduce_matrix("add_v1", scaled * scaled, 0));
        const Tensor beta =
            where(is_reduced, alpha,
                  where(compare(Direction::less, alpha, 0, /*total_order=*/true), norm, 0 - norm));
        const Tensor tau = where(is_reduced, 0, (beta - alpha) / beta);
        const Tensor v = reflector(where(is_reduced, 0, column / (alpha - beta)), j);

        const Tensor rest =
            where((column_numbers(a) > j) & (rows >= j), reflect(state[0], v, tau), state[0]);
        return Tensors{
            put(rest, last_axis(a), j, where(rows > j, v, where(equal(rows, j), beta, column))),
            put(state[1], last_axis(state[1]), j, tau)};
      });
}

Tensor form_q(const Tensor& a, const Tensor& taus) {
  const std::int64_t steps = column_count(taus);
  const Tensor identity =
      broadcast(convert(equal(row_numbers(a), column_numbers(a)), a.element()), a.shape());
  return for_each_step(
      a, steps, Step::long_one, {identity}, [&](const Tensor& round, const Tensors& state) {
        const Tensor j = static_cast<double>(steps - 1) - round;
        return Tensors{
            where(column_numbers(a) >= j,
                  reflect(state[0], reflector(column_of(a, j), j), scalar(column_of(taus, j))),
                  state[0])};
      })[0];
}

Tensor permutation_from(const Tensor& pivots, std::int64_t size) {
  const std::int64_t steps = std::min(column_count(pivots), size);
  Shape shape = pivots.shape();
  shape.back() = size;
  Graph& graph = pivots.graph();
  // Each index follows its row back through the swaps, so none depends on another.
  return graph.loop(
      steps, {graph.iota(shape, shape.size() - 1)},
      [&](const Tensor& round, const Tensors& state) {
        const Tensor j = static_cast<double>(steps - 1) - round;
        const Tensor pivot = column_of(pivots, j);
        const Tensor other = where((pivot >= 0) & (pivot < static_cast<double>(size)), pivot, j);
        return Tensors{
            where(equal(state[0], j), other, where(equal(state[0], other), j, state[0]))};
      },
      max_unrolled_steps)[0];
}

}  // namespace pjrun::bytecode
