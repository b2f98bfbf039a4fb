#include <algorithm>
#include <cmath>
#include <ranges>

#include "array/element_traits.h"
#include "stablehlo/bytecode/properties.h"
#include "stablehlo/rewrite/tensor_ops.h"
#include "stablehlo/shapes/infer.h"
#include "stablehlo/shapes/verify.h"
#include "support/code_table.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

constexpr std::string_view ops_of_one_type =
    "add and atan2 cbrt ceil cholesky cosine count_leading_zeros divide exp2 exponential "
    "exponential_minus_one floor fma log log2 log_plus_one logistic maximum minimum multiply "
    "negate "
    "not or popcnt power remainder reverse round_nearest_afz round_nearest_even rsqrt shift_left "
    "shift_right_arithmetic shift_right_logical sign sine sqrt subtract tan tanh xor";
constexpr std::string_view ops_of_one_shape = "abs compare complex convert imag is_finite real";
constexpr std::string_view ops_of_floats =
    "atan2 cbrt ceil cholesky complex cosine exp2 exponential exponential_minus_one floor fma imag "
    "is_finite log log2 log_plus_one logistic real round_nearest_afz round_nearest_even rsqrt sine "
    "sqrt tan tanh triangular_solve";
constexpr std::string_view ops_of_integers =
    "and count_leading_zeros not or popcnt shift_left shift_right_arithmetic shift_right_logical "
    "xor";

/// For an op all of whose values are tensors of fixed shapes.
class OpVerifier : Properties {
 public:
  OpVerifier(const Module& module, const Op& op, std::vector<TensorType> operands,
             std::vector<TensorType> results)
      : Properties(module, op),
        module_(module),
        op_(op),
        operands_(std::move(operands)),
        results_(std::move(results)) {}

  void run() const {
    const std::string_view name = base_name(op_);
    if (is_listed(ops_of_floats, name)) require(is_inexact(operands_[0]), "it takes floats");
    if (is_listed(ops_of_integers, name)) require(!is_inexact(operands_[0]), "it takes integers");
    if (is_listed(ops_of_one_type, name)) elementwise(/*keeps_element=*/true);
    if (is_listed(ops_of_one_shape, name)) elementwise(/*keeps_element=*/false);
    static constexpr auto checks =
        std::to_array<std::pair<std::string_view, void (OpVerifier::*)() const>>({
            {"bitcast_convert", &OpVerifier::bitcast},
            {"broadcast_in_dim", &OpVerifier::broadcast},
            {"clamp", &OpVerifier::clamp},
            {"compare", &OpVerifier::compare},
            {"concatenate", &OpVerifier::concatenate},
            {"convolution", &OpVerifier::convolution},
            {"dot", &OpVerifier::dot},
            {"dot_general", &OpVerifier::dot_general},
            {"dynamic_slice", &OpVerifier::dynamic_slice},
            {"dynamic_update_slice", &OpVerifier::dynamic_update_slice},
            {"fft", &OpVerifier::fft},
            {"gather", &OpVerifier::gather},
            {"iota", &OpVerifier::iota},
            {"pad", &OpVerifier::pad},
            {"reduce", &OpVerifier::reduce},
            {"reduce_window", &OpVerifier::reduce_window},
            {"reshape", &OpVerifier::reshape},
            {"reverse", &OpVerifier::reverse},
            {"scatter", &OpVerifier::scatter},
            {"select", &OpVerifier::select},
            {"slice", &OpVerifier::slice},
            {"sort", &OpVerifier::sort},
            {"transpose", &OpVerifier::transpose},
            {"triangular_solve", &OpVerifier::triangular_solve},
        });
    if (const auto check = second_for(checks, name)) (this->**check)();
  }

 private:
  static void require(bool holds, std::string_view rule) {
    if (!holds) reject("{}", rule);
  }

  static bool is_inexact(const TensorType& type) { return traits(type.element).is_inexact(); }

  static void require_axes(const Shape& axes, std::size_t rank) {
    Shape sorted = axes;
    std::ranges::sort(sorted);
    if (!sorted.empty() && (sorted[0] < 0 || std::cmp_greater_equal(sorted.back(), rank) ||
                            std::ranges::adjacent_find(sorted) != sorted.end()))
      reject("{} are not distinct axes of an array that has {}", axes, rank);
  }

