#include "compiler/import/import.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "array/element_traits.h"
#include "compiler/import/source_op.h"
#include "compiler/passes/passes.h"
#include "stablehlo/bytecode/functions.h"
#include "stablehlo/bytecode/origins.h"
#include "support/text.h"

namespace pjrun::import {
namespace {

using bytecode::Module;
using bytecode::Op;
using bytecode::Region;

constexpr int deepest_nesting = 400;
constexpr std::size_t most_ops = 20'000'000;

// On one device, each of these gives its operands.
constexpr std::string_view passing_ops =
    "optimization_barrier tuple after_all create_token all_gather all_reduce all_to_all "
    "reduce_scatter collective_broadcast";

/// An error that already says which op it is about.
struct LocatedError : Error {
  using Error::Error;
};

Handler find_handler(std::string_view name) {
  static const auto table = [] {
    std::unordered_map<std::string_view, Handler> all = {{"custom_call", import_custom_call}};
    for (const auto family : {elementwise_handlers, movement_handlers, indexing_handlers,
                              reduction_handlers, contraction_handlers})
      all.insert_range(family());
    return all;
  }();
  const auto entry = table.find(name);
  if (entry == table.end()) fail(ErrorCode::unimplemented, "pjrun's compiler lacks this op");
  return entry->second;
}

/// What all the functions and combiners of one module share.
struct Shared {
  const Module& module;
  std::unordered_map<std::string_view, const Region*> functions;
  std::unordered_map<bytecode::TypeId, std::vector<ir::Type>> types;
  std::unordered_map<bytecode::AttributeId, ir::Origin> origins;
  std::size_t op_count = 0;
  int depth = 0;
};

class Importer {
 public:
  /// A combiner has the importer of the code around it as `outer`.
  Importer(Shared& shared, ir::Function& function, const Importer* outer)
      : shared_(shared),
        module_(shared.module),
        function_(function),
        builder_(function),
        outer_(outer) {}

  void import_main(const Region& body) {
    Values arguments;
    for (const bytecode::ValueId parameter : body.arguments) {
      const std::vector<ir::Type>& parts = types_of(parameter);
      if (parts.empty()) continue;
      ir::Type stored = parts[0];
      if (parts.size() == 2) stored.shape.push_back(2);
      arguments.append_range(
          split_parts(builder_, builder_.add_argument(stored), parts.size() == 2));
    }
    const Values results = import(body, arguments);
    auto next = results.begin();
    for (const bytecode::TypeId type :
         type_of(module_, module_.body()[index_of_main(module_)]).results) {
      const std::vector<ir::Type>& expected = part_types(type);
      if (results.end() - next < std::ssize(expected)) reject("main gives too few results");
      const Parts parts(next, next + std::ssize(expected));
      next += std::ssize(expected);
      if (ir::types_of(parts) != expected)
        reject("main's results do not have the types that it declares");
      if (!parts.empty()) function_.body.results.push_back(interleave(builder_, parts));
    }
  }

  void import_combiner(const Region& body) {
    for (const ir::Type& type : types_of(body.arguments)) builder_.add_argument(type);
    function_.body.results = import(body, function_.body.arguments);
    passes::simplify(function_, {});
    for (const ir::Op* op : function_.body.ops) {
      const bool is_plain = op->opcode == ir::Opcode::constant ||
                            op->opcode == ir::Opcode::elementwise || op->opcode == ir::Opcode::view;
      if (!is_plain || op->result()->count() != 1)
        fail(ErrorCode::unimplemented, "its region has a loop, a custom call or an array");
    }
  }

 private:
  const std::vector<ir::Type>& part_types(bytecode::TypeId id) {
    if (const auto known = shared_.types.find(id); known != shared_.types.end())
      return known->second;
    std::vector<ir::Type> parts;
    if (const std::optional<bytecode::TensorType> tensor = tensor_type(module_, id)) {
      if (!bytecode::is_fixed(tensor->shape))
        fail(ErrorCode::unimplemented, "it has a shape that depends on data");
      // This refuses one that is too large.
      const ArrayType checked(tensor->element, tensor->shape);
      parts.assign(traits(checked.element()).kind == ElementKind::complex ? 2 : 1,
                   {part_type(checked.element()), checked.shape()});
    } else if (!try_open(module_, id, bytecode::TypeCode::token)) {
      const Nesting nesting(shared_);
      for (const bytecode::TypeId member : members_of(id)) parts.append_range(part_types(member));
    }
    return shared_.types[id] = std::move(parts);
  }

