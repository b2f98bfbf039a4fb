#include "stablehlo/shapes/refine.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "stablehlo/shapes/dynamic_ops.h"
#include "stablehlo/shapes/infer.h"
#include "support/text.h"

// One forward pass that copies `main`, and each function that it calls once for each distinct list
// of argument types and known scalars.

namespace pjrun::bytecode {
namespace {

constexpr int max_depth = 400;
constexpr std::size_t max_ops = 20'000'000;

struct Argument {
  TypeId type;
  KnownValue value;

  auto operator<=>(const Argument&) const = default;
};

class Refiner {
 public:
  Refiner(Module& module, bool inlines_calls) : module_(module), inlines_calls_(inlines_calls) {
    std::vector<Op> others;
    for (Op& op : module.body()) {
      if (op.is("func_v1")) {
        const std::string_view name = Properties(module, op).text("sym_name");
        originals_.emplace(name, std::move(op));
      } else {
        others.push_back(std::move(op));
      }
    }
    module.body() = std::move(others);
  }

  void run(std::span<const Shape> shapes, std::optional<std::int32_t> platform_index) {
    std::vector<Argument> arguments;
    std::size_t next_shape = 0;
    for (const ValueId parameter : original("main").regions[0].arguments) {
      Argument& argument = arguments.emplace_back(Argument{module_.values[parameter].type});
      if (platform_index && arguments.size() == 1) {
        argument.value = {*platform_index};
      } else if (shape_of(module_, parameter) && next_shape < shapes.size()) {
        argument.type = with_shape(module_, argument.type, shapes[next_shape++]);
      }
    }
    Op main = copy_function("main", arguments);
    if (platform_index) make_first_parameter_constant(main, *platform_index);
    add_function(std::move(main), "main");
  }

 private:
  using Scope = std::unordered_map<ValueId, ValueId>;
  struct Copy {
    AttributeId name;
    std::vector<ValueId> results;
  };

  const Op& original(std::string_view name) const {
    const auto entry = originals_.find(name);
    if (entry == originals_.end() || entry->second.regions.size() != 1)
      reject("it calls '{}', which it does not define", printable(name));
    return entry->second;
  }

  KnownValue known(ValueId value) const {
    const auto entry = known_.find(value);
    return entry == known_.end() ? std::nullopt : KnownValue(entry->second);
  }

  std::vector<TypeId> types_of(const std::vector<ValueId>& values) const {
    std::vector<TypeId> types;
    for (const ValueId value : values) types.push_back(module_.values[value].type);
    return types;
  }

  std::vector<Argument> declared_arguments(const Region& region) const {
    std::vector<Argument> arguments;
    for (const TypeId type : types_of(region.arguments)) arguments.push_back({type});
    return arguments;
  }

  static const std::vector<ValueId>& returned(const Region& region) {
    if (region.ops.empty()) reject("the bytecode is damaged: a region returns nothing");
    return region.ops.back().operands;
  }

  Op copy_function(std::string_view name, const std::vector<Argument>& arguments) {
    const Op& source = original(name);
    Op function = without_regions(source);
    Scope scope;
    function.regions.push_back(copy_region(source.regions[0], arguments, scope));
    return function;
  }

  void make_first_parameter_constant(Op& function, std::int32_t value) {
    Region& body = function.regions[0];
    std::vector<Op> constant;
    Builder(module_, constant, function.location)
        .splat(module_.values[body.arguments.at(0)].type, value);
    constant[0].results = {body.arguments[0]};
    body.ops.insert(body.ops.begin(), std::move(constant[0]));
    body.arguments.erase(body.arguments.begin());
    set_property(
        module_, function, "arg_attrs",
        make_array(
            module_,
            without_axes(array_value(module_, property(module_, function, "arg_attrs")), {0})));
  }

