#include "compiler/expand/narrow_types.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "array/element_traits.h"
#include "compiler/expand/complex_numbers.h"
#include "support/code_table.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

// Up to this many terms, JAX rounds a sum after each.
constexpr std::int64_t longest_narrow_sum = 32;

/// The type that arithmetic on this one is done in.
ElementType working_type_of(ElementType element) {
  const ElementTraits& about = traits(element);
  if (about.kind == ElementKind::real && about.bits < 32) return ElementType::float32;
  if (!about.is_packed()) return element;
  return about.kind == ElementKind::signed_integer ? ElementType::int8 : ElementType::uint8;
}

bool is_arithmetic(std::string_view name) {
  static const auto names =
      split(
          "abs add and atan2 cbrt ceil clamp compare cosine count_leading_zeros divide exp2 "
          "exponential "
          "exponential_minus_one floor fma iota is_finite log log2 log_plus_one logistic maximum "
          "minimum "
          "multiply negate not or popcnt power reduce_precision remainder round_nearest_afz "
          "round_nearest_even rsqrt shift_left shift_right_arithmetic shift_right_logical sign "
          "sine sqrt "
          "subtract tan tanh xor",
          " ") |
      std::ranges::to<std::unordered_set>();
  return names.contains(name);
}

/// A conversion that also takes a real tensor to a complex one.
Tensor promoted(const Tensor& x, ElementType element) {
  if (x.element() == element) return x;
  const std::optional<ElementType> part = second_for(complex_parts, element);
  if (!part) return convert(second_for(complex_parts, x.element()) ? real(x) : x, element);
  return Complex::of(second_for(complex_parts, x.element()) ? x : convert(x, *part))
      .converted(*part)
      .joined();
}

class Widener {
 public:
  explicit Widener(Module& module) : module_(module) {}

  std::optional<Tensors> operator()(Graph& graph, Op& op) {
    const std::string_view name = base_name(op);
    if (op.results.size() != 1) return std::nullopt;
    if (is_listed("convolution dot dot_general", name) && op.operands.size() == 2)
      return contract(graph, op);
    if (name == "convert") return skip_rounding(graph, op);
    const bool is_reduction =
        (name == "reduce" || name == "reduce_window") && op.operands.size() == 2;
    if ((!is_reduction && !is_arithmetic(name)) ||
        !is_narrow(op.operands.empty() ? op.results[0] : op.operands[0]))
      return std::nullopt;
    if (is_reduction && !widen_combiner(graph, op)) return std::nullopt;

    const ElementType narrow =
        Tensor(graph, op.operands.empty() ? op.results[0] : op.operands[0]).element();
    // These two must not see the copies of the sign bit.
    const bool is_bitwise = is_listed("count_leading_zeros popcnt shift_right_logical", name);
    const int bits = traits(narrow).bits;
    for (ValueId& operand : op.operands) {
      const Tensor wide = convert({graph, operand}, working_type_of(narrow));
      operand = (is_bitwise ? wide & ((1 << bits) - 1) : wide).id();
    }
    const ElementType result = Tensor(graph, op.results[0]).element();
    Tensor wide = keep_as(graph, op, working_type_of(result));
    if (name == "count_leading_zeros") wide = wide - (8 - bits);
    const Tensor rounded = convert(wide, result);
    if (traits(result).is_inexact() && result != ElementType::float16)
      unrounded_.emplace(rounded.id(), wide.id());
    return Tensors{rounded};
  }

 private:
  bool is_narrow(ValueId value) const {
    const std::optional<TensorType> type = tensor_type(module_, module_.values[value].type);
    return type && working_type_of(type->element) != type->element;
  }

  Tensor keep_as(Graph& graph, Op& op, ElementType element) {
    const Tensor result = graph.keep(op)[0];
    module_.values[result.id()].type = make_tensor_type(module_, {result.shape(), element});
    return result;
  }

  /// As in JAX, a result that is at once converted to float32 is not rounded first.
  std::optional<Tensors> skip_rounding(Graph& graph, const Op& op) const {
    const auto entry = unrounded_.find(op.operands.at(0));
    if (entry == unrounded_.end() || Tensor(graph, op.results[0]).element() != ElementType::float32)
      return std::nullopt;
    return Tensors{{graph, entry->second}};
  }

  /// A plain extreme, or a long sum or product, is rounded only at its end. The region has been
  /// widened already, so it is two conversions, the op and a conversion back.
  static bool widen_combiner(Graph& graph, Op& op) {
    const Region& body = op.regions.at(0);
    if (body.ops.size() != 5 ||
        !is_listed("add maximum minimum multiply", base_name(body.ops[2])) ||
        !std::ranges::is_permutation(
            std::vector{body.ops[0].operands.at(0), body.ops[1].operands.at(0)}, body.arguments) ||
        body.ops[4].operands != body.ops[3].results)
      return false;
    const std::int64_t results = element_count(Tensor(graph, op.results[0]).shape());
    const bool is_long =
        element_count(Tensor(graph, op.operands[0]).shape()) > longest_narrow_sum * results;
    if (!is_long && is_listed("add multiply", base_name(body.ops[2]))) return false;
    const TensorType scalar = {{}, working_type_of(Tensor(graph, op.operands[0]).element())};
    op.regions[0] = graph.region({scalar, scalar}, [name = body.ops[2].name](const Tensors& pair) {
      return Tensors{binary(name, pair[0], pair[1])};
    });
    return true;
  }

  std::optional<Tensors> contract(Graph& graph, Op& op) {
    const Tensors operands = graph.tensors(op.operands);
    const ElementType result = Tensor(graph, op.results[0]).element();
    ElementType element = working_type_of(result);
    for (const Tensor& operand : operands) {
      if (traits(operand.element()).is_inexact())
        element = std::max(element, working_type_of(operand.element()));
    }
    for (std::size_t i = 0; i < operands.size(); ++i)
      op.operands[i] = promoted(operands[i], element).id();
    if (element == result) return std::nullopt;
    return Tensors{promoted(keep_as(graph, op, element), result)};
  }

  Module& module_;
  std::unordered_map<ValueId, ValueId> unrounded_;
};

}  // namespace

void widen_narrow_arithmetic(Module& module) { rewrite_ops(module, Widener(module)); }

}  // namespace pjrun::bytecode
