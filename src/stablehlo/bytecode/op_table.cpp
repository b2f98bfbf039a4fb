#include "stablehlo/bytecode/op_table.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "stablehlo/bytecode/vhlo.h"
#include "support/text.h"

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
#define DOT_NAMES                                                                                \
  "lhs_batching_dimensions lhs_contracting_dimensions precision_config rhs_batching_dimensions " \
  "rhs_contracting_dimensions"
#define DOT_ALGORITHM_NAMES                                                                 \
  " accumulation_type allow_imprecise_accumulation lhs_component_count lhs_precision_type " \
  "num_primitive_operations rhs_component_count rhs_precision_type"
#define GATHER_NAMES \
  "collapsed_slice_dims index_vector_dim indices_are_sorted offset_dims start_index_map"
#define GATHER_BATCHING_NAMES " operand_batching_dims start_indices_batching_dims"
#define SCATTER_NAMES                                                                      \
  "index_vector_dim indices_are_sorted inserted_window_dims scatter_dims_to_operand_dims " \
  "unique_indices update_window_dims"
#define GROUP_NAMES "channel_id replica_groups"
#define TRANSFER_NAMES "channel_id channel_type is_host_transfer"

/// Ops that are alike in all but name.
struct OpFamily {
  std::string_view names;
  std::optional<std::size_t> operand_count;
  std::string_view attributes;
  OpAge age = OpAge::current;
};

constexpr std::nullopt_t any_count = std::nullopt;