  Copy add_function(Op function, std::string_view name) {
    const Region& body = function.regions[0];
    Copy copy = {make_string(module_, name), returned(body)};
    const TypeId type =
        make_function_type(module_, types_of(body.arguments), types_of(copy.results));
    become(module_, function, function.name,
           {{"sym_name", copy.name}, {"function_type", make_type_attribute(module_, type)}});
    module_.body().push_back(std::move(function));
    return copy;
  }

  const Copy& callee(std::string_view name, const std::vector<Argument>& arguments) {
    std::pair key(name, arguments);
    if (const auto entry = copies_.find(key); entry != copies_.end()) return entry->second;
    Op function = copy_function(name, arguments);
    Copy copy = add_function(std::move(function), std::format("{}.{}", name, copies_.size()));
    return copies_.emplace(std::move(key), std::move(copy)).first->second;
  }

  Region copy_region(const Region& source, const std::vector<Argument>& arguments, Scope& scope) {
    if (arguments.size() != source.arguments.size())
      reject("the bytecode is damaged: a region gets the wrong number of arguments");
    Region region = {.has_block = source.has_block};
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const ValueId value = region.arguments.emplace_back(module_.add_value(arguments[i].type));
      scope[source.arguments[i]] = value;
      if (arguments[i].value) known_[value] = *arguments[i].value;
    }
    copy_ops(source.ops, region.ops, scope);
    return region;
  }

  void copy_ops(std::span<const Op> ops, std::vector<Op>& out, Scope& scope) {
    op_count_ += ops.size();
    if (++depth_ > max_depth || op_count_ > max_ops) {
      fail(ErrorCode::resource_exhausted, "its calls nest over {} deep, or expand to over {} ops",
           max_depth, max_ops);
    }
    for (const Op& source : ops) {
      const std::vector<ValueId> results = copy_op(source, out, scope);
      for (std::size_t i = 0; i < source.results.size(); ++i)
        scope[source.results[i]] = results.at(i);
    }
    --depth_;
  }

  std::vector<ValueId> inline_branch(const Op& source, std::int64_t index, std::vector<Op>& out,
                                     Scope& scope) {
    const Region& branch = source.regions.at(
        index >= 0 && index < std::ssize(source.regions) ? index : std::ssize(source.regions) - 1);
    return inline_region(branch, out, scope);
  }

  std::vector<ValueId> inline_call(const Op& call, std::vector<Op>& out) {
    const Region& body = original(Properties(module_, call).text("callee")).regions[0];
    Scope scope;
    for (std::size_t i = 0; i < body.arguments.size(); ++i)
      scope[body.arguments[i]] = call.operands.at(i);
    return inline_region(body, out, scope);
  }

  std::vector<ValueId> inline_region(const Region& region, std::vector<Op>& out, Scope& scope) {
    std::vector<ValueId> results = returned(region);
    copy_ops({region.ops.begin(), region.ops.end() - 1}, out, scope);
    for (ValueId& result : results) result = scope.at(result);
    return results;
  }

  void copy_regions(const Op& source, Op& op, Scope& scope) {
    for (const Region& region : source.regions) {
      std::vector<Argument> arguments = declared_arguments(region);
      for (std::size_t i = 0; op.is("while_v1") && i < arguments.size(); ++i) {
        const Region& body = source.regions.back();
        const bool invariant = returned(body).at(i) == body.arguments.at(i);
        arguments[i] = {module_.values[op.operands.at(i)].type,
                        invariant ? known(op.operands[i]) : std::nullopt};
      }
      op.regions.push_back(copy_region(region, arguments, scope));
    }
  }