  void require_shape(const Shape& expected, std::size_t result = 0) const {
    if (results_[result].shape != expected)
      reject("its result has the shape {}, and is declared as {}", expected,
             results_[result].shape);
  }

  void require_inferred_shapes() const {
    for (std::size_t i = 0; i < results_.size(); ++i)
      require_shape(infer_shape(module_, op_, i), i);
  }

  void require_one_result() const { require(results_.size() == 1, "it must have one result"); }

  /// Of the result, and of `count` operands from `first` on.
  void require_one_element(std::size_t first = 0, std::size_t count = SIZE_MAX) const {
    require_one_result();
    for (const TensorType& operand : operands_ | std::views::drop(first) |
                                         std::views::take(std::min(count, operands_.size()))) {
      if (operand.element != results_[0].element)
        reject("it takes {} and gives {}, which must be the same", to_string(operand.element),
               to_string(results_[0].element));
    }
  }

  /// The attribute has a number for each axis. They are small enough to multiply with sizes.
  void require_list(std::string_view name, std::size_t count, std::int64_t least,
                    double most = max_size) const {
    const Shape values = integers(name);
    if (values.size() != count) reject("{} must have {}", name, count_of(count, "number"));
    for (const std::int64_t value : values) {
      if (value < least || static_cast<double>(value) > most)
        reject("{} cannot have {}", name, value);
    }
  }

  void require_dilation(std::string_view name, const Shape& sizes, std::int64_t least) const {
    const std::int64_t largest = std::ranges::max(joined(sizes, {1}));
    require_list(name, sizes.size(), least, 0x1p60 / static_cast<double>(largest));
  }

  void require_window(const Shape& sizes, const Shape& window, std::string_view size_dilation,
                      std::string_view window_dilation) const {
    require_list("window_strides", sizes.size(), 1);
    require_list("padding", 2 * sizes.size(), -max_size);
    require_dilation(size_dilation, sizes, 1);
    require_dilation(window_dilation, window, 1);
  }

  /// One region, on two scalars for each of the first `count` operands.
  void require_combiner(std::size_t count, std::size_t result_count) const {
    require(count > 0 && results_.size() == count, "it must have a result for each array");
    require(op_.regions.size() == 1, "it must have one region");
    const Region& body = op_.regions[0];
    require(body.arguments.size() == 2 * count && !body.ops.empty() &&
                body.ops.back().is("return_v1") && body.ops.back().operands.size() == result_count,
            "its region takes or returns the wrong number of values");
    for (const ValueId value : joined(body.arguments, body.ops.back().operands))
      require(shape_of(module_, value) == Shape(), "its region must take and return scalars");
    for (std::size_t i = 0; i < count; ++i)
      require(operands_[i].shape == operands_[0].shape, "its arrays must have one shape");
  }

  void require_reduction() const {
    const std::size_t count = operands_.size() / 2;
    require(operands_.size() % 2 == 0, "it must have an initial value for each array");
    require_combiner(count, count);
    const Region& body = op_.regions[0];
    for (std::size_t i = 0; i < count; ++i) {
      require(operands_[count + i].shape.empty(), "its initial values must be scalars");
      const TypeId type = module_.values[body.ops.back().operands[i]].type;
      const std::optional<TensorType> returned = tensor_type(module_, type);
      require(returned && returned->element == results_[i].element &&
                  module_.values[body.arguments[i]].type == type &&
                  module_.values[body.arguments[count + i]].type == type,
              "its region must take and return the element types of its results");
    }
  }

  void elementwise(bool keeps_element) const {
    keeps_element ? require_one_element() : require_one_result();
    for (const TensorType& operand : operands_) require_shape(operand.shape);
  }

  void bitcast() const {
    require_one_result();
    if (operands_[0].element == results_[0].element) require_shape(operands_[0].shape);
  }

  void reshape() const {
    require_one_element();
    require(element_count(operands_[0].shape) == element_count(results_[0].shape),
            "it must keep the number of elements");
  }

