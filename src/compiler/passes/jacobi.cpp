#include "compiler/passes/jacobi.h"

#include <cmath>
#include <ranges>

// Each element of the matrix is a value of its own, with the batch's shape.

namespace pjrun::passes {
namespace {

using namespace ir;

// Three to six are usual.
constexpr int most_sweeps = 20;

class Jacobi {
 public:
  /// `element` gives the place in `matrices` of a row and a column.
  Jacobi(Builder& builder, Value matrices, bool is_symmetric, const auto& element)
      : builder_(builder),
        order_(matrices->shape().back()),
        batch_(matrices->shape().begin(), matrices->shape().end() - 2),
        type_(matrices->element()),
        is_symmetric_(is_symmetric),
        a_(order_),
        left_(order_) {
    Value largest = number(0);
    for (const auto [i, j] : all_places()) {
      IndexMap map = identity_map(batch_.size());
      for (const std::int64_t index : element(i, j)) map.push_back({index, Shape(batch_.size())});
      a_[i].push_back(builder.view(matrices, batch_, map));
      left_[i].push_back(number(i == j ? 1 : 0));
      largest = apply(ScalarOp::maximum, largest, abs(a_[i][j]));
    }
    right_ = left_;
    is_finite_ = less(largest, number(HUGE_VAL));
    scale_ = power_of_two_near(largest);
    const Value inverse = over(number(1), scale_);
    for (const auto [i, j] : all_places()) a_[i][j] = times(a_[i][j], inverse);
    converge();
  }

  Values eigh() && {
    sort(/*rises=*/true);
    return {joined(right_), diagonal(), info()};
  }

  Values svd() && {
    for (std::int64_t i = 0; i < order_; ++i) {
      const Value is_negative = less(a_[i][i], number(0));
      for (Value& x : left_[i]) x = builder_.select(is_negative, negated(x), x);
      a_[i][i] = abs(a_[i][i]);
    }
    sort(/*rises=*/false);
    return {diagonal(), joined(left_), joined(transposed(right_)), info()};
  }

 private:
  using Matrix = std::vector<Values>;

  struct Rotation {
    Value cosine;
    Value sine;
  };

  std::vector<std::pair<std::int64_t, std::int64_t>> all_places() const {
    const auto indices = std::views::iota(std::int64_t{0}, order_);
    return {std::from_range, std::views::cartesian_product(indices, indices)};
  }

  Value number(double value) { return builder_.splat(batch_, Scalar::number(type_, value)); }
  Value integer(int value) {
    return builder_.splat(batch_, Scalar::integer(ElementType::int32, value));
  }
  Value apply(ScalarOp op, Value x, Value y) { return builder_.apply(op, {x, y}); }
  Value plus(Value x, Value y) { return apply(ScalarOp::add, x, y); }
  Value minus(Value x, Value y) { return apply(ScalarOp::subtract, x, y); }
  Value times(Value x, Value y) { return apply(ScalarOp::multiply, x, y); }
  Value over(Value x, Value y) { return apply(ScalarOp::divide, x, y); }
  Value less(Value x, Value y) { return apply(ScalarOp::less, x, y); }
  Value abs(Value x) { return builder_.apply(ScalarOp::abs, {x}); }
  Value negated(Value x) { return builder_.apply(ScalarOp::negate, {x}); }
  Value length(Value x, Value y) {
    return builder_.apply(ScalarOp::sqrt, {plus(times(x, x), times(y, y))});
  }

  bool is_float32() const { return type_ == ElementType::float32; }
  /// Beside the largest element, anything smaller counts as zero. Its square does not vanish.
  double negligible() const { return is_float32() ? 1e-18 : 1e-150; }

  /// Dividing by it is exact, and keeps squares in range.
  Value power_of_two_near(Value x) {
    const ElementType bits = is_float32() ? ElementType::int32 : ElementType::int64;
    const double limit = is_float32() ? 0x1p120 : 0x1p1000;
    const Value limited =
        apply(ScalarOp::minimum, apply(ScalarOp::maximum, x, number(1 / limit)), number(limit));
    const Value exponent =
        apply(ScalarOp::bit_and, builder_.apply(ScalarOp::bitcast, {limited}, bits),
              builder_.splat(batch_, {bits, Scalar::number(type_, HUGE_VAL).bits}));
    return builder_.apply(ScalarOp::bitcast, {exponent}, type_);
  }

  Matrix transposed(const Matrix& matrix) const {
    Matrix other = matrix;
    for (const auto [i, j] : all_places()) other[i][j] = matrix[j][i];
    return other;
  }

  void rotate(Matrix& rows, std::int64_t p, std::int64_t q, Rotation by) {
    for (auto&& [x, y] : std::views::zip(rows[p], rows[q])) {
      std::tie(x, y) = std::pair(minus(times(by.cosine, x), times(by.sine, y)),
                                 plus(times(by.sine, x), times(by.cosine, y)));
    }
  }

  void make_symmetric(std::int64_t p, std::int64_t q) {
    const Value trace = plus(a_[p][p], a_[q][q]);
    const Value skew = minus(a_[p][q], a_[q][p]);
    const Value size = length(trace, skew);
    const Value matters = less(number(negligible()), size);
    const Rotation by = {builder_.select(matters, over(trace, size), number(1)),
                         builder_.select(matters, over(skew, size), number(0))};
    rotate(a_, p, q, by);
    rotate(left_, p, q, by);
  }

