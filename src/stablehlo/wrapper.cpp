#include "stablehlo/wrapper.h"

#include "array/element_traits.h"

namespace pjrun {

bool has_output_parameter(const ArrayType& result) {
  return result.element_count() != 0 && !traits(result.element()).is_packed();
}

Wrapper plan_wrapper(const EntryPoint& entry, const WrapOptions& options) {
  // The CPU has one kind of memory.
  const auto memory_kind = [&](const EntryValue& value) {
    return options.for_cpu ? std::string_view() : value.memory_kind;
  };
  Wrapper wrapper;
  Wrapper::TypeIndex type = 0;
  for (const EntryValue& parameter : entry.parameters) {
    wrapper.operands.push_back({type});
    if (parameter.type) {
      wrapper.operands.back().parameter = wrapper.parameters.size();
      wrapper.parameters.push_back({.type = type, .memory_kind = memory_kind(parameter)});
    }
    ++type;
  }
  std::size_t returned = 0;
  for (const EntryValue& result : entry.results) {
    if (result.type && options.output_parameters && has_output_parameter(*result.type))
      wrapper.parameters.push_back({type, returned});
    if (result.type) ++returned;
    wrapper.results.push_back({type++, result.type.has_value(), memory_kind(result)});
  }
  return wrapper;
}

}  // namespace pjrun
