#include "engine/direct/llvm/exact_algebra.h"

#include <array>
#include <cstdint>

#include "base/text.h"
#include "engine/direct/llvm/binding.h"

namespace pjrun::llvm {
namespace {

/// The start of XLA's HloInstruction.
struct Hlo {
  std::array<std::byte, 12> others;
  std::uint8_t opcode;

  bool is(std::string_view names) const {
    return is_listed(names, call<std::string_view>(Symbol::hlo_opcode_name, unsigned{opcode}));
  }
  const Hlo& operator[](std::int64_t index) const {
    return *call<const Hlo*>(Symbol::hlo_operand, this, index);
  }
  bool is_constant() const {
    return is("constant") || (is("broadcast") && (*this)[0].is("constant"));
  }
  /// Whether it is one of these binary ops, with a constant on either side.
  bool applies_constant(std::string_view names) const {
    return is(names) && ((*this)[0].is_constant() || (*this)[1].is_constant());
  }
};

bool joins_constants(const Hlo& op, std::string_view inner) {
  return (op[0].applies_constant(inner) && op[1].is_constant()) ||
         (op[1].applies_constant(inner) && op[0].is_constant());
}

bool is_risky_sum(const Hlo& op) { return joins_constants(op, "add subtract"); }

bool is_risky_product(const Hlo& op) {
  const auto takes_factor = [](const Hlo& x) {
    return x.is("broadcast constant") || x.applies_constant("multiply");
  };
  return (op[0].is("exponential") && op[1].is("exponential")) ||
         (op[0].applies_constant("multiply") && takes_factor(op[1])) ||
         (op[1].applies_constant("multiply") && takes_factor(op[0]));
}

bool is_risky_quotient(const Hlo& op) {
  return op[1].is("exponential divide") || (op[0].is("divide") && !op[1].is_constant());
}

bool is_risky_power(const Hlo& op) { return op[0].is("exponential"); }
bool is_risky_log(const Hlo& op) { return op[0].is("exponential power"); }
bool is_risky_root(const Hlo& op) { return op[0].is("multiply"); }

/// Abseil's. Like `Owned`, it is returned through memory.
struct Status {
  std::uintptr_t state = 1;  ///< This is success.
  ~Status() {}               // NOLINT(modernize-use-equals-default)
};

template <Symbol Handler, bool (*IsRisky)(const Hlo&)>
void guard() {
  const auto guarded = +[](void* simplifier, const Hlo* op) {
    return IsRisky(*op) ? Status() : call<Status>(Handler, simplifier, op);
  };
  override_virtual(Symbol::simplifier_vtable, Handler, reinterpret_cast<const void*>(guarded));
}

}  // namespace

void keep_algebra_exact(const pjrt::Plugin& plugin) {
  bind(plugin);
  guard<Symbol::simplify_add, is_risky_sum>();
  guard<Symbol::simplify_multiply, is_risky_product>();
  guard<Symbol::simplify_divide, is_risky_quotient>();
  guard<Symbol::simplify_power, is_risky_power>();
  guard<Symbol::simplify_log, is_risky_log>();
  guard<Symbol::simplify_sqrt, is_risky_root>();
}

}  // namespace pjrun::llvm
