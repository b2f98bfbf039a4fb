#include "stablehlo/bytecode/origins.h"

#include <algorithm>

#include "stablehlo/bytecode/builtin.h"
#include "stablehlo/bytecode/properties.h"

namespace pjrun::bytecode {
namespace {

// A damaged file's locations may form a cycle.
constexpr int most_locations_visited = 200;

/// "sinc" for "jit(f)/while/body/vmap(jit(sinc))".
std::string_view last_name_in(std::string_view stack) {
  const std::vector<std::string_view> names = split(stack, "/()");
  std::string_view name = names.empty() ? "" : names.back();
  if (name.starts_with('_')) name.remove_prefix(1);
  return name;
}

class FrameFinder {
 public:
  FrameFinder(const Module& module, SourceOrigin& origin) : module_(module), origin_(origin) {}

  /// `function` is the name that is around this location.
  bool find(AttributeId id, std::string_view function) {
    if (++visits_ > most_locations_visited) return false;
    if (auto fields = try_open(module_, id, BuiltinCode::name_location)) {
      const std::string_view name = string_value(module_, next_attribute(module_, *fields));
      const bool names_the_op = visits_ == 1;
      if (names_the_op) origin_.op = last_name_in(name);
      return find(next_attribute(module_, *fields), names_the_op ? "" : name);
    }
    if (auto fields = try_open(module_, id, BuiltinCode::call_location)) {
      const AttributeId callee = next_attribute(module_, *fields);
      return find(callee, "") || find(next_attribute(module_, *fields), "");
    }
    if (auto fields = try_open(module_, id, BuiltinCode::fused_location)) {
      return std::ranges::any_of(fields->indices(module_.attributes.size()),
                                 [&](AttributeId part) { return find(part, ""); });
    }
    std::optional<Decoder> range = try_open(module_, id, BuiltinCode::file_range_location);
    std::optional<Decoder> fields =
        range ? range : try_open(module_, id, BuiltinCode::file_location);
    if (!fields) return false;
    origin_.file = string_value(module_, next_attribute(module_, *fields));
    // A range has a count of numbers, of which the first is its line.
    if (!range || fields->varint() != 0) origin_.line = static_cast<std::int64_t>(fields->varint());
    origin_.function = function;
    return true;
  }

 private:
  const Module& module_;
  SourceOrigin& origin_;
  int visits_ = 0;
};

}  // namespace

SourceOrigin origin_of(const Module& module, const Op& op) {
  SourceOrigin origin;
  FrameFinder(module, origin).find(op.location, "");
  if (origin.op.empty()) origin.op = op.dialect == "vhlo" ? base_name(op) : op.name;
  return origin;
}

AttributeId frames_of(const Module& module, const Op& op) {
  std::optional<Decoder> fields = try_open(module, op.location, BuiltinCode::name_location);
  if (!fields) return op.location;
  next_attribute(module, *fields);
  return next_attribute(module, *fields);
}

}  // namespace pjrun::bytecode