  void compare() const {
    require(operands_[0].element == operands_[1].element, "its operands must have one type");
    require(results_[0].element == ElementType::boolean, "its result must be of i1");
  }

  void select() const {
    require_one_element(1);
    require(operands_[0].element == ElementType::boolean, "its first operand must be of i1");
    for (const auto& [i, operand] : std::views::enumerate(operands_)) {
      if (i != 0 || !operand.shape.empty()) require_shape(operand.shape);
    }
  }

  void clamp() const {
    require_one_element();
    for (const auto& [i, operand] : std::views::enumerate(operands_)) {
      if (i == 1 || !operand.shape.empty()) require_shape(operand.shape);
    }
  }

  void iota() const {
    require_one_result();
    require_axes({integer("iota_dimension")}, results_[0].shape.size());
  }

  void reverse() const { require_axes(integers("dimensions"), operands_[0].shape.size()); }

  void broadcast() const {
    require_one_element();
    require_list("broadcast_dimensions", operands_[0].shape.size(), 0);
    const Shape axes = integers("broadcast_dimensions");
    require_axes(axes, results_[0].shape.size());
    for (const auto& [size, axis] : std::views::zip(operands_[0].shape, axes)) {
      if (size != 1 && size != results_[0].shape[axis])
        reject("it cannot stretch a size of {} to {}", size, results_[0].shape[axis]);
    }
  }

  void concatenate() const {
    require_one_element();
    require(!operands_.empty(), "it must have an operand");
    const Shape axis = {integer("dimension")};
    const Shape& first = operands_[0].shape;
    require_axes(axis, first.size());
    for (const TensorType& operand : operands_) {
      require(operand.shape.size() == first.size() &&
                  without_axes(operand.shape, axis) == without_axes(first, axis),
              "its operands may differ in size only along its dimension");
    }
    require_inferred_shapes();
  }

  void require_within(const Shape& sizes, const Shape& bounds) const {
    if (sizes.size() != bounds.size() || !std::ranges::equal(sizes, bounds, std::less_equal()))
      reject("{} does not fit within {}", sizes, bounds);
  }

  void slice() const {
    require_one_element();
    const Shape& shape = operands_[0].shape;
    require_list("start_indices", shape.size(), 0);
    require_list("strides", shape.size(), 1);
    require_within(integers("limit_indices"), shape);
    require_within(integers("start_indices"), integers("limit_indices"));
    require_inferred_shapes();
  }

  /// The first `array_count` operands are arrays, and the rest say where a slice starts.
  void require_starts(std::size_t array_count) const {
    require(!operands_.empty() && operands_.size() == array_count + operands_[0].shape.size(),
            "it must have a start index for each axis");
    require_one_element(0, array_count);
    for (const TensorType& start : std::span(operands_).subspan(array_count)) {
      require(
          start.shape.empty() && !is_inexact(start) && start.element == operands_.back().element,
          "its start indices must be scalars of one integer type");
    }
  }

  void dynamic_slice() const {
    require_starts(1);
    require_within(integers("slice_sizes"), operands_[0].shape);
    require_inferred_shapes();
  }

  void dynamic_update_slice() const {
    require_starts(2);
    require_within(operands_[1].shape, operands_[0].shape);
    require_shape(operands_[0].shape);
  }

  /// `map` names the axis of the first operand that each entry of an index vector is for.
  void require_indices(const TensorType& indices, std::string_view map) const {
    require(!is_inexact(indices), "its indices must be integers");
    const std::int64_t axis = integer("index_vector_dim");
    require_axes({axis}, indices.shape.size() + 1);
    require_list(map, joined(indices.shape, {1})[axis], 0);
    require_axes(integers(map), operands_[0].shape.size());
  }

  void gather() const {
    require_one_element(0, 1);
    require_indices(operands_[1], "start_index_map");
    require_within(integers("slice_sizes"), operands_[0].shape);
    const Shape dropped =
        joined(integers("collapsed_slice_dims"), integers("operand_batching_dims"));
    require_axes(dropped, operands_[0].shape.size());
    require_list("offset_dims", operands_[0].shape.size() - dropped.size(), 0);
    require_inferred_shapes();
  }

