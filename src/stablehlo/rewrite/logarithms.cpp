#include "stablehlo/rewrite/logarithms.h"

#include "stablehlo/rewrite/tensor_ops.h"

namespace pjrun::bytecode {

SplitFloat split_exponent(const Tensor& x) {
  const bool is_float64 = x.element() == ElementType::float64;
  // The leading bits of the square root of 1/2.
  const double bits_of_least_fraction = is_float64 ? 0x3fe6a09ep32 : 0x3f3504f3;
  const double fraction_bits = is_float64 ? 52 : 23;
  const Tensor bits = bitcast(x, is_float64 ? ElementType::int64 : ElementType::int32);
  const Tensor shift =
      binary("shift_right_arithmetic_v1", bits - bits_of_least_fraction, fraction_bits);
  return {convert(convert(shift, ElementType::int32), x.element()),
          bitcast(bits - binary("shift_left_v1", shift, fraction_bits), x.element())};
}

}  // namespace pjrun::bytecode
