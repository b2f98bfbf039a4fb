#include "stablehlo/rewrite/fused_multiply_add.h"

#include "stablehlo/rewrite/tensor_ops.h"

// Rounding the inner step to odd keeps the last rounding right (Boldo and Melquiond, 2008).
// The compiler may fuse a multiply with an add, so every product that is added is exact.

namespace pjrun::bytecode {
namespace {

using enum ElementType;

/// Two float64 whose sum is exact.
struct Pair {
  Tensor high;
  Tensor low;
};

Tensor is_finite(const Tensor& x) {
  return x.graph().value("is_finite_v1", {x}, {x.shape(), boolean});
}

Pair exact_sum(const Tensor& a, const Tensor& b) {
  const Tensor sum = a + b;
  const Tensor from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

Tensor rounded_to_odd(const Pair& sum) {
  const Tensor bits = bitcast(sum.high, int64);
  const Tensor was_rounded_outwards = (sum.low < 0) ^ (sum.high < 0);
  const Tensor odd = (bits - convert(was_rounded_outwards, int64)) | 1;
  // This is false for the NaN that an infinite sum leaves.
  return where(abs(sum.low) > 0, bitcast(odd, float64), sum.high);
}

/// Into halves of 26 bits.
Pair halves_of(const Tensor& x) {
  const Tensor high = bitcast((bitcast(x, int64) + 0x1p26) & -0x1p27, float64);
  return {high, x - high};
}

Tensor in_float64(const Tensor& a, const Tensor& b, const Tensor& c) {
  // The select also keeps this product from being fused.
  const Tensor product = where(is_finite(a * b), a * b, 0);
  const Pair x = halves_of(a);
  const Pair y = halves_of(b);
  const Tensor error =
      (((x.high * y.high - product) + x.high * y.low) + x.low * y.high) + x.low * y.low;
  const Pair sum = exact_sum(c, product);
  const Tensor result = sum.high + rounded_to_odd(exact_sum(sum.low, error));
  return where(is_finite(a * b) & is_finite(result) & !equal(error, 0), result, a * b + c);
}

}  // namespace

Tensor fused_multiply_add(const Tensor& a, const Tensor& b, const Tensor& c) {
  if (a.element() == float64) return in_float64(a, b, c);
  return convert(
      rounded_to_odd(exact_sum(convert(a, float64) * convert(b, float64), convert(c, float64))),
      a.element());
}

}  // namespace pjrun::bytecode