  void copy_callees(Op& op) {
    const std::string_view name = base_name(op);
    if (name == "custom_call") {
      std::vector<AttributeId> called =
          array_value(module_, property(module_, op, "called_computations"));
      for (AttributeId& function : called) {
        const std::string_view old_name = string_value(module_, function);
        function = callee(old_name, declared_arguments(original(old_name).regions[0])).name;
      }
      if (!called.empty())
        set_property(module_, op, "called_computations", make_array(module_, called));
    }
    if (name != "call" && name != "composite") return;
    std::vector<Argument> arguments;
    for (const ValueId operand : op.operands) {
      // Dimensions are passed as scalars. Following other values would only multiply the copies.
      arguments.push_back({module_.values[operand].type,
                           shape_of(module_, operand) == Shape() ? known(operand) : std::nullopt});
    }
    const std::string_view key = name == "call" ? "callee" : "decomposition";
    const Copy& copy = callee(Properties(module_, op).text(key), arguments);
    set_property(module_, op, key, copy.name);
    for (std::size_t i = 0; i < op.results.size(); ++i) {
      module_.values[op.results[i]].type = module_.values[copy.results.at(i)].type;
      if (KnownValue value = known(copy.results[i])) known_[op.results[i]] = std::move(*value);
    }
  }

  void record_value(const Op& op) {
    std::vector<KnownValue> operands;
    for (const ValueId operand : op.operands) operands.push_back(known(operand));
    if (KnownValue value = fold(module_, op, operands)) known_[op.results[0]] = std::move(*value);
    if (!op.is("add_v1") || operands.size() != 2 || op.results.size() != 1) return;
    if (operands[0]) differences_[{op.operands[1], op.results[0]}] = operands[0];
    if (operands[1]) differences_[{op.operands[0], op.results[0]}] = operands[1];
  }

  std::vector<ValueId> copy_op(const Op& source, std::vector<Op>& out, Scope& scope) {
    Op op = without_regions(source);
    for (ValueId& operand : op.operands) operand = scope.at(operand);
    for (ValueId& result : op.results) result = module_.add_value(module_.values[result].type);
    if (op.is("case_v1") && known(op.operands.at(0)))
      return inline_branch(source, known(op.operands[0])->at(0), out, scope);

    if (inlines_calls_ && op.is("call_v1") && !op.attributes) return inline_call(op, out);

    Graph graph(module_, out, op.location);
    if (op.is("get_dimension_size_v1")) {
      const ValueId size = graph
                               .index(Tensor(graph, op.operands.at(0))
                                          .size(Properties(module_, op).integer("dimension")))
                               .id();
      record_value(out.back());
      return {size};
    }
    copy_regions(source, op, scope);
    if (const std::optional<Tensors> replacements = make_static(graph, op, facts_)) {
      op.results.clear();
      for (const Tensor& result : *replacements) op.results.push_back(result.id());
      return op.results;
    }
    copy_callees(op);
    for (std::size_t i = 0; i < op.results.size(); ++i) {
      const std::optional<Shape> shape = shape_of(module_, op.results[i]);
      if (shape && !is_fixed(*shape))
        set_shape(module_, op.results[i], infer_shape(module_, op, i));
    }
    record_value(op);
    return out.emplace_back(std::move(op)).results;
  }

  Module& module_;
  bool inlines_calls_;
  std::map<std::string_view, Op> originals_;
  std::map<std::pair<std::string_view, std::vector<Argument>>, Copy> copies_;
  std::unordered_map<ValueId, std::vector<std::int64_t>> known_;
  std::map<std::pair<ValueId, ValueId>, KnownValue> differences_;
  int depth_ = 0;
  std::size_t op_count_ = 0;
  const ShapeFacts facts_ = {
      .value = [this](ValueId value) { return known(value); },
      .difference = [this](ValueId from, ValueId to) { return differences_[{from, to}]; },
      .body_of =
          [this](std::string_view name) {
            return std::move(
                copy_function(name, declared_arguments(original(name).regions[0])).regions[0]);
          },
  };
};

}  // namespace

void refine(Module& module, std::span<const Shape> shapes,
            std::optional<std::int32_t> platform_index, bool inlines_calls) {
  try {
    Refiner(module, inlines_calls).run(shapes, platform_index);
  } catch (const std::out_of_range&) {
    reject("the bytecode is damaged: an op lacks an operand, a result or an axis that it needs");
  } catch (const std::bad_optional_access&) {
    reject("the bytecode is damaged: an op lacks an attribute that it needs");
  }
}

}  // namespace pjrun::bytecode
