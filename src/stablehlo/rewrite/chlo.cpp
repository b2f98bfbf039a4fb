#include "stablehlo/rewrite/chlo.h"

#include "array/element_traits.h"
#include "stablehlo/rewrite/tensor_ops.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

/// By long multiplication, in digits of 32 bits.
Tensor multiply_high_uint64(const Tensor& a, const Tensor& b) {
  const auto high = [](const Tensor& x) { return binary("shift_right_logical_v1", x, 32); };
  const auto low = [](const Tensor& x) { return x & UINT32_MAX; };
  const Tensor first = high(a) * low(b) + high(low(a) * low(b));
  const Tensor second = low(a) * high(b) + low(first);
  return high(a) * high(b) + high(first) + high(second);
}

/// The upper half of the whole product.
Tensor multiply_high(const Tensor& a, const Tensor& b) {
  using enum ElementType;
  const ElementTraits& element = traits(a.element());
  if (element.type == uint64) return multiply_high_uint64(a, b);
  if (element.type == int64) {
    // Read as unsigned, a negative factor is too large by 2^64.
    return bitcast(multiply_high_uint64(bitcast(a, uint64), bitcast(b, uint64)), int64) -
           where(a < 0, b, 0) - where(b < 0, a, 0);
  }
  const ElementType wide = element.bits == 32 ? int64 : int32;
  return convert(
      binary("shift_right_logical_v1", convert(a, wide) * convert(b, wide), element.bits),
      element.type);
}

}  // namespace

std::optional<Tensor> expand_chlo(std::string_view name, const Tensors& operands, TypeId result) {
  if (operands.size() != (name == "mulhi" ? 2U : 1U)) return std::nullopt;
  const Tensor& x = operands[0];
  const Module& module = x.graph().module();
  const std::optional<TensorType> type = tensor_type(module, result);
  const auto has_that_type = [&](const Tensor& y) { return module.values[y.id()].type == result; };
  if (!type || !is_fixed(type->shape) || !std::ranges::all_of(operands, has_that_type))
    return std::nullopt;
  const ElementTraits& element = traits(type->element);
  if (name == "mulhi" && !element.is_inexact()) return multiply_high(x, operands[1]);
  if (element.kind != ElementKind::real) return std::nullopt;
  if (name == "square") return x * x;
  if (name == "atan") return binary("atan2_v1", x, 1);
  return std::nullopt;
}

}  // namespace pjrun::bytecode