  /// Makes zeros of the two elements that are off the diagonal in these rows and columns.
  void eliminate(std::int64_t p, std::int64_t q) {
    if (!is_symmetric_) make_symmetric(p, q);
    const Value first = a_[p][p];
    const Value second = a_[q][q];
    const Value corner = a_[p][q];
    const Value gap = minus(second, first);
    const Value twice = plus(corner, corner);
    const Value tangent = over(builder_.select(less(gap, number(0)), negated(twice), twice),
                               plus(plus(abs(gap), number(negligible())), length(gap, twice)));
    const Value cosine = over(number(1), length(number(1), tangent));
    const Rotation by = {cosine, times(tangent, cosine)};
    rotate(a_, p, q, by);
    a_ = transposed(a_);
    rotate(a_, p, q, by);
    a_ = transposed(a_);
    rotate(left_, p, q, by);
    rotate(right_, p, q, by);
    a_[p][p] = minus(first, times(tangent, corner));
    a_[q][q] = plus(second, times(tangent, corner));
    a_[p][q] = a_[q][p] = number(0);
  }

  /// Each element is judged beside the diagonal's near it, so that small values are accurate too.
  Value is_unfinished() {
    const double rounding = is_float32() ? 0x1p-23 : 0x1p-52;
    Value any = builder_.splat(batch_, {ElementType::boolean, 0});
    for (const auto [i, j] : all_places()) {
      if (i == j) continue;
      const Value limit = plus(times(abs(times(a_[i][i], a_[j][j])), number(rounding * rounding)),
                               number(negligible() * negligible()));
      any = apply(ScalarOp::bit_or, any, less(limit, times(a_[i][j], a_[i][j])));
    }
    return any;
  }

  Values state(Value sweeps) const {
    Values all = {sweeps};
    for (const Matrix* matrix : {&a_, &left_, &right_})
      all.append_range(*matrix | std::views::join);
    return all;
  }

  void restore(const Values& all) {
    auto next = all.begin();
    for (Matrix* matrix : {&a_, &left_, &right_}) {
      for (Value& x : *matrix | std::views::join) x = *++next;
    }
    for (const auto [i, j] : all_places()) {
      if (is_symmetric_ && i > j) a_[i][j] = a_[j][i];
    }
  }

  /// This has the form of a loop under `vmap`, so that the batch can run in lanes.
  void converge() {
    restore(builder_.loop(state(integer(0)), [&](const Values& before) {
      restore(before);
      const Value goes_on =
          apply(ScalarOp::bit_and, is_unfinished(), less(before[0], integer(most_sweeps)));
      builder_.continue_if(builder_.reduce(goes_on, builder_.splat({}, {ElementType::boolean, 0}),
                                           0, ScalarOp::bit_or));
      for (const auto [p, q] : all_places()) {
        if (p < q) eliminate(p, q);
      }
      Values after = state(plus(before[0], integer(1)));
      for (auto&& [now, old] : std::views::zip(after, before)) {
        if (!batch_.empty()) now = builder_.select(goes_on, now, old);
      }
      return after;
    }));
  }

  void sort(bool rises) {
    for (std::int64_t round = 0; round < order_; ++round) {
      for (std::int64_t p = round % 2, q = p + 1; q < order_; p += 2, q += 2) {
        const Value swaps = rises ? less(a_[q][q], a_[p][p]) : less(a_[p][p], a_[q][q]);
        const auto swap = [&](Value& x, Value& y) {
          std::tie(x, y) = std::pair(builder_.select(swaps, y, x), builder_.select(swaps, x, y));
        };
        swap(a_[p][p], a_[q][q]);
        for (Matrix* vectors : {&left_, &right_}) {
          for (auto&& [x, y] : std::views::zip((*vectors)[p], (*vectors)[q])) swap(x, y);
        }
      }
    }
  }

  /// Along a new axis, just after the batch's.
  Value stacked(Values parts) {
    for (Value& part : parts) {
      Shape shape = part->shape();
      shape.insert(shape.begin() + std::ssize(batch_), 1);
      part = builder_.reshape(part, shape);
    }
    return builder_.concatenate(parts, std::ssize(batch_));
  }

  Value joined(const Matrix& matrix) {
    Values rows;
    for (const Values& row : matrix) rows.push_back(stacked(row));
    return stacked(rows);
  }

  Value diagonal() {
    Values values;
    for (std::int64_t i = 0; i < order_; ++i) values.push_back(times(a_[i][i], scale_));
    return stacked(values);
  }

  Value info() { return builder_.select(is_finite_, integer(0), integer(1)); }

  Builder& builder_;
  std::int64_t order_;
  Shape batch_;
  ElementType type_;
  bool is_symmetric_;
  /// The operand is always transpose(left_) a_ right_, times the scale.
  Matrix a_;
  Matrix left_;
  Matrix right_;
  Value scale_;
  Value is_finite_;
};

}  // namespace

Values jacobi_eigh(Builder& builder, Value matrices, bool reads_lower) {
  return Jacobi(builder, matrices, /*is_symmetric=*/true,
                [&](std::int64_t row, std::int64_t column) {
                  return (row >= column) == reads_lower ? Shape{column, row} : Shape{row, column};
                })
      .eigh();
}

Values jacobi_svd(Builder& builder, Value matrices) {
  return Jacobi(builder, matrices, /*is_symmetric=*/false,
                [](std::int64_t row, std::int64_t column) { return Shape{column, row}; })
      .svd();
}

}  // namespace pjrun::passes
