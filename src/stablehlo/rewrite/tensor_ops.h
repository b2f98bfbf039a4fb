#pragma once

#include <variant>

#include "stablehlo/rewrite/graph.h"

// Array operations on a Graph. Elementwise ones broadcast as NumPy's do.

namespace pjrun::bytecode {

/// A number takes the element type of the tensor beside it.
struct Term {
  Term(Tensor tensor) : value(tensor) {}
  Term(double number) : value(number) {}
  std::variant<Tensor, double> value;
};

enum class Direction { equal, not_equal, greater_equal, greater, less_equal, less };

struct Comparison {
  Direction direction;
  bool is_total_order;
};
/// Of a compare op.
Comparison comparison_of(const Module& module, const Op& op);

/// `name` is a VHLO op with no attributes.
Tensor unary(std::string_view name, const Tensor& x);
Tensor binary(std::string_view name, const Term& a, const Term& b);
/// With `total_order`, NaN and the two zeros have places of their own.
Tensor compare(Direction direction, const Term& a, const Term& b, bool total_order = false);
Tensor where(const Tensor& condition, const Term& a, const Term& b);
Tensor convert(const Tensor& x, ElementType element);
/// Of a complex tensor.
Tensor real(const Tensor& x);
Tensor imaginary(const Tensor& x);
/// A real tensor is its own.
Tensor conjugate(const Tensor& x);
/// To a type of the same width.
Tensor bitcast(const Tensor& x, ElementType element);

inline Tensor operator+(const Term& a, const Term& b) { return binary("add_v1", a, b); }
inline Tensor operator-(const Term& a, const Term& b) { return binary("subtract_v1", a, b); }
inline Tensor operator*(const Term& a, const Term& b) { return binary("multiply_v1", a, b); }
inline Tensor operator/(const Term& a, const Term& b) { return binary("divide_v1", a, b); }
inline Tensor operator&(const Term& a, const Term& b) { return binary("and_v1", a, b); }
inline Tensor operator|(const Term& a, const Term& b) { return binary("or_v1", a, b); }
inline Tensor operator^(const Term& a, const Term& b) { return binary("xor_v1", a, b); }
inline Tensor operator<(const Term& a, const Term& b) { return compare(Direction::less, a, b); }
inline Tensor operator>(const Term& a, const Term& b) { return compare(Direction::greater, a, b); }
inline Tensor operator<=(const Term& a, const Term& b) {
  return compare(Direction::less_equal, a, b);
}
inline Tensor operator>=(const Term& a, const Term& b) {
  return compare(Direction::greater_equal, a, b);
}
inline Tensor equal(const Term& a, const Term& b) { return compare(Direction::equal, a, b); }
inline Tensor operator!(const Tensor& x) { return unary("not_v1", x); }
inline Tensor operator-(const Tensor& x) { return unary("negate_v1", x); }
/// Behind a barrier, which XLA does not simplify across.
inline Tensor opaque(const Tensor& x) { return unary("optimization_barrier_v1", x); }
inline Tensor abs(const Tensor& x) { return unary("abs_v1", x); }
inline Tensor sqrt(const Tensor& x) { return unary("sqrt_v1", x); }

Tensor reshape(const Tensor& x, const Shape& shape);
/// `axes` says where each of x's axes goes.
Tensor broadcast(const Tensor& x, const Shape& shape, const Shape& axes);
Tensor broadcast(const Tensor& x, const Shape& shape);
Tensor transpose(const Tensor& x, const Shape& permutation = {1, 0});
Tensor reverse(const Tensor& x, const Shape& axes);
Tensor concatenate(const Tensors& parts, std::size_t axis);
/// From `start` up to `end` along one axis.
Tensor slice(const Tensor& x, std::size_t axis, std::int64_t start, std::int64_t end);
Tensor strided_slice(const Tensor& x, const Shape& starts, const Shape& sizes,
                     const Shape& strides);
Tensor pad(const Tensor& x, const Shape& low, const Shape& high, const Shape& between,
           double fill = 0);
Tensor dynamic_slice(const Tensor& x, const Tensors& starts, const Shape& sizes);
Tensor dynamic_update(const Tensor& x, const Tensor& patch, const Tensors& starts);
/// The slice at a computed index along one axis, which stays with size 1.
Tensor take(const Tensor& x, std::size_t axis, const Tensor& index);
Tensor put(const Tensor& x, std::size_t axis, const Tensor& index, const Tensor& patch);
/// The slices at a list of indices along one axis.
Tensor gather(const Tensor& x, std::size_t axis, const Tensor& indices);
Tensor matmul(const Tensor& a, const Tensor& b, std::optional<ElementType> element = {});
/// Through the FFI, with no attributes, and everything row-major.
Tensors custom_call(std::string_view target, const Tensors& operands,
                    const std::vector<TensorType>& results);
/// Between a float's bits and an integer in the same total order. It is its own inverse.
Tensor flip_negatives(const Tensor& bits);
/// The region that sorts these values, with their int32 indices beside them, largest first.
Region descending_order(const Tensor& values);
/// Combines along the axes with a binary op, starting from `identity`.
Tensor reduce(std::string_view name, const Tensor& x, const Shape& axes, double identity);
Tensor reduce(std::string_view name, const Tensor& x, const Shape& axes, const Tensor& start);

std::int64_t element_count(const Shape& shape);
Shape inverse_of(const Shape& permutation);
/// 0, 1, 2 and so on.
Shape axes_of(const Tensor& x);
/// In elements, when it is row-major.
std::int64_t stride_of(const Tensor& x, std::size_t axis);

}  // namespace pjrun::bytecode
