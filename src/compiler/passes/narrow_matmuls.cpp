#include "compiler/passes/narrow_matmuls.h"

namespace pjrun::passes {
namespace {

constexpr std::int64_t fewest_narrow_multiply_adds = 1 << 17;

}  // namespace

std::optional<MatmulFormat> matmul_format_for(ElementType a, ElementType b, std::int64_t terms,
                                              const CpuTarget& target) {
  using enum ElementType;
  if (a == float64 && b == float64) return MatmulFormat::float64;
  if (a == float32 && b == float32) return MatmulFormat::float32;
  if (a == float32 && b == bfloat16) return MatmulFormat::bfloat16_weights;
  if (a == float32 && b == float16) return MatmulFormat::float16_weights;
  if (terms % 2 != 0) return std::nullopt;
  if (a == bfloat16 && b == bfloat16 && target.has("avx512bf16"))
    return MatmulFormat::bfloat16_pairs;
  if (a == int8 && b == int8 && terms % 4 == 0 &&
      (target.has("avx512vnni") || target.has("dotprod")))
    return MatmulFormat::int8_quads;
  if ((a == int8 || a == uint8) && b == int8 && target.has("avx2")) return MatmulFormat::int8_pairs;
  return std::nullopt;
}

ir::Values widenings_left_to_kernel(const ir::Op& op, const CpuTarget& target) {
  if (op.opcode != ir::Opcode::dot || target.is_self_contained || op.result()->lanes > 1 ||
      op.domain()->count() < fewest_narrow_multiply_adds || op.result()->rank() < 2 ||
      op.result()->shape().back() < fewest_narrow_columns)
    return {};
  const ir::Value a = source_of(op.operands[0]);
  const ir::Value b = source_of(op.operands[1]);
  const bool has_columns =
      positions_in_source(op.operands[1]).strides[op.result()->rank() - 1] != 0;
  const auto kernel_takes = [&](ElementType left) {
    return matmul_format_for(left, type_before_widening(b),
                             op.domain()->count() / op.result()->count(), target)
        .has_value();
  };
  if (!has_columns || type_before_widening(b) == b->element()) return {};
  if (type_before_widening(a) != a->element() && kernel_takes(type_before_widening(a)))
    return {a, b};
  return a != b && kernel_takes(a->element()) ? ir::Values{b} : ir::Values();
}

}  // namespace pjrun::passes
