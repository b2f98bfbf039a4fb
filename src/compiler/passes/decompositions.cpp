#include <algorithm>
#include <cmath>
#include <ranges>
#include <unordered_map>

#include "compiler/passes/jacobi.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rebuild.h"
#include "support/text.h"

// An eigenvector or a singular vector may have either sign, and only LAPACK itself gives the ones
// that JAX does. So another method is used only where every sign cancels, as in V f(w) V^T.

namespace pjrun::passes {
namespace {

using namespace ir;

// Past this, the code takes longer to compile than JAX's does.
constexpr std::int64_t largest_jacobi_order = 4;

bool is_eigh(const Op& op) {
  return op.call && is_listed("lapack_ssyevd_ffi lapack_dsyevd_ffi", op.call->site.target) &&
         op.results.size() == 3;
}

bool is_svd(const Op& op) {
  return op.call && is_listed("lapack_sgesdd_ffi lapack_dgesdd_ffi", op.call->site.target) &&
         op.results.size() == 5;
}

bool is_small_decomposition(const Op& op) {
  if ((!is_eigh(op) && !is_svd(op)) || op.operands.size() != 1) return false;
  const Value a = op.operands[0];
  return is_float(a->element()) && a->rank() >= 2 && a->count() != 0 &&
         a->shape().back() == a->shape().end()[-2] && a->shape().back() <= largest_jacobi_order;
}

/// Whether it is zero off the diagonal of its last two axes, as `jnp.diag` makes it.
bool is_diagonal(Value x) {
  if (!x->is(Opcode::elementwise) || x->definition->scalar_op != ScalarOp::select ||
      x->rank() < 2 || splat_of(x->definition->operands[2]) != Scalar{x->element(), 0})
    return false;
  const Value mask = x->definition->operands[0];
  const std::int64_t columns = x->shape().back();
  if (!is_table(source_of(mask)) || x->shape().end()[-2] != columns) return false;
  for (const auto [i, place] :
       std::views::enumerate(values_of(positions_in_source(mask), x->shape()))) {
    if (i / columns % columns != i % columns && element_of(source_of(mask), place).bits != 0)
      return false;
  }
  return true;
}

/// Follows the signs of one decomposition's vectors through the ops that use them.
class Signs {
 public:
  explicit Signs(const Op& call) {
    const auto note = [&](Value vectors, std::size_t other_axis) {
      signs_[vectors] =
          normalized(without(identity_map(vectors->rank()), other_axis), vectors->shape());
    };
    const std::size_t last = call.operands[0]->rank() - 1;
    if (is_eigh(call)) {
      note(call.results[0], last);
      return;
    }
    note(call.results[2], last);
    note(call.results[3], last - 1);
  }

  bool cancel_in(const Region& region) {
    return std::ranges::all_of(region.ops, [&](const Op* op) { return follow(*op); }) &&
           std::ranges::none_of(region.results, [&](Value x) { return signs_.contains(x); });
  }

 private:
  /// For each element of a value, the index of the vector whose sign it has. Empty if it has none.
  using Sign = IndexMap;

  Sign of(Value value) const {
    const auto entry = signs_.find(value);
    return entry == signs_.end() ? Sign() : entry->second;
  }

  std::optional<Sign> of_product(Value a, Value b) const {
    if (of(a) == of(b)) return Sign();
    if (!of(a).empty() && !of(b).empty()) return std::nullopt;
    return of(of(a).empty() ? b : a);
  }

  /// Zero and NaN go with any sign.
  std::optional<Sign> of_either(Value a, Value b) const {
    const auto is_signless = [](Value x) {
      const std::optional<Scalar> known = splat_of(x);
      return known && (known->as_double() == 0 || std::isnan(known->as_double()));
    };
    if (is_signless(a)) return of(b);
    return is_signless(b) || of(a) == of(b) ? std::optional(of(a)) : std::nullopt;
  }

