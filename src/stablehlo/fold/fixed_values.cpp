#include "stablehlo/fold/fixed_values.h"

#include <algorithm>
#include <unordered_set>

#include "stablehlo/bytecode/properties.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

constexpr double always_stored_bytes = 1024;

bool is_one_of(const Op& op, std::string_view names) { return is_listed(names, base_name(op)); }

bool has_effect(const Module& module, const Op& op) {
  if (base_name(op) == "custom_call") return Properties(module, op).integer("has_side_effect") != 0;
  return is_one_of(op, "rng infeed outfeed send recv");
}

bool is_costly(const Op& op) {
  return !op.regions.empty() || is_one_of(op,
                                          "dot dot_general convolution custom_call call composite "
                                          "fft cholesky triangular_solve");
}

template <class Test>
bool contains(const Op& op, const Test& test) {
  bool found = false;
  walk(op, [&](const Op& inner) { found = found || test(inner); });
  return found;
}

/// Empty for a token or a tuple.
std::optional<double> byte_size_of(const Module& module, ValueId value) {
  const std::optional<TensorType> type = tensor_type(module, module.values[value].type);
  if (!type) return std::nullopt;
  return static_cast<double>(ArrayType(type->element, type->shape).byte_size());
}

}  // namespace

std::vector<ValueId> values_read_by(const Op& op) {
  std::vector<ValueId> read;
  std::unordered_set<ValueId> own;
  walk(op, [&](const Op& inner) {
    std::ranges::copy_if(inner.operands, std::back_inserter(read),
                         [&](ValueId value) { return !own.contains(value); });
    own.insert(inner.results.begin(), inner.results.end());
    for (const Region& region : inner.regions)
      own.insert(region.arguments.begin(), region.arguments.end());
  });
  return read;
}

FixedValues::FixedValues(const Module& module, const Region& body, std::span<const ValueId> weights,
                         double growth) {
  for (const ValueId weight : weights)
    fixed_[weight] = {true, true, byte_size_of(module, weight).value()};
  const bool calls_may_have_effects =
      contains(module.top, [&](const Op& op) { return has_effect(module, op); });
  const auto must_run = [&](const Op& op) {
    return has_effect(module, op) || (calls_may_have_effects && is_one_of(op, "call composite"));
  };
  for (const Op& op : body.ops) {
    const std::vector<ValueId> read = values_read_by(op);
    if (!std::ranges::all_of(read, [&](ValueId value) { return fixed_.contains(value); }) ||
        contains(op, must_run))
      continue;
    Facts all;
    for (const ValueId value : read) {
      all.has_weights |= fixed_[value].has_weights;
      all.source_bytes += fixed_[value].source_bytes;
    }
    for (const ValueId result : op.results) {
      const std::optional<double> size = byte_size_of(module, result);
      if (!size) continue;
      const double source = is_costly(op) ? *size : std::min(*size, all.source_bytes);
      fixed_[result] = {all.has_weights,
                        all.has_weights && *size <= std::max(growth * source, always_stored_bytes),
                        source};
    }
  }
}

bool FixedValues::depends_on_weights_alone(ValueId value) const {
  const auto facts = fixed_.find(value);
  return facts != fixed_.end() && facts->second.has_weights;
}

bool FixedValues::is_worth_storing(ValueId value) const {
  return depends_on_weights_alone(value) && fixed_.at(value).is_worth_storing;
}

}  // namespace pjrun::bytecode
