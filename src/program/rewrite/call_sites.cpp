#include "program/rewrite/call_sites.h"

#include <algorithm>

#include "array/element_traits.h"
#include "base/text.h"
#include "program/rewrite/graph.h"

namespace pjrun {

bool is_xla_target(std::string_view target) {
  constexpr std::string_view names =
      "AllocateBuffer ApproxTopK Eigh LayoutConstraint LuDecomposition PadToStatic "
      "ProductOfElementaryHouseholderReflectors Qr SPMDFullToShardShape SPMDShardToFullShape "
      "Sharding SliceToDynamic TopK annotate_device_placement";
  return is_listed(names, target) || target.starts_with("mhlo.") ||
         target.starts_with("stablehlo.") || target.starts_with("xla.sdy.");
}

namespace bytecode {
namespace {

constexpr int max_attribute_depth = 32;

std::vector<CallAttribute> attributes_in(const Module& module, AttributeId dictionary, int depth);

CallAttribute to_call_attribute(const Module& module, std::string name, AttributeId id, int depth) {
  using enum CallAttribute::Kind;
  if (try_open(module, id, AttributeCode::string))
    return {
        .name = std::move(name), .kind = string, .bytes = std::string(string_value(module, id))};
  if (try_open(module, id, AttributeCode::dictionary))
    return {.name = std::move(name),
            .kind = dictionary,
            .members = attributes_in(module, id, depth + 1)};
  const bool is_array = try_open(module, id, AttributeCode::tensor).has_value();
  const Array values = is_array ? tensor_value(module, id) : scalar_value(module, id);
  return {std::move(name), is_array ? array : scalar, values.type().element(),
          std::string(as_text(values.bytes()))};
}

std::vector<CallAttribute> attributes_in(const Module& module, AttributeId dictionary, int depth) {
  if (depth > max_attribute_depth)
    reject("a custom call's attributes nest over {} deep", max_attribute_depth);
  std::vector<CallAttribute> attributes;
  for (const auto& [name, id] : dictionary_value(module, dictionary))
    attributes.push_back(to_call_attribute(module, std::string(name), id, depth));
  std::ranges::sort(attributes, {}, &CallAttribute::name);
  return attributes;
}

std::vector<ArrayType> array_types(const Tensors& tensors) {
  std::vector<ArrayType> types;
  for (const Tensor& tensor : tensors) {
    if (traits(tensor.element()).is_packed())
      fail(ErrorCode::unimplemented, "a custom call takes {}", to_string(tensor.element()));
    types.emplace_back(tensor.element(), tensor.shape());
  }
  return types;
}

AttributeId with_operand_shifted(Module& module, AttributeId alias) {
  Decoder fields = open(module, alias, AttributeCode::operand_alias);
  Encoder out;
  out.varint(static_cast<std::uint64_t>(AttributeCode::operand_alias))
      .signed_varints(fields.signed_varints());
  out.signed_varint(fields.signed_varint() + 1);
  return module.add_attribute("vhlo", out.raw(fields.rest()).bytes());
}

void call_by_symbol(Module& module, Op& op, std::string_view symbol) {
  become(module, op, op.name,
         {{"api_version", make_enum(module, AttributeCode::api_version, original_call_version)},
          {"backend_config", make_string(module, "")},
          {"call_target_name", make_string(module, symbol)}});
  op.attributes.reset();
}

void redirect(Graph& graph, Op& op, std::size_t site) {
  Module& module = graph.module();
  op.operands.insert(op.operands.begin(), graph.index(static_cast<std::int64_t>(site)).id());
  std::vector<AttributeId> layouts = array_value(module, property(module, op, "operand_layouts"));
  if (!layouts.empty() || !array_value(module, property(module, op, "result_layouts")).empty()) {
    layouts.insert(layouts.begin(), make_layout(module, {}));
  }
  std::vector<AttributeId> aliases =
      array_value(module, property(module, op, "output_operand_aliases"));
  for (AttributeId& alias : aliases) alias = with_operand_shifted(module, alias);
  become(module, op, op.name,
         {{"operand_layouts", make_array(module, layouts)},
          {"output_operand_aliases", make_array(module, aliases)}});
  call_by_symbol(module, op, call_site_symbol);
}

}  // namespace

std::vector<CallSite> extract_call_sites(Module& module) {
  std::vector<CallSite> sites;
  rewrite_ops(module, [&](Graph& graph, Op& op) -> std::optional<Tensors> {
    const std::string_view target = call_target(module, op);
    if (target.empty() || is_xla_target(target)) return std::nullopt;
    if (target == matrix_product_target) {
      call_by_symbol(module, op, matrix_product_symbol);
      return std::nullopt;
    }
    CallSite site = {std::string(target), array_types(graph.tensors(op.operands)),
                     array_types(graph.tensors(op.results))};
    if (const auto configuration = call_configuration(module, op))
      site.attributes = attributes_in(module, *configuration, 0);
    redirect(graph, op, sites.size());
    sites.push_back(std::move(site));
    return std::nullopt;
  });
  return sites;
}

}  // namespace bytecode
}  // namespace pjrun