  std::vector<bytecode::TypeId> members_of(bytecode::TypeId tuple) const {
    std::optional<bytecode::Decoder> fields = try_open(module_, tuple, bytecode::TypeCode::tuple);
    if (!fields)
      fail(ErrorCode::unimplemented, "it has a value that is not a tensor of JAX's element types");
    return fields->indices(module_.types.size());
  }

  const std::vector<ir::Type>& types_of(bytecode::ValueId value) {
    return part_types(module_.values[value].type);
  }

  std::vector<ir::Type> types_of(const std::vector<bytecode::ValueId>& values) {
    std::vector<ir::Type> types;
    for (const bytecode::ValueId value : values) types.append_range(types_of(value));
    return types;
  }

  Parts parts_of(bytecode::ValueId value) {
    if (const auto known = parts_.find(value); known != parts_.end()) return known->second;
    for (const Importer* outer = outer_; outer != nullptr; outer = outer->outer_) {
      const auto known = outer->parts_.find(value);
      if (known == outer->parts_.end()) continue;
      Parts parts;
      for (const Value part : known->second) {
        if (!splat_of(part))
          fail(ErrorCode::unimplemented, "its region uses a computed value from outside");
        parts.push_back(builder_.splat(part->shape(), *splat_of(part)));
      }
      return parts;
    }
    reject("it uses a value that is not defined before it");
  }

  Values parts_of(const std::vector<bytecode::ValueId>& values) {
    Values all;
    for (const bytecode::ValueId value : values) all.append_range(parts_of(value));
    return all;
  }

  void bind(const std::vector<bytecode::ValueId>& values, const Values& parts) {
    const std::vector<ir::Type> declared = types_of(values);
    if (!std::ranges::equal(parts, declared, {}, &ir::ValueNode::type))
      reject("its values do not have the types that it declares");
    auto next = parts.begin();
    for (const bytecode::ValueId value : values) {
      const auto end = next + std::ssize(types_of(value));
      parts_[value].assign(std::exchange(next, end), end);
    }
  }

  struct Nesting {
    explicit Nesting(Shared& shared) : depth(shared.depth) {
      if (++depth > deepest_nesting)
        reject("its calls and regions nest over {} deep", deepest_nesting);
    }
    Nesting(const Nesting&) = delete;
    ~Nesting() { --depth; }
    int& depth;
  };

  Values import(const Region& region, const Values& arguments) {
    bind(region.arguments, arguments);
    return parts_of(import(region));
  }

  /// Gives the values that it returns.
  const std::vector<bytecode::ValueId>& import(const Region& region) {
    const Nesting nesting(shared_);
    if (region.ops.empty()) reject("a region returns nothing");
    const ir::Origin outer = builder_.origin;
    for (const Op& op : std::span(region.ops).first(region.ops.size() - 1)) {
      if (++shared_.op_count > most_ops)
        reject("it has over {} ops once its calls are inlined", most_ops);
      try {
        builder_.origin = origin_within(op, outer);
        op.dialect == "sdy" || op.dialect == "builtin" ? pass_through(op)
                                                       : bind(op.results, import(op));
      } catch (const LocatedError&) {
        throw;
      } catch (const std::logic_error&) {
        throw located(op,
                      Error(ErrorCode::invalid_argument, "its attributes do not fit its operands"));
      } catch (const Error& error) {
        throw located(op, error);
      }
    }
    builder_.origin = outer;
    return region.ops.back().operands;
  }

  /// An op with no line of its own belongs to the one that calls it.
  ir::Origin origin_within(const Op& op, const ir::Origin& outer) {
    ir::Origin& known = shared_.origins[op.location];
    if (!known) known = std::make_shared<const SourceOrigin>(origin_of(module_, op));
    if (!known->file.empty()) return known;
    // Ops of any kind share the location that says nothing.
    return outer && !outer->file.empty()
               ? outer
               : std::make_shared<const SourceOrigin>(origin_of(module_, op));
  }

  /// On one device Shardy's ops, and the casts around them, change nothing.
  void pass_through(const Op& op) {
    const auto forward = [&](const std::vector<bytecode::ValueId>& to,
                             const std::vector<bytecode::ValueId>& from) {
      for (const auto [value, source] : std::views::zip(to, from)) parts_[value] = parts_of(source);
    };
    if (op.regions.empty()) return forward(op.results, op.operands);
    forward(op.regions[0].arguments, op.operands);
    forward(op.results, import(op.regions[0]));
  }

