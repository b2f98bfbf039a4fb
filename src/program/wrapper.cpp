#include "program/wrapper.h"

#include "array/element_traits.h"

namespace pjrun {

bool has_output_parameter(const ArrayType& result) {
  return result.element_count() != 0 && !traits(result.element()).is_packed();
}

std::vector<Wrapper> plan_wrappers(const EntryPoint& entry, const WrapOptions& options) {
  // There are two, because a token cannot be passed into the one kernel.
  Wrapper inner = {.name = "pjrun.arrays", .callee = original_main};
  Wrapper outer = {.name = "main", .callee = inner.name, .one_kernel = options.one_kernel};

  // The CPU has one kind of memory.
  const auto memory_kind = [&](const EntryValue& value) {
    return options.for_cpu ? std::string_view() : value.memory_kind;
  };

  Wrapper::TypeIndex type = 0;
  for (const EntryValue& parameter : entry.parameters) {
    if (!parameter.type) {
      inner.operands.push_back({type});
    } else {
      for (Wrapper* wrapper : {&inner, &outer}) {
        wrapper->operands.push_back({type, wrapper->parameters.size()});
        wrapper->parameters.push_back({type});
      }
      outer.parameters.back().memory_kind = memory_kind(parameter);
    }
    ++type;
  }
  for (const EntryValue& result : entry.results) {
    inner.results.push_back({type, result.type.has_value()});
    if (result.type) {
      if (options.output_parameters && has_output_parameter(*result.type)) {
        outer.parameters.push_back({type, outer.results.size()});
      }
      outer.results.push_back({type, true, memory_kind(result)});
    }
    ++type;
  }
  // XLA aborts on a kernel with a parameter that it has optimised away.
  inner.returns_parameters = options.one_kernel;
  if (inner.returns_parameters) {
    for (const Wrapper::Parameter& parameter : inner.parameters)
      outer.results.push_back({parameter.type, false});
  }
  return {inner, outer};
}

}  // namespace pjrun
