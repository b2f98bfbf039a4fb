#include "stablehlo/shapes/infer.h"

#include <algorithm>

#include "stablehlo/bytecode/properties.h"
#include "support/code_table.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

struct Inference : Properties {
  Inference(const Module& module, const Op& op, std::size_t result)
      : Properties(module, op), module(module), op(op), result(result) {}

  Shape operand(std::size_t index) const {
    return shape_of(module, op.operands.at(index)).value_or(Shape());
  }
  Shape declared() const { return shape_of(module, op.results.at(result)).value_or(Shape()); }

  const Module& module;
  const Op& op;
  std::size_t result;
};

/// How many places a window has along each axis.
Shape window_counts(const Inference& in, Shape sizes, const Shape& window,
                    std::string_view size_dilation, std::string_view window_dilation) {
  const Shape padding = in.integers("padding");
  const Shape strides = in.integers("window_strides");
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    const std::int64_t room = dilated(sizes[axis], in.integers(size_dilation).at(axis)) +
                              padding.at(2 * axis) + padding.at(2 * axis + 1) -
                              dilated(window.at(axis), in.integers(window_dilation).at(axis));
    sizes[axis] = room < 0 ? 0 : room / std::max<std::int64_t>(strides.at(axis), 1) + 1;
  }
  return sizes;
}

Shape of_convolution(const Inference& in) {
  const Shape input = in.operand(0);
  const Shape kernel = in.operand(1);
  const Shape spatial = window_counts(in, picked(input, in.integers("input_spatial_dimensions")),
                                      picked(kernel, in.integers("kernel_spatial_dimensions")),
                                      "lhs_dilation", "rhs_dilation");
  Shape shape(input.size());
  for (std::size_t i = 0; i < spatial.size(); ++i)
    shape.at(in.integers("output_spatial_dimensions").at(i)) = spatial[i];
  shape.at(in.integer("output_batch_dimension")) =
      input.at(in.integer("input_batch_dimension")) /
      std::max<std::int64_t>(in.integer("batch_group_count"), 1);
  shape.at(in.integer("output_feature_dimension")) =
      kernel.at(in.integer("kernel_output_feature_dimension"));
  return shape;
}

Shape of_dot(const Inference& in) {
  const auto free_sizes = [&](std::size_t index, const std::string& side) {
    return without_axes(in.operand(index), joined(in.integers(side + "_batching_dimensions"),
                                                  in.integers(side + "_contracting_dimensions")));
  };
  return joined(
      joined(picked(in.operand(0), in.integers("lhs_batching_dimensions")), free_sizes(0, "lhs")),
      free_sizes(1, "rhs"));
}

Shape of_gather(const Inference& in) {
  Shape shape = without_axes(in.operand(1), {in.integer("index_vector_dim")});
  const Shape sizes = without_axes(
      in.integers("slice_sizes"),
      joined(in.integers("collapsed_slice_dims"), in.integers("operand_batching_dims")));
  const Shape places = in.integers("offset_dims");
  for (std::size_t i = 0; i < places.size(); ++i) {
    shape.insert(shape.begin() + std::clamp<std::int64_t>(places[i], 0, std::ssize(shape)),
                 sizes.at(i));
  }
  return shape;
}

Shape of_pad(const Inference& in) {
  Shape shape = in.operand(0);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = dilated(shape[axis], in.integers("interior_padding").at(axis) + 1) +
                  in.integers("edge_padding_low").at(axis) +
                  in.integers("edge_padding_high").at(axis);
  }
  return shape;
}

Shape of_slice(const Inference& in) {
  Shape shape = in.integers("limit_indices");
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t stride = std::max<std::int64_t>(in.integers("strides").at(axis), 1);
    shape[axis] = (shape[axis] - in.integers("start_indices").at(axis) + stride - 1) / stride;
  }
  return shape;
}

Shape of_concatenate(const Inference& in) {
  Shape shape = in.operand(0);
  const std::int64_t axis = in.integer("dimension");
  for (std::size_t i = 1; i < in.op.operands.size(); ++i) shape.at(axis) += in.operand(i).at(axis);
  return shape;
}

Shape of_branches(const Inference& in) {
  const std::vector<Op>& branch = in.op.regions.at(0).ops;
  return shape_of(in.module, branch.at(branch.size() - 1).operands.at(in.result)).value_or(Shape());
}

Shape filled_from(Shape declared, const Shape& source) {
  for (std::size_t axis = 0; axis < declared.size(); ++axis) {
    if (declared[axis] < 0) declared[axis] = source.at(axis);
  }
  return declared;
}

Shape unsupported(const Inference& in) {
  fail(ErrorCode::unimplemented, "it uses {} with symbolic shapes", printable(in.op.name));
}

/// Most ops have the shape of the operand in the same place, or else of the first that is no
/// scalar.
Shape of_elementwise(const Inference& in) {
  const Shape declared = in.declared();
  for (std::size_t i = 0; i < in.op.operands.size(); ++i) {
    const Shape candidate = in.operand((in.result + i) % in.op.operands.size());
    if (candidate.size() == declared.size()) return filled_from(declared, candidate);
  }
  return unsupported(in);
}

constexpr auto shape_rules =
    std::to_array<std::pair<std::string_view, Shape (*)(const Inference&)>>({
        {"all_gather", unsupported},
        {"all_to_all", unsupported},
        {"bitcast_convert",
         [](const Inference& in) { return filled_from(in.declared(), in.operand(0)); }},
        {"case", of_branches},
        {"concatenate", of_concatenate},
        {"convolution", of_convolution},
        {"dot_general", of_dot},
        {"dynamic_slice", [](const Inference& in) { return in.integers("slice_sizes"); }},
        {"gather", of_gather},
        {"if", of_branches},
        {"pad", of_pad},
        {"reduce",
         [](const Inference& in) {
           return without_axes(in.operand(0), in.integers("dimensions"));
         }},
        {"reduce_scatter", unsupported},
        {"reduce_window",
         [](const Inference& in) {
           return window_counts(in, in.operand(0), in.integers("window_dimensions"),
                                "base_dilations", "window_dilations");
         }},
        {"slice", of_slice},
        {"transpose",
         [](const Inference& in) { return picked(in.operand(0), in.integers("permutation")); }},
        {"triangular_solve", [](const Inference& in) { return in.operand(1); }},
    });

}  // namespace

Shape infer_shape(const Module& module, const Op& op, std::size_t result) {
  return second_for(shape_rules, base_name(op))
      .value_or(of_elementwise)(Inference(module, op, result));
}

}  // namespace pjrun::bytecode
