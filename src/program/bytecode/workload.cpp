#include "program/bytecode/workload.h"

#include <algorithm>

#include "array/element_traits.h"
#include "program/bytecode/properties.h"

namespace pjrun::bytecode {

namespace {

bool adds_floats(const Module& module, const Op& reduction) {
  bool adds = false;
  walk(reduction, [&](const Op& op) {
    const auto type =
        op.is("add_v1") ? tensor_type(module, module.values[op.results.at(0)].type) : std::nullopt;
    adds |= type && traits(type->element).is_inexact();
  });
  return adds;
}

}  // namespace

std::string_view plain_combiner(const Module& module, const Op& op) {
  if (op.operands.size() != 2 || op.results.size() != 1 || op.regions.size() != 1) return {};
  const Region& body = op.regions[0];
  const auto type = tensor_type(module, module.values[op.operands[0]].type);
  const auto result = tensor_type(module, module.values[op.results[0]].type);
  const bool is_plain =
      type && result && type->element == result->element &&
      (type->element == ElementType::float32 || type->element == ElementType::float64) &&
      body.ops.size() == 2 &&
      (body.ops[0].is("add_v1") || body.ops[0].is("maximum_v1") || body.ops[0].is("minimum_v1")) &&
      std::ranges::is_permutation(body.ops[0].operands, body.arguments) &&
      body.ops[1].operands == body.ops[0].results;
  return is_plain ? body.ops[0].name : "";
}

Workload measure_workload(const Module& module) {
  // A symbolic size counts as 1. It is measured again once it is fixed.
  const auto count = [](const Shape& shape) {
    double total = 1;
    for (const std::int64_t size : shape)
      total *= static_cast<double>(std::max<std::int64_t>(size, 1));
    return total;
  };
  const auto shape = [&](ValueId value) { return shape_of(module, value).value_or(Shape()); };
  Workload workload;
  walk(module.top, [&](const Op& op) {
    workload.has_loops |= op.is("while_v1");
    if (op.results.empty() || op.operands.size() < 2) return;
    const Properties properties(module, op);
    if (op.is("reduce_v1")) {
      const double length = count(shape(op.operands[0])) / count(shape(op.results[0]));
      workload.needs_tree_sums |=
          length > 32 && plain_combiner(module, op).empty() && adds_floats(module, op);
    } else if (op.is("dot_general_v2") || op.is("dot_general_v3")) {
      const Shape left = shape(op.operands[0]);
      workload.multiply_adds +=
          count(shape(op.results[0])) * count(left) /
          count(without_axes(left, properties.integers("lhs_contracting_dimensions")));
    } else if (op.is("dot_v1") && !shape(op.operands[0]).empty()) {
      workload.multiply_adds += count(shape(op.results[0])) * count({shape(op.operands[0]).back()});
    } else if (op.is("convolution_v1")) {
      workload.multiply_adds +=
          count(shape(op.results[0])) *
          count(without_axes(shape(op.operands[1]),
                             {properties.integer("kernel_output_feature_dimension")}));
    }
  });
  return workload;
}

}  // namespace pjrun::bytecode