constexpr auto op_families = std::to_array<OpFamily>({
    {"create_token_v1 partition_id_v1 replica_id_v1", 0},
    {"abs_v1 bitcast_convert_v1 case_v1 ceil_v1 convert_v1 count_leading_zeros_v1 floor_v1 if_v1 "
     "imag_v1 is_finite_v1 negate_v1 not_v1 popcnt_v1 real_v1 reshape_v1 round_nearest_afz_v1 "
     "round_nearest_even_v1 sign_v1 uniform_dequantize_v1 uniform_quantize_v1",
     1},
    {"cbrt_v2 cosine_v2 exponential_minus_one_v2 exponential_v2 log_plus_one_v2 log_v2 logistic_v2 "
     "rsqrt_v2 sine_v2 sqrt_v2 tan_v2 tanh_v2",
     1, "result_accuracy"},
    {"add_v1 and_v1 atan2_v1 complex_v1 divide_v1 dynamic_reshape_v1 maximum_v1 minimum_v1 "
     "multiply_v1 or_v1 power_v1 remainder_v1 shift_left_v1 shift_right_arithmetic_v1 "
     "shift_right_logical_v1 subtract_v1 xor_v1",
     2},
    {"clamp_v1 select_v1", 3},
    {"real_dynamic_slice_v1", 4},
    {"dynamic_pad_v1", 5},
    {"after_all_v1 dynamic_update_slice_v1 optimization_barrier_v1 return_v1 tuple_v1 while_v1"},
    {"all_gather_v2", any_count, GROUP_NAMES " all_gather_dim use_global_device_ids"},
    {"all_reduce_v2", any_count, GROUP_NAMES " use_global_device_ids"},
    {"all_to_all_v2", any_count, GROUP_NAMES " concat_dimension split_count split_dimension"},
    {"batch_norm_grad_v1 batch_norm_inference_v1", 5, "epsilon feature_index"},
    {"batch_norm_training_v1", 3, "epsilon feature_index"},
    {"broadcast_in_dim_v1", 1, "broadcast_dimensions"},
    {"broadcast_v1", 1, "broadcast_sizes"},
    {"call_v1", any_count, "callee"},
    {"cholesky_v1", 1, "lower"},
    {"collective_broadcast_v1", 1, GROUP_NAMES},
    {"collective_permute_v1", 1, "channel_id source_target_pairs"},
    {"compare_v1", 2, "compare_type comparison_direction"},
    {"composite_v1", any_count, "composite_attributes decomposition name version"},
    {"concatenate_v1", any_count, "dimension"},
    {"constant_v1", 0, "value"},
    {"convolution_v1", 2, CONVOLUTION_NAMES " padding"},
    {"custom_call_v1", any_count, CUSTOM_CALL_NAMES},
    {"dot_general_v2", 2, DOT_NAMES DOT_ALGORITHM_NAMES},
    {"dot_v1", 2, "precision_config"},
    {"dynamic_broadcast_in_dim_v1", 2,
     "broadcast_dimensions known_expanding_dimensions known_nonexpanding_dimensions"},
    {"dynamic_conv_v2", 3, CONVOLUTION_NAMES},
    {"dynamic_gather_v2", 3, GATHER_NAMES GATHER_BATCHING_NAMES},
    {"dynamic_iota_v1", 1, "iota_dimension"},
    {"dynamic_slice_v1", any_count, "slice_sizes"},
    {"einsum_v1", 2, "einsum_config"},
    {"fft_v1", 1, "fft_length fft_type"},
    {"func_v1", 0, "arg_attrs function_type res_attrs sym_name sym_visibility"},
    {"gather_v2", 2, GATHER_NAMES GATHER_BATCHING_NAMES " slice_sizes"},
    {"get_dimension_size_v1", 1, "dimension"},
    {"get_tuple_element_v1", 1, "index"},
    {"infeed_v1", 1, "infeed_config layout"},
    {"iota_v1", 0, "iota_dimension"},
    {"map_v1 reduce_v1", any_count, "dimensions"},
    {"outfeed_v1", any_count, "outfeed_config"},
    {"pad_v1", 2, "edge_padding_high edge_padding_low interior_padding"},
    {"recv_v2 send_v2", any_count, TRANSFER_NAMES " source_target_pairs"},
    {"reduce_precision_v1", 1, "exponent_bits mantissa_bits"},
    {"reduce_scatter_v1", 1, GROUP_NAMES " scatter_dimension use_global_device_ids"},
    {"reduce_window_v1", any_count,
     "base_dilations padding window_dilations window_dimensions window_strides"},
    {"reverse_v1", 1, "dimensions"},
    {"rng_bit_generator_v1", 1, "rng_algorithm"},
    {"rng_v1", 3, "rng_distribution"},
    {"scatter_v2", any_count, SCATTER_NAMES " input_batching_dims scatter_indices_batching_dims"},
    {"select_and_scatter_v1", 3, "padding window_dimensions window_strides"},
    {"set_dimension_size_v1", 2, "dimension"},
    {"slice_v1", 1, "limit_indices start_indices strides"},
    {"sort_v1", any_count, "dimension is_stable"},
    {"torch_index_select_v1", 2, "batch_dims dim"},
    {"transpose_v1", 1, "permutation"},
    {"triangular_solve_v1", 2, "left_side lower transpose_a unit_diagonal"},
    {"unary_einsum_v1", 1, "einsum_config"},

    {"async_done_v1 async_start_v1", any_count, "", OpAge::newer},
    {"collective_broadcast_v2", any_count, GROUP_NAMES " has_dynamic_root", OpAge::newer},
    {"collective_reduce_v1", any_count, GROUP_NAMES " has_dynamic_root use_global_device_ids",
     OpAge::newer},
    {"composite_v2", any_count, "composite_attributes decomposition name version", OpAge::newer},
    {"custom_call_v2", any_count, CUSTOM_CALL_NAMES " result_tilings", OpAge::newer},
    {"dot_general_v3", any_count,
     DOT_NAMES DOT_ALGORITHM_NAMES " block_scaling_config sparsity_config", OpAge::newer},
    {"exp2_v1 log2_v1", 1, "result_accuracy", OpAge::newer},
    {"fma_v1", 3, "", OpAge::newer},

    {"cbrt_v1 cosine_v1 exponential_minus_one_v1 exponential_v1 log_plus_one_v1 log_v1 logistic_v1 "
     "rsqrt_v1 sine_v1 sqrt_v1 tan_v1 tanh_v1",
     1, "", OpAge::superseded},
    {"all_gather_v1", 1, GROUP_NAMES " all_gather_dim use_global_device_ids", OpAge::superseded},
    {"all_reduce_v1", 1, GROUP_NAMES " use_global_device_ids", OpAge::superseded},
    {"all_to_all_v1", 1, GROUP_NAMES " concat_dimension split_count split_dimension",
     OpAge::superseded},
    {"dot_general_v1", 2, DOT_NAMES, OpAge::superseded},
    {"dynamic_gather_v1", 3, GATHER_NAMES, OpAge::superseded},
    {"gather_v1", 2, GATHER_NAMES " slice_sizes", OpAge::superseded},
    {"recv_v1 send_v1", any_count, TRANSFER_NAMES, OpAge::superseded},
    {"scatter_v1", any_count, SCATTER_NAMES, OpAge::superseded},
});