  void scatter() const {
    const std::size_t count = operands_.size() / 2;
    require(operands_.size() % 2 == 1, "it takes arrays, indices, and an update for each array");
    require_combiner(count, count);
    require_indices(operands_[count], "scatter_dims_to_operand_dims");
    const Shape dropped = joined(integers("inserted_window_dims"), integers("input_batching_dims"));
    require_axes(dropped, operands_[0].shape.size());
    const Shape window_axes = integers("update_window_dims");
    for (std::size_t i = 0; i < count; ++i) {
      const Shape& update = operands_[count + 1 + i].shape;
      require_axes(window_axes, update.size());
      require_within(picked(update, window_axes), without_axes(operands_[i].shape, dropped));
      require(without_axes(update, window_axes) ==
                  without_axes(operands_[count].shape, {integer("index_vector_dim")}),
              "it must have an update for each index");
      require_shape(operands_[i].shape, i);
    }
  }

  void transpose() const {
    require_one_element();
    const std::size_t rank = operands_[0].shape.size();
    require_list("permutation", rank, 0);
    require_axes(integers("permutation"), rank);
    require_inferred_shapes();
  }

  void pad() const {
    require_one_element();
    require(operands_[1].shape.empty(), "its padding value must be a scalar");
    require_list("edge_padding_low", operands_[0].shape.size(), -max_size);
    require_list("edge_padding_high", operands_[0].shape.size(), -max_size);
    require_dilation("interior_padding", operands_[0].shape, 0);
    require_inferred_shapes();
  }

  void dot() const {
    require_one_result();
    const Shape& left = operands_[0].shape;
    const Shape& right = operands_[1].shape;
    require(!left.empty() && left.size() <= 2 && !right.empty() && right.size() <= 2,
            "it takes vectors and matrices");
    if (left.back() != right[0]) reject("it cannot multiply {} by {}", left, right);
    require_shape(joined(without_axes(left, {std::ssize(left) - 1}), without_axes(right, {0})));
  }

  void dot_general() const {
    require_one_result();
    // No rewrite takes one that has scales or a pattern of sparsity.
    if (operands_.size() != 2) return;
    const auto sizes = [&](std::size_t index, const std::string& side) {
      const Shape batch = integers(side + "_batching_dimensions");
      const Shape summed = integers(side + "_contracting_dimensions");
      const Shape& shape = operands_[index].shape;
      require_axes(joined(batch, summed), shape.size());
      return std::pair(picked(shape, batch), picked(shape, summed));
    };
    const auto [left_batch, left_summed] = sizes(0, "lhs");
    const auto [right_batch, right_summed] = sizes(1, "rhs");
    if (left_batch != right_batch)
      reject("its batching sizes differ: {} and {}", left_batch, right_batch);
    if (left_summed != right_summed)
      reject("its contracting sizes differ: {} and {}", left_summed, right_summed);
    require_inferred_shapes();
  }

  void convolution() const {
    require_one_result();
    const Shape& input = operands_[0].shape;
    const Shape& kernel = operands_[1].shape;
    require(input.size() >= 2 && kernel.size() == input.size(),
            "its operands must have one rank, of at least 2");
    const auto require_layout = [&](const std::string& array, const char* first,
                                    const char* second) {
      require_list(array + "_spatial_dimensions", input.size() - 2, 0);
      require_axes(joined(integers(array + "_spatial_dimensions"),
                          {integer(array + first), integer(array + second)}),
                   input.size());
    };
    require_layout("input", "_batch_dimension", "_feature_dimension");
    require_layout("kernel", "_input_feature_dimension", "_output_feature_dimension");
    require_layout("output", "_batch_dimension", "_feature_dimension");
    require_window(picked(input, integers("input_spatial_dimensions")),
                   picked(kernel, integers("kernel_spatial_dimensions")), "lhs_dilation",
                   "rhs_dilation");
    require_list("window_reversal", input.size() - 2, 0);

    const std::int64_t groups = integer("feature_group_count");
    const std::int64_t batch_groups = integer("batch_group_count");
    const std::int64_t features = input[integer("input_feature_dimension")];
    require(std::min(groups, batch_groups) == 1, "one group count must be 1, and neither less");
    require(features % groups == 0 &&
                features / groups == kernel[integer("kernel_input_feature_dimension")],
            "its kernel must have the input features of one group");
    require(input[integer("input_batch_dimension")] % batch_groups == 0 &&
                kernel[integer("kernel_output_feature_dimension")] % (groups * batch_groups) == 0,
            "its batch and its output features must divide into the groups");
    require_inferred_shapes();
  }

