#include "stablehlo/rewrite/downgrade.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <numbers>

#include "array/element_traits.h"
#include "stablehlo/bytecode/op_table.h"
#include "stablehlo/rewrite/fused_multiply_add.h"
#include "stablehlo/rewrite/logarithms.h"
#include "stablehlo/rewrite/replica_groups.h"
#include "stablehlo/rewrite/tensor_ops.h"
#include "support/code_table.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

constexpr Version mesh_groups_since = {1, 16, 0};

/// Computes the op's one result.
using Expansion = Tensor (*)(const Tensors& operands, const std::vector<AttributeId>& properties);

struct NewProperty {
  std::size_t place;
  std::string_view name;
};

/// An op newer than the baseline. With neither `older_name` nor `expansion`, it is refused.
struct Rule {
  std::string_view name;
  Version since;
  std::string_view older_name;
  /// They must be unset, and are dropped. Last first.
  std::vector<NewProperty> new_properties;
  /// Where the newer op takes more operands than the older one can.
  std::size_t max_operands = SIZE_MAX;
  Expansion expansion = nullptr;
};

/// Multiplies or divides by ln 2. A complex value goes by parts, which keeps its infinities.
Tensor scale_by_ln2(std::string_view op, const Tensor& x) {
  if (!second_for(complex_parts, x.element())) return binary(op, x, std::numbers::ln2);
  return x.graph().value("complex_v1", {scale_by_ln2(op, real(x)), scale_by_ln2(op, imaginary(x))},
                         x.type());
}

/// exp(x ln 2) would miss the powers of two.
Tensor expand_exp2(const Tensors& operands, const std::vector<AttributeId>& accuracy) {
  const Tensor& x = operands.at(0);
  if (!second_for(complex_parts, x.element())) return binary("power_v1", 2, x);
  return x.graph().value("exponential_v2", {scale_by_ln2("multiply_v1", x)}, x.type(), accuracy);
}

/// The exponent is taken out first, so that a power of two gives a whole number.
Tensor expand_log2(const Tensors& operands, const std::vector<AttributeId>& accuracy) {
  const auto by_log = [&](const Tensor& y) {
    return scale_by_ln2("divide_v1", y.graph().value("log_v2", {y}, y.type(), accuracy));
  };
  const ElementType element = operands.at(0).element();
  if (second_for(complex_parts, element)) return by_log(operands[0]);
  const bool is_float64 = element == ElementType::float64;
  const Tensor x = is_float64 ? operands[0] : convert(operands[0], ElementType::float32);
  const auto [exponent, fraction] = split_exponent(x);
  const Tensor is_normal = (x >= (is_float64 ? DBL_MIN : FLT_MIN)) & (x < HUGE_VAL);
  return convert(where(is_normal, exponent, 0) + by_log(where(is_normal, fraction, x)), element);
}

Tensor expand_fma(const Tensors& x, const std::vector<AttributeId>& /*none*/) {
  return fused_multiply_add(x.at(0), x.at(1), x.at(2));
}

const std::vector<Rule>& rules() {
  static const std::vector<Rule> table = {
      {"composite_v2", {1, 14, 0}, "composite_v1"},
      {"async_start_v1", {1, 15, 0}},
      {"async_done_v1", {1, 15, 0}},
      {"custom_call_v2", {1, 18, 0}, "custom_call_v1", {{8, "result_tilings"}}},
      {"collective_reduce_v1", {1, 19, 0}},
      {"collective_broadcast_v2",
       {1, 20, 0},
       "collective_broadcast_v1",
       {{1, "has_dynamic_root"}},
       1},
      {.name = "exp2_v1", .since = {1, 23, 0}, .expansion = expand_exp2},
      {.name = "log2_v1", .since = {1, 23, 0}, .expansion = expand_log2},
      {.name = "fma_v1", .since = {1, 24, 0}, .expansion = expand_fma},
      {"dot_general_v3",
       {1, 26, 0},
       "dot_general_v2",
       {{13, "sparsity_config"}, {2, "block_scaling_config"}},
       2},
  };
  return table;
}

/// An empty list, false, or the none type.
bool is_unset(const Module& module, AttributeId id) {
  for (const AttributeCode code : {AttributeCode::array, AttributeCode::boolean}) {
    if (auto fields = try_open(module, id, code)) return fields->varint() == 0;
  }
  auto fields = try_open(module, id, AttributeCode::type);
  return fields && try_open(module, fields->index(module.types.size()), TypeCode::none);
}

class Downgrader {
 public:
  Downgrader(Module& module, const Version& target) : module_(module), target_(target) {}

  void run() {
    if (target_ < mesh_groups_since) expand_mesh_replica_groups(module_);
    rewrite_ops(module_, [this](Graph& graph, Op& op) { return rewrite(graph, op); });
    if (target_ <= newest_known_version) {
      refuse_codes_past(module_.attributes, static_cast<std::uint64_t>(AttributeCode::mesh),
                        "attribute");
      refuse_codes_past(module_.types, static_cast<std::uint64_t>(TypeCode::future), "type");
    }
    module_.version = target_;
  }

 private:
  [[noreturn]] void refuse(std::string_view feature) const {
    fail(ErrorCode::unimplemented,
         "the program is StableHLO {} and uses {}, which has no equivalent in the plugin's "
         "StableHLO {}; avoid it, or use a newer plugin",
         to_string(module_.version), feature, to_string(target_));
  }

  void refuse_codes_past(const std::vector<Entry>& entries, std::uint64_t last,
                         std::string_view kind) const {
    for (const Entry& entry : entries) {
      if (const auto code = code_of(entry); code > last) {
        refuse(std::format("the VHLO {} with code {}", kind, *code));
      }
    }
  }

  void rename(Op& op, const Rule& rule) {
    if (rule.older_name.empty()) refuse(rule.name);
    if (!op.regions.empty()) refuse(std::format("{} with regions", rule.name));
    if (op.operands.size() > rule.max_operands) {
      refuse(std::format("{} with {} operands", rule.name, op.operands.size()));
    }
    std::vector<AttributeId> properties = properties_of(module_, op);
    for (const auto& [place, name] : rule.new_properties) {
      if (!is_unset(module_, property(module_, op, place))) {
        refuse(std::format("{} with {}", rule.name, name));
      }
      properties.erase(properties.begin() + static_cast<std::ptrdiff_t>(place));
    }
    op.name = rule.older_name;
    set_properties(module_, op, properties);
  }

  /// The rule that the op needs, if any.
  const Rule* rule_for(const Op& op) const {
    if (op.dialect != "vhlo") return nullptr;
    const OpDefinition* definition = find_definition(op.name);
    if (definition != nullptr && definition->age != OpAge::newer) return nullptr;
    const auto rule = std::ranges::find(rules(), op.name, &Rule::name);
    if (rule != rules().end()) return rule->since > target_ ? &*rule : nullptr;
    // Only a plugin newer than the tables can know an op that they lack.
    if (target_ <= newest_known_version && module_.version > baseline_version)
      refuse(printable(op.name));
    return nullptr;
  }

  std::optional<Tensors> rewrite(Graph& graph, Op& op) {
    const Rule* rule = rule_for(op);
    if (rule != nullptr && rule->expansion != nullptr)
      return Tensors{rule->expansion(graph.tensors(op.operands), properties_of(module_, op))};
    if (rule != nullptr) rename(op, *rule);
    return std::nullopt;
  }

  Module& module_;
  Version target_;
};

}  // namespace

void downgrade(Module& module, const Version& target) {
  if (module.version > target) Downgrader(module, target).run();
}

}  // namespace pjrun::bytecode
