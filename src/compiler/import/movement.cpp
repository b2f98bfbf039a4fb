#include <algorithm>
#include <ranges>

#include "compiler/import/source_op.h"
#include "support/text.h"

// Constants, and the ops that move elements to places that are known in advance.

namespace pjrun::import {
namespace {

using ir::Builder;

Values import_constant(const SourceOp& source) {
  Builder& builder = source.builder;
  const bytecode::AttributeId value = source.properties["value"];
  bytecode::Decoder fields = open(source.module, value, bytecode::AttributeCode::tensor);
  fields.varint();  // Its type.
  const std::string_view bytes = fields.blob();
  ir::Type type = source.results.at(0);
  if (type.count() == 0) return Values(source.results.size(), builder.constant(type, {}));
  if (type.element == ElementType::boolean) {
    // They are packed, eight to a byte.
    if (bytes.size() == 1 && type.count() > 8)
      return {builder.splat(type.shape, {type.element, bytes[0] != 0 ? 1U : 0U})};
    const Array flags = tensor_value(source.module, value);
    return {builder.constant(type, SharedBytes(std::string(as_text(flags.bytes()))))};
  }
  if (source.results.size() == 1) return {builder.constant(type, {nullptr, bytes})};
  const bool is_splat = std::ssize(bytes) == 2 * type.element_bytes();
  type.shape = bytecode::joined(is_splat ? Shape() : type.shape, {2});
  Parts parts = split_parts(builder, builder.constant(type, {nullptr, bytes}), /*is_complex=*/true);
  for (Value& part : parts) part = is_splat ? builder.broadcast(part, source.result_shape()) : part;
  return parts;
}

Values import_iota(const SourceOp& source) {
  const std::int64_t axis = source.properties.integer("iota_dimension");
  const bool is_long = source.result_shape().at(axis) > INT32_MAX;
  const Value indices = source.builder.iota(
      {is_long ? ElementType::int64 : ElementType::int32, source.result_shape()}, axis);
  return {source.builder.convert(indices, source.results[0].element)};
}

Values import_view(const SourceOp& source,
                   const std::function<ir::IndexMap(const Shape&)>& map_for) {
  return source.for_each_part([&](const Values& x) {
    return source.builder.view(x.at(0), source.result_shape(), map_for(x[0]->shape()));
  });
}

Values import_slice(const SourceOp& source) {
  return import_view(source, [&](const Shape& shape) {
    const Shape starts = source.properties.integers("start_indices");
    const Shape strides = source.properties.integers("strides");
    ir::IndexMap map = ir::identity_map(shape.size());
    for (std::size_t axis = 0; axis < map.size(); ++axis) {
      map[axis].offset = starts.at(axis);
      map[axis].strides[axis] = strides.at(axis);
    }
    return map;
  });
}

Values import_reverse(const SourceOp& source) {
  return import_view(source, [&](const Shape& shape) {
    ir::IndexMap map = ir::identity_map(shape.size());
    for (const std::int64_t axis : source.properties.integers("dimensions")) {
      map.at(axis).offset = shape[axis] - 1;
      map[axis].strides[axis] = -1;
    }
    return map;
  });
}

Values import_broadcast_in_dim(const SourceOp& source) {
  const Shape axes = source.properties.integers("broadcast_dimensions");
  return source.for_each_part([&](const Values& x) {
    return source.builder.broadcast(x.at(0), source.result_shape(), axes);
  });
}

Values import_broadcast(const SourceOp& source) {
  const Shape& shape = source.result_shape();
  return source.for_each_part([&](const Values& x) {
    const Shape all = ir::first_axes(shape.size());
    return source.builder.broadcast(
        x.at(0), shape,
        all | std::views::drop(shape.size() - std::min(x[0]->rank(), shape.size())) |
            std::ranges::to<Shape>());
  });
}

Values import_transpose(const SourceOp& source) {
  const Shape permutation = source.properties.integers("permutation");
  return source.for_each_part(
      [&](const Values& x) { return source.builder.transpose(x.at(0), permutation); });
}

Values import_reshape(const SourceOp& source) {
  return source.for_each_part(
      [&](const Values& x) { return source.builder.reshape(x.at(0), source.result_shape()); });
}

Values import_concatenate(const SourceOp& source) {
  const std::int64_t axis = source.properties.integer("dimension");
  return source.for_each_part([&](const Values& x) { return source.builder.concatenate(x, axis); });
}

Values import_pad(const SourceOp& source) {
  const Shape low = source.properties.integers("edge_padding_low");
  const Shape high = source.properties.integers("edge_padding_high");
  const Shape interior = source.properties.integers("interior_padding");
  std::vector<Padding> padding;
  for (std::size_t axis = 0; axis < source.result_shape().size(); ++axis)
    padding.push_back({low.at(axis), high.at(axis), interior.at(axis)});
  return source.for_each_part(
      [&](const Values& x) { return pad(source.builder, x.at(0), x.at(1), padding); });
}

Values import_dimension_size(const SourceOp& source) {
  const std::int64_t size =
      source.operands.at(0).at(0)->shape().at(source.properties.integer("dimension"));
  return {source.builder.splat({}, ir::Scalar::integer(ElementType::int32, size))};
}

/// The one device gets its own value if it is listed, and otherwise zeros.
Values import_permute(const SourceOp& source) {
  return source.properties.integers("source_target_pairs").empty() ? zeros(source)
                                                                   : source.parts_of(0, 1);
}

/// An array like x, with `size` copies of `fill` along the axis.
Value filler(Builder& builder, Value x, Value fill, std::size_t axis, std::int64_t size) {
  Shape shape = x->shape();
  shape.at(axis) = size;
  return builder.broadcast(fill, shape);
}

/// Gives each element a row of its own, fills the rows, and joins them.
Value pad_interior(Builder& builder, Value x, Value fill, std::size_t axis, std::int64_t gap) {
  Shape shape = x->shape();
  Shape rows = {shape.begin(), shape.begin() + axis + 1};
  rows.push_back(1);
  rows.insert(rows.end(), shape.begin() + axis + 1, shape.end());
  const Value alone = builder.reshape(x, rows);
  const Value filled =
      builder.concatenate({alone, filler(builder, alone, fill, axis + 1, gap)}, axis + 1);
  shape[axis] *= gap + 1;
  return builder.slice(builder.reshape(filled, shape), axis, 0, shape[axis] - gap);
}

}  // namespace

Value pad(Builder& builder, Value x, Value fill, std::span<const Padding> padding) {
  for (const auto [axis, amounts] : std::views::enumerate(padding)) {
    if (amounts.interior != 0 && x->shape().at(axis) > 1)
      x = pad_interior(builder, x, fill, axis, amounts.interior);
  }
  // The first axis is joined last, so that its padding is whole rows.
  for (std::size_t axis = padding.size(); axis-- > 0;) {
    const auto [low, high, interior] = padding[axis];
    if (low == 0 && high == 0) continue;
    const std::int64_t size = x->shape().at(axis);
    const std::int64_t total = low + size + high;
    const std::int64_t before = std::clamp<std::int64_t>(low, 0, std::max<std::int64_t>(total, 0));
    const std::int64_t start = std::clamp<std::int64_t>(-low, 0, size);
    const std::int64_t kept = std::min(size - start, total - before);
    x = builder.concatenate(
        {filler(builder, x, fill, axis, before), builder.slice(x, axis, start, kept),
         filler(builder, x, fill, axis, total - before - kept)},
        axis);
  }
  return x;
}

Values zeros(const SourceOp& source) {
  Values values;
  for (const ir::Type& type : source.results)
    values.push_back(source.builder.splat(type.shape, {type.element, 0}));
  return values;
}

Handlers movement_handlers() {
  return {
      {"broadcast", import_broadcast},
      {"broadcast_in_dim", import_broadcast_in_dim},
      {"collective_permute", import_permute},
      {"concatenate", import_concatenate},
      {"constant", import_constant},
      {"get_dimension_size", import_dimension_size},
      {"iota", import_iota},
      {"pad", import_pad},
      {"partition_id", zeros},
      {"replica_id", zeros},
      {"reshape", import_reshape},
      {"reverse", import_reverse},
      {"slice", import_slice},
      {"transpose", import_transpose},
  };
}

}  // namespace pjrun::import