  void reduce() const {
    require_reduction();
    require_axes(integers("dimensions"), operands_[0].shape.size());
    require_inferred_shapes();
  }

  void reduce_window() const {
    require_reduction();
    require_list("window_dimensions", operands_[0].shape.size(), 1);
    require_window(operands_[0].shape, integers("window_dimensions"), "base_dilations",
                   "window_dilations");
    require_inferred_shapes();
  }

  void sort() const {
    require_combiner(operands_.size(), 1);
    const std::int64_t rank = std::ssize(operands_[0].shape);
    const std::int64_t axis = integer("dimension");
    require_axes({axis < 0 ? axis + rank : axis}, rank);
    for (const auto& [i, operand] : std::views::enumerate(operands_)) {
      require_shape(operand.shape, i);
      for (const ValueId argument : std::span(op_.regions[0].arguments).subspan(2 * i, 2)) {
        const auto compared = tensor_type(module_, module_.values[argument].type);
        require(compared && compared->element == operand.element &&
                    results_[i].element == operand.element,
                "its region and its results must have the element types of its operands");
      }
    }
  }

  void fft() const {
    enum Kind : std::uint8_t { forward, inverse, from_real, to_real };
    require_one_result();
    const std::int64_t kind = integer("fft_type");
    const Shape lengths = integers("fft_length");
    // The side that is in time or space, and the side that is in frequency.
    const TensorType& signal = kind == to_real ? results_[0] : operands_[0];
    const TensorType& spectrum = kind == to_real ? operands_[0] : results_[0];
    require(
        !lengths.empty() && lengths.size() <= 3 && std::ranges::ends_with(signal.shape, lengths),
        "its lengths must be those of the last one, two or three axes");
    Shape frequencies = signal.shape;
    if (kind >= from_real && lengths.back() != 0) frequencies.back() = lengths.back() / 2 + 1;
    const std::optional<ElementType> part = second_for(complex_parts, spectrum.element);
    require(spectrum.shape == frequencies && part &&
                signal.element == (kind >= from_real ? *part : spectrum.element),
            "its result's type does not follow from its operand's");
  }

  void triangular_solve() const {
    require_one_element();
    const Shape& matrix = operands_[0].shape;
    Shape expected = operands_[1].shape;
    const std::size_t rank = expected.size();
    require(rank >= 2, "it takes matrices");
    expected[rank - 2] = expected[rank - 1] = expected[rank - (integer("left_side") != 0 ? 2 : 1)];
    if (matrix != expected) reject("its first operand must have the shape {}", expected);
    require_inferred_shapes();
  }

  /// No array has an axis this long.
  static constexpr std::int64_t max_size = std::int64_t{1} << 48;

  const Module& module_;
  const Op& op_;
  std::vector<TensorType> operands_;
  std::vector<TensorType> results_;
};

/// Empty unless they are all tensors of fixed shapes.
std::optional<std::vector<TensorType>> fixed_types_of(const Module& module,
                                                      const std::vector<ValueId>& values) {
  std::vector<TensorType> types;
  for (const ValueId value : values) {
    std::optional<TensorType> type = tensor_type(module, module.values[value].type);
    if (!type || !is_fixed(type->shape)) return std::nullopt;
    element_count(type->shape);  // It throws past the limits.
    types.push_back(std::move(*type));
  }
  return types;
}

}  // namespace

void verify_types(const Module& module, const Op& op) {
  auto operands = fixed_types_of(module, op.operands);
  auto results = fixed_types_of(module, op.results);
  if (operands && results) OpVerifier(module, op, std::move(*operands), std::move(*results)).run();
}

}  // namespace pjrun::bytecode
