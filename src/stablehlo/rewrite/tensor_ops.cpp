#include "stablehlo/rewrite/tensor_ops.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "array/element_traits.h"
#include "stablehlo/bytecode/xla_targets.h"
#include "support/code_table.h"

namespace pjrun::bytecode {
namespace {

enum CompareType : std::uint64_t { by_element_type = 0, by_total_order = 2 };

Module& module_of(const Tensor& x) { return x.graph().module(); }

Shape joint_shape(Shape a, const Shape& b) {
  if (a.size() < b.size()) a.insert(a.begin(), b.size() - a.size(), 1);
  std::transform(b.rbegin(), b.rend(), a.rbegin(), a.rbegin(),
                 [](std::int64_t x, std::int64_t y) { return x == 1 ? y : x; });
  return a;
}

/// Both as tensors of one shape, which also covers `shape`.
Tensors aligned(const Term& a, const Term& b, Shape shape = {}) {
  const Tensor& model =
      std::get<Tensor>(std::holds_alternative<Tensor>(a.value) ? a.value : b.value);
  for (const Term* term : {&a, &b}) {
    if (const auto* tensor = std::get_if<Tensor>(&term->value))
      shape = joint_shape(shape, tensor->shape());
  }
  Tensors pair;
  for (const Term* term : {&a, &b}) {
    const auto* tensor = std::get_if<Tensor>(&term->value);
    pair.push_back(broadcast(tensor != nullptr ? *tensor
                                               : model.graph().full({{}, model.element()},
                                                                    std::get<double>(term->value)),
                             shape));
  }
  return pair;
}

TensorType type_of_part(const Tensor& x) {
  return {x.shape(), second_for(complex_parts, x.element()).value()};
}

Tensors starts_along(const Tensor& x, std::size_t axis, const Tensor& index) {
  Tensors starts(x.shape().size(), x.graph().index(0));
  starts.at(axis) = reshape(index, {});
  return starts;
}

}  // namespace

std::int64_t element_count(const Shape& shape) {
  return static_cast<std::int64_t>(ArrayType(ElementType::uint8, shape).element_count());
}

Shape inverse_of(const Shape& permutation) {
  Shape inverse(permutation.size());
  for (const auto& [place, axis] : std::views::enumerate(permutation)) inverse.at(axis) = place;
  return inverse;
}

Shape axes_of(const Tensor& x) {
  return std::views::iota(std::int64_t{0}, std::ssize(x.shape())) | std::ranges::to<Shape>();
}

std::int64_t stride_of(const Tensor& x, std::size_t axis) {
  const Shape shape = x.shape();
  return element_count(
      {shape.begin() + static_cast<std::ptrdiff_t>(std::min(axis + 1, shape.size())), shape.end()});
}

Comparison comparison_of(const Module& module, const Op& op) {
  const Properties properties(module, op);
  return {static_cast<Direction>(
              open(module, properties["comparison_direction"], AttributeCode::comparison_direction)
                  .varint()),
          open(module, properties["compare_type"], AttributeCode::comparison_type).varint() ==
              by_total_order};
}

Tensor unary(std::string_view name, const Tensor& x) {
  return x.graph().value(name, {x}, x.type());
}

Tensor binary(std::string_view name, const Term& a, const Term& b) {
  const Tensors pair = aligned(a, b);
  return pair[0].graph().value(name, pair, pair[0].type());
}

Tensor compare(Direction direction, const Term& a, const Term& b, bool total_order) {
  const Tensors pair = aligned(a, b);
  Module& module = module_of(pair[0]);
  const bool is_real = traits(pair[0].element()).kind == ElementKind::real;
  return pair[0].graph().value(
      "compare_v1", pair, {pair[0].shape(), ElementType::boolean},
      {make_enum(module, AttributeCode::comparison_type,
                 total_order && is_real ? by_total_order : by_element_type),
       make_enum(module, AttributeCode::comparison_direction,
                 static_cast<std::uint64_t>(direction))});
}

Tensor where(const Tensor& condition, const Term& a, const Term& b) {
  const Tensors pair = aligned(a, b, condition.shape());
  return condition.graph().value(
      "select_v1", {broadcast(condition, pair[0].shape()), pair[0], pair[1]}, pair[0].type());
}

Tensor convert(const Tensor& x, ElementType element) {
  return x.element() == element ? x : x.graph().value("convert_v1", {x}, {x.shape(), element});
}

Tensor real(const Tensor& x) { return x.graph().value("real_v1", {x}, type_of_part(x)); }
Tensor imaginary(const Tensor& x) { return x.graph().value("imag_v1", {x}, type_of_part(x)); }

Tensor reshape(const Tensor& x, const Shape& shape) {
  return x.shape() == shape ? x : x.graph().value("reshape_v1", {x}, {shape, x.element()});
}

Tensor broadcast(const Tensor& x, const Shape& shape, const Shape& axes) {
  return x.graph().value("broadcast_in_dim_v1", {x}, {shape, x.element()},
                         {make_integers(module_of(x), axes)});
}

Tensor broadcast(const Tensor& x, const Shape& shape) {
  Shape axes = x.shape();
  if (axes == shape) return x;
  std::iota(axes.begin(), axes.end(), std::ssize(shape) - std::ssize(axes));
  return broadcast(x, shape, axes);
}

Tensor transpose(const Tensor& x, const Shape& permutation) {
  if (std::ranges::is_sorted(permutation)) return x;
  Shape shape;
  for (const std::int64_t axis : permutation) shape.push_back(x.size(axis));
  return x.graph().value("transpose_v1", {x}, {shape, x.element()},
                         {make_integers(module_of(x), permutation)});
}

Tensor reverse(const Tensor& x, const Shape& axes) {
  return x.graph().value("reverse_v1", {x}, x.type(), {make_integers(module_of(x), axes)});
}

Tensor concatenate(const Tensors& parts, std::size_t axis) {
  if (parts.size() == 1) return parts[0];
  TensorType type = parts.at(0).type();
  for (std::size_t i = 1; i < parts.size(); ++i) type.shape.at(axis) += parts[i].size(axis);
  return parts[0].graph().value("concatenate_v1", parts, type,
                                {make_int64(module_of(parts[0]), static_cast<std::int64_t>(axis))});
}

Tensor strided_slice(const Tensor& x, const Shape& starts, const Shape& sizes,
                     const Shape& strides) {
  Shape limits = starts;
  for (std::size_t axis = 0; axis < limits.size(); ++axis)
    limits[axis] += dilated(sizes.at(axis), strides.at(axis));
  Module& module = module_of(x);
  return x.graph().value("slice_v1", {x}, {sizes, x.element()},
                         {make_integers(module, limits), make_integers(module, starts),
                          make_integers(module, strides)});
}

Tensor slice(const Tensor& x, std::size_t axis, std::int64_t start, std::int64_t end) {
  Shape sizes = x.shape();
  Shape starts(sizes.size());
  starts.at(axis) = start;
  sizes[axis] = end - start;
  return strided_slice(x, starts, sizes, Shape(sizes.size(), 1));
}

Tensor pad(const Tensor& x, const Shape& low, const Shape& high, const Shape& between,
           double fill) {
  TensorType type = x.type();
  for (std::size_t axis = 0; axis < type.shape.size(); ++axis)
    type.shape[axis] =
        low.at(axis) + dilated(type.shape[axis], between.at(axis) + 1) + high.at(axis);
  Module& module = module_of(x);
  return x.graph().value(
      "pad_v1", {x, x.graph().full({{}, type.element}, fill)}, type,
      {make_integers(module, high), make_integers(module, low), make_integers(module, between)});
}

Tensor dynamic_slice(const Tensor& x, const Tensors& starts, const Shape& sizes) {
  return x.graph().value("dynamic_slice_v1", joined({x}, starts), {sizes, x.element()},
                         {make_integers(module_of(x), sizes)});
}

Tensor dynamic_update(const Tensor& x, const Tensor& patch, const Tensors& starts) {
  return x.graph().value("dynamic_update_slice_v1", joined({x, patch}, starts), x.type());
}

Tensor take(const Tensor& x, std::size_t axis, const Tensor& index) {
  Shape sizes = x.shape();
  sizes.at(axis) = 1;
  return dynamic_slice(x, starts_along(x, axis, index), sizes);
}

Tensor put(const Tensor& x, std::size_t axis, const Tensor& index, const Tensor& patch) {
  Shape sizes = x.shape();
  sizes.at(axis) = 1;
  return dynamic_update(x, reshape(patch, sizes), starts_along(x, axis, index));
}

Tensor conjugate(const Tensor& x) {
  if (traits(x.element()).kind != ElementKind::complex) return x;
  return x.graph().value("complex_v1", {real(x), -imaginary(x)}, x.type());
}

Tensor bitcast(const Tensor& x, ElementType element) {
  return x.graph().value("bitcast_convert_v1", {x}, {x.shape(), element});
}

Tensor gather(const Tensor& x, std::size_t axis, const Tensor& indices) {
  Module& module = module_of(x);
  TensorType type = x.type();
  Shape sizes = type.shape;
  sizes.at(axis) = 1;
  type.shape[axis] = indices.size(0);
  const Shape gathered = {static_cast<std::int64_t>(axis)};
  const auto list = [&](const Shape& values) { return make_integers(module, values); };
  const Tensor result = x.graph().value("gather_v2", {x, indices}, type);
  become(module, x.graph().last_op(), "gather_v2",
         {{"collapsed_slice_dims", list(gathered)},
          {"index_vector_dim", make_int64(module, 1)},
          {"indices_are_sorted", make_enum(module, AttributeCode::boolean, 0)},
          {"offset_dims", list(without_axes(axes_of(x), gathered))},
          {"operand_batching_dims", list({})},
          {"slice_sizes", list(sizes)},
          {"start_index_map", list(gathered)},
          {"start_indices_batching_dims", list({})}});
  return result;
}

Tensor matmul(const Tensor& a, const Tensor& b, std::optional<ElementType> element) {
  return a.graph().value("dot_v1", {a, b}, {{a.size(0), b.size(1)}, element.value_or(a.element())},
                         {make_array(module_of(a), {})});
}

Tensors custom_call(std::string_view target, const Tensors& operands,
                    const std::vector<TensorType>& results) {
  Graph& graph = operands.at(0).graph();
  Module& module = graph.module();
  const auto row_major = [&](const Tensors& tensors) {
    std::vector<AttributeId> layouts;
    for (const Tensor& x : tensors) {
      const Shape axes = axes_of(x);
      layouts.push_back(make_layout(module, {axes.rbegin(), axes.rend()}));
    }
    return make_array(module, layouts);
  };
  Tensors values = graph.add("custom_call_v1", operands, results);
  const AttributeId none = make_array(module, {});
  become(module, graph.last_op(), "custom_call_v1",
         {{"api_version", make_enum(module, AttributeCode::api_version, ffi_call_version)},
          {"backend_config", make_dictionary(module, {})},
          {"call_target_name", make_string(module, target)},
          {"called_computations", none},
          {"has_side_effect", make_enum(module, AttributeCode::boolean, 0)},
          {"operand_layouts", row_major(operands)},
          {"output_operand_aliases", none},
          {"result_layouts", row_major(values)}});
  return values;
}

Tensor flip_negatives(const Tensor& bits) {
  return where(bits < 0, (!bits) + -std::ldexp(1.0, traits(bits.element()).bits - 1), bits);
}

Region descending_order(const Tensor& values) {
  const TensorType value = {{}, values.element()};
  const TensorType index = {{}, ElementType::int32};
  return values.graph().region({value, value, index, index}, [](const Tensors& x) {
    return Tensors{compare(Direction::greater, x[0], x[1], /*total_order=*/true)};
  });
}

Tensor reduce(std::string_view name, const Tensor& x, const Shape& axes, double identity) {
  return reduce(name, x, axes, x.graph().full({{}, x.element()}, identity));
}

Tensor reduce(std::string_view name, const Tensor& x, const Shape& axes, const Tensor& start) {
  Graph& graph = x.graph();
  const TensorType scalar = {{}, x.element()};
  std::vector<Region> body;
  body.push_back(graph.region({scalar, scalar}, [&](const Tensors& pair) {
    return Tensors{binary(name, pair[0], pair[1])};
  }));
  return graph.add("reduce_v1", {x, start}, {{without_axes(x.shape(), axes), x.element()}},
                   {make_integers(graph.module(), axes)}, std::move(body))[0];
}

}  // namespace pjrun::bytecode
