#include <algorithm>
#include <ranges>

#include "compiler/lir/llvm_writer.h"
#include "support/text.h"

namespace pjrun::lir {
namespace {

using enum ScalarOp;
using Operands = std::vector<LlvmValue>;

/// For floats, signed integers and the rest. A name with a dot is an intrinsic's.
std::string_view llvm_name(ScalarOp op, ElementType type) {
  const auto by_type = [type](std::string_view real, std::string_view with_sign,
                              std::string_view without) {
    return ir::is_float(type) ? real : ir::is_signed(type) ? with_sign : without;
  };
  switch (op) {
    // As in XLA, a multiply and an add may become one instruction with one rounding.
    case add: return by_type("fadd contract", "add", "add");
    case subtract: return by_type("fsub contract", "sub", "sub");
    case multiply: return by_type("fmul contract", "mul", "mul");
    case divide: return by_type("fdiv", "sdiv", "udiv");
    case remainder: return by_type("frem", "srem", "urem");
    case maximum: return by_type("llvm.maximum", "llvm.smax", "llvm.umax");
    case minimum: return by_type("llvm.minimum", "llvm.smin", "llvm.umin");
    case bit_and: return "and";
    case bit_or: return "or";
    case bit_xor: return "xor";
    case shift_left: return "shl";
    case shift_right_arithmetic: return "ashr";
    case shift_right_logical: return "lshr";
    case equal: return by_type("fcmp oeq", "icmp eq", "icmp eq");
    case not_equal: return by_type("fcmp une", "icmp ne", "icmp ne");
    case less: return by_type("fcmp olt", "icmp slt", "icmp ult");
    case less_equal: return by_type("fcmp ole", "icmp sle", "icmp ule");
    case fma: return "llvm.fma";
    case abs: return by_type("llvm.fabs", "llvm.abs", "llvm.abs");
    case sqrt: return "llvm.sqrt";
    case floor: return "llvm.floor";
    case ceil: return "llvm.ceil";
    case round_even: return "llvm.roundeven";
    case popcount: return "llvm.ctpop";
    case count_leading_zeros: return "llvm.ctlz";
    case sin: return "llvm.sin";
    case cos: return "llvm.cos";
    case tan: return "llvm.tan";
    case atan2: return "llvm.atan2";
    default: return "llvm.pow";
  }
}

std::string_view conversion_name(ElementType from, ElementType to) {
  const int growth = ir::bit_width(to) - ir::bit_width(from);
  if (ir::is_float(from) && ir::is_float(to)) return growth > 0 ? "fpext" : "fptrunc";
  if (ir::is_float(from)) return ir::is_signed(to) ? "fptosi" : "fptoui";
  if (ir::is_float(to)) return ir::is_signed(from) ? "sitofp" : "uitofp";
  if (growth > 0) return ir::is_signed(from) ? "sext" : "zext";
  return growth < 0 ? "trunc" : "bitcast";
}

LlvmValue write_conversion(LlvmWriter& writer, ScalarOp op, Type result, const LlvmValue& x) {
  if (op == bitcast) return writer.cast("bitcast", x, result.element);
  if (op == convert)
    return writer.cast(conversion_name(x.type.element, result.element), x, result.element);
  if (op == from_bfloat16) {
    const LlvmValue low = writer.cast("zext", x, ElementType::int32);
    return writer.cast(
        "bitcast", writer.value(low.type, "shl {}, {}", low.typed(), llvm_splat(low.type, 16).name),
        result.element);
  }
  const std::string halves = result.lanes == 1 ? "half" : std::format("<{} x half>", result.lanes);
  const bool widens = op == from_float16;
  const LlvmValue half =
      writer.value({}, "{} {} to {}", widens ? "bitcast" : "fptrunc", x.typed(), halves);
  return writer.value(result, "{} {} {} to {}", widens ? "fpext" : "bitcast", halves, half.name,
                      llvm_type(result));
}

std::string typed_list(const Operands& operands) {
  return join(operands | std::views::transform(&LlvmValue::typed), ", ");
}

/// LLVM's own takes three times as long on x86-64. Here each choice is one instruction. The two
/// differ only for NaN and for zeros of opposite signs, which joining their bits settles.
LlvmValue write_x86_extreme(LlvmWriter& writer, ScalarOp op, const LlvmValue& a, const LlvmValue& b,
                            const CpuTarget& target) {
  const Type flags = {ElementType::boolean, a.type.lanes};
  const ElementType bits =
      a.type.element == ElementType::float32 ? ElementType::int32 : ElementType::int64;
  const auto choose = [&](const LlvmValue& x, const LlvmValue& y) {
    const LlvmValue test =
        writer.value(flags, "fcmp {} {}, {}", op == minimum ? "olt" : "ogt", x.typed(), y.name);
    return writer.cast("bitcast", writer.value(x.type, "select {}", typed_list({test, x, y})),
                       bits);
  };
  const LlvmValue first = choose(a, b);
  const LlvmValue second = choose(b, a);
  const auto join_bits = [&](std::string_view how, const LlvmValue& x, const LlvmValue& y) {
    return writer.value(x.type, "{} {}, {}", how, x.typed(), y.name);
  };
  LlvmValue joined = join_bits(op == minimum ? "or" : "and", first, second);
  if (op == maximum && target.has("avx512vl")) {
    // A NaN shows in the bits below the sign. With AVX-512, this takes one more instruction.
    const LlvmValue below_sign =
        llvm_splat(first.type, bits == ElementType::int32 ? INT32_MAX : INT64_MAX);
    const LlvmValue either = join_bits("or", first, second);
    joined = join_bits("or", joined, join_bits("and", either, below_sign));
  } else if (op == maximum) {
    const LlvmValue has_nan = writer.value(flags, "fcmp uno {}, {}", a.typed(), b.name);
    joined = join_bits("or", joined, writer.cast("sext", has_nan, bits));
  }
  return writer.cast("bitcast", joined, a.type.element);
}

/// Calls an intrinsic on all the lanes, if the flag of any is set.
LlvmValue write_rare_call(LlvmWriter& writer, std::string_view name, const LlvmValue& flags,
                          const LlvmValue& x) {
  const LlvmValue any = flags.type.lanes == 1
                            ? flags
                            : writer.value({ElementType::boolean},
                                           "call i1 @llvm.vector.reduce.or({})", flags.typed());
  const std::string stem = writer.fresh_name("rare");
  writer.line("br label %{}.test", stem);
  writer.label(stem + ".test");
  writer.line(
      R"(br {1}, label %{0}, label %{0}.end, !prof !{{!"branch_weights", i32 1, i32 2000}})", stem,
      any.typed());
  writer.label(stem);
  const LlvmValue called =
      writer.value(x.type, "call {} @{}({})", llvm_type(x.type), name, x.typed());
  writer.line("br label %{}.end", stem);
  writer.label(stem + ".end");
  return writer.value(x.type, "phi {1} [{2}, %{0}], [{3}, %{0}.test]", stem, llvm_type(x.type),
                      called.name, x.name);
}

}  // namespace

LlvmValue write_arithmetic(LlvmWriter& writer, ScalarOp op, Type result, const Operands& operands,
                           const CpuTarget& target) {
  const LlvmValue& x = operands[0];
  const bool is_real = ir::is_float(x.type.element);
  if (is_conversion(op)) return write_conversion(writer, op, result, x);
  if (op == select) return writer.value(result, "select {}", typed_list(operands));
  if (op == sin_if || op == cos_if)
    return write_rare_call(writer, llvm_name(op == sin_if ? sin : cos, result.element), x,
                           operands[1]);
  if (op == negate && is_real) return writer.value(result, "fneg {}", x.typed());
  if (op == negate)
    return writer.value(result, "sub {}, {}", llvm_splat(result, 0).typed(), x.name);
  const auto is_computed = [](const LlvmValue& operand) { return operand.name.starts_with('%'); };
  if ((op == maximum || op == minimum) && is_real && target.is_x86() &&
      std::ranges::all_of(operands, is_computed))
    return write_x86_extreme(writer, op, x, operands[1], target);

  const std::string_view name = llvm_name(op, x.type.element);
  if (!name.contains('.'))
    return writer.value(result, "{} {}, {}", name, x.typed(), operands[1].name);
  // This says that no operand is left undefined.
  const char* flag = name == "llvm.abs" || name == "llvm.ctlz" ? ", i1 false" : "";
  return writer.value(result, "call {} @{}({}{})", llvm_type(result), name, typed_list(operands),
                      flag);
}

}  // namespace pjrun::lir
