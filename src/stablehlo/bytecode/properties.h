#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "stablehlo/bytecode/vhlo.h"

// An op's attributes by name.

namespace pjrun::bytecode {

/// "add" for vhlo.add_v1. Empty for an op of another dialect.
std::string_view base_name(const Op& op);

AttributeId property(const Module& module, const Op& op, std::string_view name);
void set_property(Module& module, Op& op, std::string_view name, AttributeId value);

/// Makes it another op, which takes each of its attributes from `changes` or else from the old.
void become(Module& module, Op& op, std::string_view name, const Dictionary& changes = {});

/// Attributes that are not part of the op's definition.
std::optional<AttributeId> extra_attribute(const Module& module, const Op& op,
                                           std::string_view name);
void remove_extra_attribute(Module& module, Op& op, std::string_view name);
/// These replace them all. They go to XLA, and must be sorted by name.
void set_frontend_attributes(Module& module, Op& op,
                             std::span<const std::pair<std::string_view, std::string_view>> values);

/// Typed access, for one op.
class Properties {
 public:
  Properties(const Module& module, const Op& op) : module_(module), op_(op) {}

  AttributeId operator[](std::string_view name) const { return property(module_, op_, name); }
  std::int64_t integer(std::string_view name) const {
    return integer_value(module_, (*this)[name]);
  }
  Shape integers(std::string_view name) const { return integers_value(module_, (*this)[name]); }
  std::string_view text(std::string_view name) const {
    return string_value(module_, (*this)[name]);
  }

 private:
  const Module& module_;
  const Op& op_;
};

/// Empty unless the op is a custom call.
std::string_view call_target(const Module& module, const Op& op);
/// A custom call's dictionary of attributes, if it has one.
std::optional<AttributeId> call_configuration(const Module& module, const Op& op);

}  // namespace pjrun::bytecode
