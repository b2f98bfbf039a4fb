#include "stablehlo/rewrite/packed_main.h"

#include <ranges>

#include "array/element_traits.h"
#include "stablehlo/bytecode/functions.h"
#include "stablehlo/rewrite/tensor_ops.h"
#include "support/code_table.h"

namespace pjrun::bytecode {
namespace {

constexpr std::string_view unpacked_main = "pjrun.unpacked";

ElementType unsigned_of_size(std::size_t bytes) {
  return bytes == 1 ? ElementType::uint8 : ElementType::uint16;
}

/// Between widths, the narrower type has a last axis that makes up the wider.
Tensor bitcast_to(const Tensor& x, const TensorType& type) {
  return x.graph().value("bitcast_convert_v1", {x}, type);
}

/// The bytes that the host would hold, as uint32 with the last one filled up.
Tensor to_words(const Tensor& array) {
  const std::int64_t count = element_count(array.shape());
  if (second_for(complex_parts, array.element())) {
    const Tensor column = reshape(array, {count, 1});
    return to_words(concatenate({real(column), imaginary(column)}, 1));
  }
  const Tensor x = reshape(array, {count});
  const std::size_t size = byte_size(x.element());
  if (size == 4) return bitcast(x, ElementType::uint32);
  if (size == 8) return reshape(bitcast_to(x, {{count, 2}, ElementType::uint32}), {2 * count});
  const std::int64_t in_a_word = size == 1 ? 4 : 2;
  const std::int64_t words = (count + in_a_word - 1) / in_a_word;
  const Tensor bits = x.element() == ElementType::boolean ? convert(x, ElementType::uint8)
                                                          : bitcast(x, unsigned_of_size(size));
  return bitcast_to(reshape(pad(bits, {0}, {words * in_a_word - count}, {0}), {words, in_a_word}),
                    {{words}, ElementType::uint32});
}

Tensor from_words(const Tensor& words, const TensorType& type) {
  const std::int64_t count = element_count(type.shape);
  if (const auto part = second_for(complex_parts, type.element)) {
    const Tensor pairs = from_words(words, {{count, 2}, *part});
    return words.graph().value(
        "complex_v1",
        {reshape(slice(pairs, 1, 0, 1), type.shape), reshape(slice(pairs, 1, 1, 2), type.shape)},
        type);
  }
  const std::size_t size = byte_size(type.element);
  if (size == 4) return reshape(bitcast(words, type.element), type.shape);
  if (size == 8)
    return reshape(bitcast_to(reshape(words, {count, 2}), {{count}, type.element}), type.shape);
  const std::int64_t in_a_word = size == 1 ? 4 : 2;
  const Tensor all = bitcast_to(words, {{words.size(0), in_a_word}, unsigned_of_size(size)});
  const Tensor bits =
      reshape(slice(reshape(all, {words.size(0) * in_a_word}), 0, 0, count), type.shape);
  return type.element == ElementType::boolean ? convert(bits, type.element)
                                              : bitcast(bits, type.element);
}

Tensor pack(const Block& block, const Tensors& arrays) {
  if (!block.is_packed()) return arrays.at(block.members[0]);
  Tensors parts;
  for (const std::size_t member : block.members) parts.push_back(to_words(arrays.at(member)));
  return concatenate(parts, 0);
}

Tensor unpack(const Block& block, const Tensor& packed, std::size_t place, const TensorType& type) {
  if (!block.is_packed()) return packed;
  const std::size_t end =
      place + 1 < block.offsets.size() ? block.offsets[place + 1] : block.type.byte_size();
  return from_words(slice(packed, 0, static_cast<std::int64_t>(block.offsets[place] / 4),
                          static_cast<std::int64_t>(end / 4)),
                    type);
}

std::vector<TensorType> tensor_types(const Module& module, const std::vector<TypeId>& ids) {
  std::vector<TensorType> types;
  for (const TypeId id : ids) types.push_back(tensor_type(module, id).value());
  return types;
}

}  // namespace

void pack_main(Module& module, const CallLayout& layout) {
  const FunctionType type = rename_main(module, unpacked_main);
  const std::vector<TensorType> argument_types = tensor_types(module, type.parameters);
  std::vector<TensorType> block_types;
  std::vector<AttributeId> attributes;
  for (const CallLayout::Parameter& parameter : layout.parameters) {
    block_types.push_back({parameter.type.shape(), parameter.type.element()});
    Dictionary entries;
    if (parameter.source == Source::result)
      entries = {{"tf.aliasing_output", make_int32(module, static_cast<int>(parameter.output))}};
    attributes.push_back(make_dictionary(module, entries));
  }

  std::vector<Op> outside;
  Graph graph(module, outside, module.top.location);
  Region body = graph.region(block_types, [&](const Tensors& blocks) {
    std::vector<std::optional<Tensor>> given(argument_types.size());
    for (const auto& [parameter, block] : std::views::zip(layout.parameters, blocks)) {
      for (const auto& [place, member] : std::views::enumerate(parameter.members))
        given.at(member) = unpack(parameter, block, place, argument_types[member]);
    }
    Tensors arguments;
    for (const auto& [argument, its_type] : std::views::zip(given, argument_types)) {
      // Only an empty array is in no block.
      arguments.push_back(argument ? *argument
                                   : graph.constant(Array({its_type.element, its_type.shape})));
    }
    const Tensors results = graph.add("call_v1", arguments, tensor_types(module, type.results),
                                      {make_string(module, unpacked_main)});
    Tensors outputs;
    for (const Block& output : layout.outputs) outputs.push_back(pack(output, results));
    return outputs;
  });
  set_property(module, add_function(module, "main", std::move(body)), "arg_attrs",
               make_array(module, attributes));
}

}  // namespace pjrun::bytecode
