#include "program/wrapper.h"

#include "array/element_traits.h"

namespace pjrun {

bool has_output_parameter(const ArrayType& result) {
  return result.element_count() != 0 && !traits(result.element()).is_packed();
}

std::vector<Wrapper> plan_wrappers(const EntryPoint& entry, const WrapOptions& options) {
  using Kind = Wrapper::Operand::Kind;
  // There are two, because XLA does not propagate a constant into the one kernel.
  Wrapper inner = {.name = "pjrun.arrays", .callee = original_main};
  Wrapper outer = {.name = "main", .callee = inner.name, .one_kernel = options.one_kernel};

  Wrapper::TypeIndex type = 0;
  for (const EntryValue& parameter : entry.parameters) {
    if (type == 0 && options.platform_index) {
      inner.operands.push_back({Kind::constant, type, *options.platform_index});
    } else if (!parameter.type) {
      inner.operands.push_back({Kind::token, type, 0});
    } else {
      for (Wrapper* wrapper : {&inner, &outer}) {
        const auto index = static_cast<std::int64_t>(wrapper->parameters.size());
        wrapper->operands.push_back({Kind::parameter, type, index});
        wrapper->parameters.push_back({type});
      }
    }
    ++type;
  }
  for (const EntryValue& result : entry.results) {
    inner.results.push_back({type, result.type.has_value()});
    if (result.type) {
      if (options.output_parameters && has_output_parameter(*result.type)) {
        outer.parameters.push_back({type, outer.results.size()});
      }
      outer.results.push_back({type, true});
    }
    ++type;
  }
  return {inner, outer};
}

}  // namespace pjrun