  LocatedError located(const Op& op, const Error& error) const {
    const std::optional<TextPosition> position = text_position(module_, op.location);
    return {error.code(),
            std::format("{}{}: {}", position ? to_string(*position) + ": " : "",
                        printable(op.dialect == "vhlo" ? base_name(op) : op.name), error.what())};
  }

  Values call(std::string_view name, const Op& op) {
    const auto function = shared_.functions.find(name);
    if (function == shared_.functions.end())
      reject("it calls '{}', which it does not define", printable(name));
    return import(*function->second, parts_of(op.operands));
  }

  Values import_while(const Op& op) {
    return builder_.loop(parts_of(op.operands), [&](const Values& carried) {
      builder_.continue_if(import(op.regions.at(0), carried).at(0));
      return import(op.regions.at(1), carried);
    });
  }

  Values import_branch(const Op& op) {
    Value index = parts_of(op.operands).at(0);
    // An `if` has the branch for true first.
    if (op.is("if_v1"))
      index = builder_.convert(
          builder_.apply(ScalarOp::bit_xor, {index, builder_.splat_like(index, 1)}),
          ElementType::int32);
    const auto import_region = [&](std::size_t i) { return import(op.regions.at(i), {}); };
    if (outer_ == nullptr) return builder_.branch(index, op.regions.size(), import_region);
    // A combiner runs on vectors, so it computes every branch.
    Values chosen = import_region(op.regions.size() - 1);
    for (std::size_t i = 0; i + 1 < op.regions.size(); ++i) {
      const Value is_taken = builder_.apply(
          ScalarOp::equal, {index, builder_.splat_like(index, static_cast<double>(i))});
      const Values values = import_region(i);
      for (auto&& [result, value] : std::views::zip(chosen, values))
        result = builder_.select(is_taken, value, result);
    }
    return chosen;
  }

  Values import_tuple_element(const Op& op) {
    const std::vector<bytecode::TypeId> members =
        members_of(module_.values[op.operands.at(0)].type);
    const auto index = static_cast<std::size_t>(bytecode::Properties(module_, op).integer("index"));
    const std::size_t count = part_types(members.at(index)).size();
    std::size_t first = 0;
    for (const bytecode::TypeId member : members | std::views::take(index))
      first += part_types(member).size();
    return parts_of(op.operands[0]) | std::views::drop(first) | std::views::take(count) |
           std::ranges::to<Values>();
  }

  Values import(const Op& op) {
    const std::string_view name = op.dialect == "vhlo" ? base_name(op) : op.name;
    const bytecode::Properties properties(module_, op);
    if (is_listed(passing_ops, name)) return parts_of(op.operands);
    if (op.dialect != "vhlo")
      fail(ErrorCode::unimplemented, "pjrun's compiler lacks this op of {}", printable(op.dialect));
    if (name == "call") return call(properties.text("callee"), op);
    if (name == "composite") return call(properties.text("decomposition"), op);
    if (name == "while") return import_while(op);
    if (name == "case" || name == "if") return import_branch(op);
    if (name == "get_tuple_element") return import_tuple_element(op);

    const Handler handler = find_handler(name);
    SourceOp source = {
        builder_, module_, op, properties, {}, types_of(op.results), [&](std::size_t index) {
          const auto combiner = std::make_shared<ir::Function>();
          Importer(shared_, *combiner, this).import_combiner(op.regions.at(index));
          return combiner;
        }};
    for (const bytecode::ValueId operand : op.operands)
      source.operands.push_back(parts_of(operand));
    return handler(source);
  }

  Shared& shared_;
  const Module& module_;
  ir::Function& function_;
  ir::Builder builder_;
  const Importer* outer_;
  std::unordered_map<bytecode::ValueId, Parts> parts_;
};

}  // namespace

ir::Function import_main(const Module& module) {
  Shared shared = {module};
  for (const Op& op : module.body()) {
    if (op.is("func_v1") && op.regions.size() == 1)
      shared.functions.emplace(bytecode::Properties(module, op).text("sym_name"),
                               op.regions.data());
  }
  ir::Function function;
  Importer(shared, function, nullptr)
      .import_main(module.body()[index_of_main(module)].regions.at(0));
  return function;
}

}  // namespace pjrun::import
