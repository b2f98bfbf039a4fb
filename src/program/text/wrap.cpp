
#include <algorithm>
#include <format>

#include "base/text.h"
#include "program/text/text_module.h"

namespace pjrun::text {
namespace {

/// Names and their types, written as two lists.
struct Values {
  std::vector<std::string> names;
  std::vector<std::string_view> types;

  void add(std::string name, std::string_view type) {
    names.push_back(std::move(name));
    types.push_back(type);
  }
};

/// As they follow a type. A parameter with a memory kind is never aliased.
std::string attributes_of(std::string_view memory_kind,
                          std::optional<std::size_t> aliased_result = {}) {
  if (aliased_result) return std::format(" {{tf.aliasing_output = {} : i32}}", *aliased_result);
  if (memory_kind.empty()) return {};
  return std::format(" {{{} = \"{}\"}}", memory_kind_attribute, memory_kind);
}

std::string write_function(const Wrapper& wrapper, std::span<const std::string_view> types) {
  std::vector<std::string> parameters;
  for (const Wrapper::Parameter& parameter : wrapper.parameters) {
    parameters.push_back(
        std::format("%p{}: {}{}", parameters.size(), types[parameter.type],
                    attributes_of(parameter.memory_kind, parameter.aliased_result)));
  }

  std::string body;
  Values operands;
  for (const Wrapper::Operand& operand : wrapper.operands) {
    const std::string name = operand.parameter ? std::format("%p{}", *operand.parameter)
                                               : std::format("%v{}", operands.names.size());
    const std::string_view type = types[operand.type];
    if (!operand.parameter) body += std::format("{} = stablehlo.create_token : {} ", name, type);
    operands.add(name, type);
  }

  Values results;
  Values returned;
  std::vector<std::string> declared;
  for (const Wrapper::CallResult& result : wrapper.results) {
    results.add(std::format("%r{}", results.names.size()), types[result.type]);
    if (!result.returned) continue;
    returned.add(results.names.back(), types[result.type]);
    declared.push_back(std::string(types[result.type]) + attributes_of(result.memory_kind));
  }

  for (std::size_t i = 0; wrapper.returns_parameters && i < wrapper.parameters.size(); ++i) {
    returned.add(std::format("%p{}", i), types[wrapper.parameters[i].type]);
    declared.emplace_back(returned.types.back());
  }

  if (!results.names.empty()) body += std::format("{} = ", join(results.names, ", "));
  body += std::format("func.call @{}({}) ", wrapper.callee, join(operands.names, ", "));
  if (wrapper.one_kernel) {
    body += "{mhlo.frontend_attributes = {";
    for (const auto& [key, value] : one_kernel_attributes) {
      body += std::format("{}{} = \"{}\"", body.back() == '{' ? "" : ", ", key, value);
    }
    body += "}} ";
  }
  body += std::format(": ({}) -> ({}) ", join(operands.types, ", "), join(results.types, ", "));
  body += std::format("\"func.return\"({}) : ({}) -> ()", join(returned.names, ", "),
                      join(returned.types, ", "));
  std::string function = std::format("func.func {} @{}({}) -> ({}) {{ {} }} ",
                                     wrapper.name == "main" ? "public" : "private", wrapper.name,
                                     join(parameters, ", "), join(declared, ", "), body);
  std::ranges::replace(function, '\n', ' ');
  return function;
}

}  // namespace

std::string wrap(std::string_view text, const Main& main, std::span<const Wrapper> wrappers) {
  std::string wrapped(text.data(), main.start);
  for (const Wrapper& wrapper : wrappers) wrapped += write_function(wrapper, main.types);
  wrapped.append(main.start, main.name_token.data());
  wrapped += std::format("{}\"{}\"", main.name_token.starts_with('@') ? "@" : "", original_main);
  wrapped.append(main.name_token.data() + main.name_token.size(), text.data() + text.size());
  return wrapped;
}

}  // namespace pjrun::text