std::string_view without_version(std::string_view name) { return name.substr(0, name.rfind("_v")); }

}  // namespace

std::span<const OpDefinition> versions_of(std::string_view base_name) {
  static const auto table = [] {
    std::unordered_map<std::string_view, std::vector<OpDefinition>> all;
    for (const OpFamily& family : op_families) {
      std::vector<std::string_view> attributes = split(family.attributes, " ");
      std::ranges::sort(attributes);
      for (const std::string_view name : split(family.names, " "))
        all[without_version(name)].push_back({name, family.age, family.operand_count, attributes});
    }
    return all;
  }();
  const auto entry = table.find(base_name);
  return entry == table.end() ? std::span<const OpDefinition>() : entry->second;
}

const OpDefinition* find_definition(std::string_view versioned_name) {
  const std::span<const OpDefinition> versions = versions_of(without_version(versioned_name));
  const auto found = std::ranges::find(versions, versioned_name, &OpDefinition::name);
  return found == versions.end() ? nullptr : &*found;
}

std::optional<AttributeId> make_default(Module& module, const OpDefinition& op,
                                        std::string_view attribute, std::size_t window_rank) {
  using enum AttributeCode;
  const auto is = [attribute](std::string_view names) { return is_listed(names, attribute); };
  const auto rank = static_cast<std::int64_t>(window_rank);
  if (is("block_scaling_config sparsity_config" DOT_ALGORITHM_NAMES))
    return make_type_attribute(module, module.add_type(start(TypeCode::none).bytes()));
  if (is("has_dynamic_root has_side_effect indices_are_sorted is_host_transfer is_stable "
         "unique_indices use_global_device_ids") ||
      op.name == "cholesky_v1")
    return make_enum(module, boolean, 0);
  if (attribute.contains("_batching_") || attribute.contains("_contracting_") ||
      attribute.contains("_spatial_") || attribute.starts_with("known_") ||
      is("collapsed_slice_dims inserted_window_dims offset_dims scatter_dims_to_operand_dims "
         "source_target_pairs start_index_map update_window_dims"))
    return make_integers(module, {});
  if (is("arg_attrs called_computations layout operand_layouts output_operand_aliases res_attrs "
         "result_layouts result_tilings"))
    return make_array(module, {});
  if (is("backend_config infeed_config outfeed_config sym_visibility"))
    return make_string(module, "");
  if (is("channel_id index_vector_dim version") || attribute.ends_with("_batch_dimension") ||
      attribute.ends_with("_feature_dimension"))
    return make_int64(module, 0);
  if (is("base_dilations lhs_dilation rhs_dilation window_dilations window_strides"))
    return make_integers(module, Shape(window_rank, 1));
  if (is("padding")) return make_integers(module, Shape(2 * window_rank), Shape{rank, 2});
  if (is("window_reversal")) return make_booleans(module, std::string(window_rank, 0), {rank});
  if (is("dimension") && op.name == "sort_v1") return make_int64(module, -1);
  if (is("api_version")) return make_enum(module, api_version, 1);
  if (is("compare_type")) return make_enum(module, comparison_type, 0);
  if (is("composite_attributes")) return make_dictionary(module, {});
  if (is("precision_config"))
    return make_array(module, std::vector(2, make_enum(module, precision, 0)));
  if (is("result_accuracy"))
    return make_result_accuracy(module, 0, 0, 0, make_enum(module, result_accuracy_mode, 0));
  return std::nullopt;
}

}  // namespace pjrun::bytecode
