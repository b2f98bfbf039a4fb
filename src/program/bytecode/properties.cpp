#include "program/bytecode/properties.h"

#include <algorithm>
#include <unordered_map>

#include "base/code_table.h"
#include "base/text.h"

namespace pjrun::bytecode {
namespace {

#define CONVOLUTION_NAMES                                                                    \
  "batch_group_count feature_group_count input_batch_dimension input_feature_dimension "     \
  "input_spatial_dimensions kernel_input_feature_dimension kernel_output_feature_dimension " \
  "kernel_spatial_dimensions lhs_dilation output_batch_dimension output_feature_dimension "  \
  "output_spatial_dimensions precision_config rhs_dilation window_reversal window_strides"
#define CUSTOM_CALL_NAMES                                                            \
  "api_version backend_config call_target_name called_computations has_side_effect " \
  "operand_layouts output_operand_aliases result_layouts"
#define DOT_NAMES                                                                               \
  "accumulation_type allow_imprecise_accumulation lhs_batching_dimensions lhs_component_count " \
  "lhs_contracting_dimensions lhs_precision_type num_primitive_operations precision_config "    \
  "rhs_batching_dimensions rhs_component_count rhs_contracting_dimensions rhs_precision_type"
#define GATHER_NAMES                                                                            \
  "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims operand_batching_dims " \
  "start_index_map start_indices_batching_dims"

// The ops whose attributes pjrun reads or writes by name.
constexpr auto named_ops = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"broadcast_in_dim_v1", "broadcast_dimensions"},
    {"call_v1", "callee"},
    {"compare_v1", "compare_type comparison_direction"},
    {"composite_v1", "composite_attributes decomposition name version"},
    {"composite_v2", "composite_attributes decomposition name version"},
    {"concatenate_v1", "dimension"},
    {"constant_v1", "value"},
    {"convolution_v1", CONVOLUTION_NAMES " padding"},
    {"custom_call_v1", CUSTOM_CALL_NAMES},
    {"custom_call_v2", CUSTOM_CALL_NAMES " result_tilings"},
    {"dot_general_v2", DOT_NAMES},
    {"dot_general_v3", DOT_NAMES " block_scaling_config sparsity_config"},
    {"dynamic_broadcast_in_dim_v1",
     "broadcast_dimensions known_expanding_dimensions known_nonexpanding_dimensions"},
    {"dynamic_conv_v2", CONVOLUTION_NAMES},
    {"dynamic_gather_v2", GATHER_NAMES},
    {"dynamic_iota_v1", "iota_dimension"},
    {"dynamic_slice_v1", "slice_sizes"},
    {"fft_v1", "fft_length fft_type"},
    {"func_v1", "arg_attrs function_type res_attrs sym_name sym_visibility"},
    {"gather_v2", GATHER_NAMES " slice_sizes"},
    {"get_dimension_size_v1", "dimension"},
    {"iota_v1", "iota_dimension"},
    {"pad_v1", "edge_padding_high edge_padding_low interior_padding"},
    {"reduce_v1", "dimensions"},
    {"reduce_window_v1",
     "base_dilations padding window_dilations window_dimensions window_strides"},
    {"reshape_v1", ""},
    {"rng_bit_generator_v1", "rng_algorithm"},
    {"scatter_v2",
     "index_vector_dim indices_are_sorted input_batching_dims inserted_window_dims "
     "scatter_dims_to_operand_dims scatter_indices_batching_dims unique_indices "
     "update_window_dims"},
    {"slice_v1", "limit_indices start_indices strides"},
    {"sort_v1", "dimension is_stable"},
    {"transpose_v1", "permutation"},
    {"triangular_solve_v1", "left_side lower transpose_a unit_diagonal"},
});

/// In the order that bytecode has them.
const std::vector<std::string_view>& names_for(std::string_view op) {
  static const auto table = [] {
    std::unordered_map<std::string_view, std::vector<std::string_view>> sorted;
    for (const auto& [name, list] : named_ops) std::ranges::sort(sorted[name] = split(list, " "));
    return sorted;
  }();
  const auto entry = table.find(op);
  if (entry == table.end())
    fail(ErrorCode::unimplemented, "pjrun does not know the attributes of {}", printable(op));
  return entry->second;
}

std::size_t place_of(const Op& op, std::string_view name) {
  const std::vector<std::string_view>& names = names_for(op.name);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) fail(ErrorCode::internal, "{} has no attribute {}", op.name, name);
  return found - names.begin();
}

}  // namespace

std::string_view base_name(const Op& op) {
  return op.dialect == "vhlo" ? op.name.substr(0, op.name.rfind("_v")) : "";
}

AttributeId property(const Module& module, const Op& op, std::string_view name) {
  return property(module, op, place_of(op, name));
}

void set_property(Module& module, Op& op, std::string_view name, AttributeId value) {
  become(module, op, op.name, {{name, value}});
}

void become(Module& module, Op& op, std::string_view name, const Dictionary& changes) {
  std::vector<AttributeId> properties;
  for (const std::string_view key : names_for(name)) {
    const std::optional<AttributeId> changed = second_for(changes, key);
    properties.push_back(changed ? *changed : property(module, op, key));
  }
  op.name = name;
  set_properties(module, op, properties);
}

std::optional<AttributeId> extra_attribute(const Module& module, const Op& op,
                                           std::string_view name) {
  return op.attributes ? second_for(dictionary_value(module, *op.attributes), name) : std::nullopt;
}

void remove_extra_attribute(Module& module, Op& op, std::string_view name) {
  if (!op.attributes) return;
  Dictionary entries = dictionary_value(module, *op.attributes);
  std::erase_if(entries, [name](const auto& entry) { return entry.first == name; });
  op.attributes = make_op_attributes(module, entries);
}

void set_frontend_attributes(
    Module& module, Op& op, std::span<const std::pair<std::string_view, std::string_view>> values) {
  Dictionary frontend;
  for (const auto& [key, value] : values) frontend.emplace_back(key, make_string(module, value));
  op.attributes =
      make_op_attributes(module, {{"mhlo.frontend_attributes", make_dictionary(module, frontend)}});
}

std::string_view call_target(const Module& module, const Op& op) {
  return base_name(op) == "custom_call" ? Properties(module, op).text("call_target_name") : "";
}

std::optional<AttributeId> call_configuration(const Module& module, const Op& op) {
  const AttributeId own = property(module, op, "backend_config");
  return try_open(module, own, AttributeCode::dictionary)
             ? own
             : extra_attribute(module, op, "mhlo.backend_config");
}

}  // namespace pjrun::bytecode
