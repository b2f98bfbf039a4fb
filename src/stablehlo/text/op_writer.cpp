#include "stablehlo/text/op_writer.h"

#include <algorithm>

#include "stablehlo/bytecode/op_table.h"
#include "stablehlo/rewrite/chlo.h"
#include "stablehlo/rewrite/replica_groups.h"
#include "support/text.h"

namespace pjrun::text {
namespace {

using bytecode::Op;
using bytecode::OpDefinition;

/// VHLO gives an op the fields of these structs as attributes of its own.
std::vector<Attribute> with_structs_opened(std::vector<Attribute> attributes, bool is_transfer) {
  std::vector<Attribute> opened;
  for (Attribute& attribute : attributes) {
    if (!is_listed("algorithm channel_handle dimension_numbers dot_dimension_numbers "
                   "scatter_dimension_numbers",
                   attribute.name) ||
        attribute.kind != Attribute::Kind::dictionary) {
      opened.push_back(std::move(attribute));
      continue;
    }
    for (Attribute& field : attribute.items) {
      if (field.name == "handle") field.name = "channel_id";
      if (field.name == "type") field.name = "channel_type";
      if (field.name != "channel_type" || is_transfer) opened.push_back(std::move(field));
    }
  }
  return opened;
}

/// The baseline's version, unless the op uses something that only a newer one has.
const OpDefinition& version_for(std::string_view name, const Statement& op) {
  const std::span<const OpDefinition> versions = bytecode::versions_of(name);
  if (versions.empty()) fail(ErrorCode::unimplemented, "pjrun does not know this op");
  const OpDefinition& first = versions[0];
  if (versions.size() < 2 || versions[1].age != bytecode::OpAge::newer) return first;
  const auto is_new = [&](const Attribute& attribute) {
    return std::ranges::contains(versions[1].attributes, attribute.name) &&
           !std::ranges::contains(first.attributes, attribute.name);
  };
  const bool needs_newer = std::ranges::any_of(op.attributes, is_new) || !op.regions.empty() ||
                           op.operands.size() > first.operand_count.value_or(SIZE_MAX);
  return needs_newer ? versions[1] : first;
}

/// The number of axes of its window, if it has one.
std::size_t window_rank_of(const Module& module, std::string_view name, const Statement& op) {
  if (op.operands.empty()) return 0;
  const std::size_t rank = shape_of(module, op.operands[0]).value_or(Shape()).size();
  return name.contains("conv") ? std::max<std::size_t>(rank, 2) - 2 : rank;
}

}  // namespace

OpWriter::OpWriter(Module& module, TypeReader& types, std::string_view text)
    : module_(module),
      types_(types),
      encoder_(module, types, text),
      file_name_(make_builtin_string(module, bytecode::text_file_name)) {}

AttributeId OpWriter::name_location(std::string_view name) {
  return make_name_location(module_, name);
}

std::vector<ValueId> OpWriter::write_vhlo(std::string_view name, Statement statement,
                                          AttributeId location, Ops& ops) {
  statement.attributes =
      with_structs_opened(std::move(statement.attributes), is_listed("recv send", name));
  std::vector<Attribute>& attributes = statement.attributes;
  const OpDefinition& definition = version_for(name, statement);
  const Attribute* api_version = find_named(attributes, "api_version");
  const bool has_typed_configuration = api_version != nullptr && api_version->text == "4";

  std::vector<AttributeId> properties;
  for (const std::string_view key : definition.attributes) {
    std::optional<AttributeId> value;
    if (const Attribute* given = find_named(attributes, key)) {
      value = while_doing(key, [&] { return encoder_.encode_property(*given); });
    } else if (key == "backend_config" && has_typed_configuration) {
      value = make_dictionary(module_, {});
    } else {
      value = make_default(module_, definition, key, window_rank_of(module_, name, statement));
    }
    if (!value) reject("it lacks the attribute {}", key);
    if (std::erase_if(attributes, [&](const Attribute& each) { return each.name == key; }) > 1)
      reject("it has '{}' twice", key);
    properties.push_back(*value);
  }
  Op& op = bytecode::Builder(module_, ops, location)
               .add(definition.name, std::move(statement.operands), statement.results, properties);
  if (!attributes.empty()) op.attributes = encoder_.encode_extras(attributes);
  op.regions = std::move(statement.regions);
  op.isolated = name == "func";
  return op.results;
}

ValueId OpWriter::cast(ValueId value, TypeId type, AttributeId location, Ops& ops) {
  ops.push_back({.dialect = "builtin",
                 .name = "unrealized_conversion_cast",
                 .location = location,
                 .results = {module_.add_value(type)},
                 .operands = {value}});
  return ops.back().results[0];
}

void OpWriter::give_builtin_types(bytecode::Region& region, AttributeId location) {
  Ops ops;
  for (ValueId& argument : region.arguments) {
    const TypeId type = module_.values[argument].type;
    const ValueId inside = std::exchange(argument, module_.add_value(types_.builtin_form(type)));
    cast(argument, type, location, ops);
    ops.back().results = {inside};
  }
  ops.append_range(region.ops | std::views::as_rvalue);
  if (!ops.empty() && ops.back().is("return_v1")) {
    Statement last = {.name = "stablehlo.return", .operands = std::move(ops.back().operands)};
    ops.pop_back();
    write_foreign(std::move(last), location, ops);
  }
  region.ops = std::move(ops);
}

std::vector<ValueId> OpWriter::write_foreign(Statement statement, AttributeId location, Ops& ops) {
  const std::size_t dot = statement.name.find('.');
  Op op = {.dialect = statement.name.substr(0, dot),
           .name = statement.name.substr(dot + 1),
           .location = location,
           .regions = std::move(statement.regions)};
  if (!statement.attributes.empty()) op.attributes = encoder_.encode_foreign(statement.attributes);
  for (const ValueId operand : statement.operands) {
    op.operands.push_back(
        cast(operand, types_.builtin_form(module_.values[operand].type), location, ops));
  }
  for (const TypeId type : statement.results)
    op.results.push_back(module_.add_value(types_.builtin_form(type)));
  for (bytecode::Region& region : op.regions) give_builtin_types(region, location);
  std::vector<ValueId> results = ops.emplace_back(std::move(op)).results;
  for (auto&& [result, type] : std::views::zip(results, statement.results))
    result = cast(result, type, location, ops);
  return results;
}

/// As an export has it, where the rewrites look for it by name.
std::vector<ValueId> OpWriter::write_composite(Statement statement, AttributeId location,
                                               Ops& ops) {
  using enum Attribute::Kind;
  const std::string function = std::format("pjrun.{}.{}", statement.name, decompositions_.size());
  Statement composite = {
      .operands = statement.operands,
      .attributes = {{.kind = string, .text = statement.name, .name = "name"},
                     {.kind = symbol, .text = function, .name = "decomposition"},
                     {.kind = number, .text = "1", .name = "version", .type = types_.named("i32")},
                     {.kind = dictionary,
                      .name = "composite_attributes",
                      .items = statement.attributes}},
      .results = statement.results};
  bytecode::Region body;
  for (ValueId& operand : statement.operands)
    operand = body.arguments.emplace_back(module_.add_value(module_.values[operand].type));
  const std::vector<ValueId> results = write_foreign(std::move(statement), location, body.ops);
  bytecode::Builder(module_, body.ops, location).add("return_v1", results, {});
  decompositions_.emplace_back(function, std::move(body));
  return write_vhlo("composite", std::move(composite), location, ops);
}

std::vector<ValueId> OpWriter::write(Statement statement, Ops& ops) {
  const AttributeId location = make_text_location(module_, file_name_, statement.position);
  const std::size_t dot = statement.name.find('.');
  if (dot == std::string_view::npos) reject("an op's name must start with its dialect's");
  const std::string_view dialect = statement.name.substr(0, dot);
  const std::string_view name = statement.name.substr(dot + 1);
  if (dialect == "stablehlo" || dialect == "func" ||
      is_listed("arith.constant chlo.constant", statement.name))
    return write_vhlo(name, std::move(statement), location, ops);
  if (dialect == "vhlo") reject("VHLO is read only as bytecode");
  if (statement.name == "sdy.mesh") {
    const Attribute* symbol = find_named(statement.attributes, "sym_name");
    const Attribute* layout = find_named(statement.attributes, "mesh");
    if (symbol != nullptr && layout != nullptr) encoder_.define_mesh(symbol->text, layout->source);
  }
  if (dialect == "chlo" && statement.results.size() == 1) {
    bytecode::Graph graph(module_, ops, location);
    const auto result = expand_chlo(name, graph.tensors(statement.operands), statement.results[0]);
    if (result) return {result->id()};
  }
  if (is_listed("chlo.acos chlo.top_k", statement.name))
    return write_composite(std::move(statement), location, ops);
  return write_foreign(std::move(statement), location, ops);
}

void OpWriter::finish(Statement module) {
  module_.version = bytecode::newest_known_version;
  module_.top = {
      .dialect = "builtin",
      .name = "module",
      .location = make_text_location(module_, file_name_, module.position),
      .attributes = at(module.position, [&] { return encoder_.encode_foreign(module.attributes); }),
      .regions = std::move(module.regions),
      .isolated = true};
  for (auto& [name, body] : decompositions_) add_function(module_, name, std::move(body));
  // Every plugin takes groups that are listed.
  bytecode::expand_mesh_replica_groups(module_);
}

}  // namespace pjrun::text
