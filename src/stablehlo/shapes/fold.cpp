#include "stablehlo/shapes/fold.h"

#include <algorithm>
#include <array>

#include "array/element_traits.h"
#include "stablehlo/bytecode/properties.h"
#include "support/code_table.h"

namespace pjrun::bytecode {
namespace {

using Integers = std::vector<std::int64_t>;
// Wide, so that no step overflows before its result is wrapped to the element type.
using Wide = __int128;
using Operands = std::array<Wide, 3>;

// The most is a table of two paddings for each axis.
constexpr std::size_t max_known_elements = 2 * ArrayType::max_rank;

Wide power(Wide base, Wide exponent) {
  std::uint64_t result = 1;
  for (auto factor = static_cast<std::uint64_t>(base); exponent > 0;
       exponent /= 2, factor *= factor) {
    if (exponent % 2 != 0) result *= factor;
  }
  return result;
}

constexpr auto elementwise = std::to_array<std::pair<std::string_view, Wide (*)(const Operands&)>>({
    {"abs", [](const Operands& x) { return std::max(x[0], -x[0]); }},
    {"add", [](const Operands& x) { return x[0] + x[1]; }},
    {"and", [](const Operands& x) { return x[0] & x[1]; }},
    {"broadcast_in_dim", [](const Operands& x) { return x[0]; }},
    {"clamp", [](const Operands& x) { return std::min(std::max(x[0], x[1]), x[2]); }},
    {"convert", [](const Operands& x) { return x[0]; }},
    {"divide", [](const Operands& x) { return x[1] == 0 ? -1 : x[0] / x[1]; }},
    {"maximum", [](const Operands& x) { return std::max(x[0], x[1]); }},
    {"minimum", [](const Operands& x) { return std::min(x[0], x[1]); }},
    {"multiply", [](const Operands& x) { return x[0] * x[1]; }},
    {"negate", [](const Operands& x) { return -x[0]; }},
    {"or", [](const Operands& x) { return x[0] | x[1]; }},
    {"power", [](const Operands& x) { return power(x[0], x[1]); }},
    {"remainder", [](const Operands& x) { return x[1] == 0 ? x[0] : x[0] % x[1]; }},
    {"reshape", [](const Operands& x) { return x[0]; }},
    {"select", [](const Operands& x) { return x[0] != 0 ? x[1] : x[2]; }},
    {"sign", [](const Operands& x) { return std::clamp<Wide>(x[0], -1, 1); }},
    {"subtract", [](const Operands& x) { return x[0] - x[1]; }},
    {"xor", [](const Operands& x) { return x[0] ^ x[1]; }},
});

/// In the order of StableHLO's directions.
bool compare(std::int64_t direction, Wide a, Wide b) {
  return std::array{a == b, a != b, a >= b, a > b, a <= b, a < b}.at(direction);
}

bool is_tracked(ElementType element) {
  return element == ElementType::boolean || element == ElementType::int32 ||
         element == ElementType::int64;
}

std::int64_t wrapped(Wide value, ElementType element) {
  if (element == ElementType::boolean) return value != 0 ? 1 : 0;
  return element == ElementType::int32 ? static_cast<std::int32_t>(value)
                                       : static_cast<std::int64_t>(value);
}

KnownValue fold_elementwise(const Module& module, const Op& op,
                            std::span<const KnownValue> operands, const ArrayType& type) {
  const std::string_view name = base_name(op);
  const auto function = second_for(elementwise, name);
  const bool is_boolean_not = name == "not" && type.element() == ElementType::boolean;
  if ((!function && name != "compare" && !is_boolean_not) || operands.size() > Operands().size())
    return std::nullopt;
  // Only a broadcast of one element keeps the order of the elements for certain.
  if (name == "broadcast_in_dim" && (operands.empty() || operands[0]->size() != 1))
    return std::nullopt;
  Integers result(type.element_count());
  for (std::size_t i = 0; i < result.size(); ++i) {
    Operands x = {};
    for (std::size_t k = 0; k < operands.size(); ++k)
      x[k] = operands[k]->at(operands[k]->size() == 1 ? 0 : i);
    const Wide value =
        function         ? (*function)(x)
        : is_boolean_not ? x[0] ^ 1
                         : static_cast<Wide>(compare(
                               Properties(module, op).integer("comparison_direction"), x[0], x[1]));
    result[i] = wrapped(value, type.element());
  }
  return result;
}

}  // namespace

KnownValue fold(const Module& module, const Op& op, std::span<const KnownValue> operands) {
  if (op.results.size() != 1 || !std::ranges::all_of(operands, &KnownValue::has_value))
    return std::nullopt;
  const std::optional<TensorType> tensor = tensor_type(module, module.values[op.results[0]].type);
  if (!tensor || !is_tracked(tensor->element)) return std::nullopt;
  const ArrayType type(tensor->element, tensor->shape);
  if (type.element_count() > max_known_elements) return std::nullopt;

  const Properties properties(module, op);
  if (op.is("constant_v1")) return properties.integers("value");
  if (op.is("concatenate_v1") && properties.integer("dimension") == 0) {
    Integers all;
    for (const KnownValue& part : operands) all.insert(all.end(), part->begin(), part->end());
    return all.size() == type.element_count() ? KnownValue(all) : std::nullopt;
  }
  return fold_elementwise(module, op, operands, type);
}

}  // namespace pjrun::bytecode