  std::optional<Sign> of_elementwise(const Op& op) const {
    const Values& x = op.operands;
    switch (op.scalar_op) {
      case ScalarOp::abs: return Sign();
      case ScalarOp::negate: return of(x[0]);
      case ScalarOp::multiply:
      case ScalarOp::divide: return of_product(x[0], x[1]);
      case ScalarOp::add:
      case ScalarOp::subtract: return of_either(x[0], x[1]);
      case ScalarOp::select: return of_either(x[1], x[2]);
      default: return std::nullopt;
    }
  }

  std::optional<Sign> of_dot(const Op& op) const {
    std::optional<Sign> sign = of_product(op.operands[0], op.operands[1]);
    if (!sign) return sign;
    const std::size_t kept = op.result()->rank();
    const auto is_kept = [&](const Affine& index) {
      return std::ranges::all_of(index.strides | std::views::drop(kept),
                                 [](std::int64_t stride) { return stride == 0; });
    };
    for (const Value factor : op.operands) {
      if (sign->empty() || is_kept(sign->back()) || !factor->is(Opcode::view) ||
          !is_diagonal(source_of(factor)))
        continue;
      // Only terms where its two indices are equal count.
      const std::span<const Affine> pair = std::span(factor->definition->map).last(2);
      if (std::ranges::contains(pair, sign->back())) sign->back() = pair[pair[0] == sign->back()];
    }
    if (!std::ranges::all_of(*sign, is_kept)) return std::nullopt;
    for (Affine& index : *sign) index.strides.resize(kept);
    return sign;
  }

  /// False if the op's result may depend on the signs in some other way.
  bool follow(const Op& op) {
    bool reads_sign = false;
    for_each_read(op, [&](Value x) { reads_sign |= signs_.contains(x); });
    if (!reads_sign) return true;
    std::optional<Sign> sign;
    if (op.opcode == Opcode::view) sign = compose(of(op.operands[0]), op.map, op.result()->rank());
    if (op.opcode == Opcode::elementwise) sign = of_elementwise(op);
    if (op.opcode == Opcode::dot) sign = of_dot(op);
    if (sign && !sign->empty()) signs_[op.result()] = normalized(*sign, op.result()->shape());
    return sign.has_value();
  }

  std::unordered_map<Value, Sign> signs_;
};

std::optional<Values> by_jacobi(Builder& builder, const Op& op, std::span<const Type> types) {
  const auto is = [&](std::string_view name, std::string_view letter) {
    return std::ranges::any_of(op.call->site.attributes, [&](const CallAttribute& attribute) {
      return attribute.name == name && attribute.bytes == letter;
    });
  };
  const Value a = op.operands[0];
  const bool has_two_sides = types.size() == 5;
  Values results =
      has_two_sides ? jacobi_svd(builder, a) : jacobi_eigh(builder, a, is("uplo", "L"));
  // gesdd's first result is its operand, which it has worked in.
  if (has_two_sides) results.insert(results.begin(), a);
  return std::ranges::equal(types_of(results), types) ? std::optional(results) : std::nullopt;
}

}  // namespace

void inline_decompositions(Function& function, const CpuTarget& /*target*/) {
  // The rounds of an unrolled loop share their call.
  std::unordered_map<const CustomCall*, bool> may_replace;
  const auto visit = [&](const Region& region) {
    for (const Op* op : region.ops) {
      if (is_small_decomposition(*op))
        may_replace.try_emplace(op->call.get(), true).first->second &= Signs(*op).cancel_in(region);
    }
  };
  visit(function.body);
  walk(function.body, [&](const Op& op) { std::ranges::for_each(op.regions, visit); });
  if (may_replace.empty()) return;
  rebuild(function, [&](Builder& builder, const Op& op, std::span<const Type> types) {
    return op.call && may_replace[op.call.get()] ? by_jacobi(builder, op, types) : std::nullopt;
  });
}

}  // namespace pjrun::passes
