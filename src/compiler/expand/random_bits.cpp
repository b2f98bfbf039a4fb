#include "compiler/expand/random_bits.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "array/element_traits.h"
#include "plan/runtime_calls.h"
#include "stablehlo/rewrite/tensor_ops.h"
#include "stablehlo/rewrite/threefry.h"

// A state is uint64: a key, and then a counter of one or two words.

namespace pjrun::bytecode {
namespace {

constexpr std::uint64_t three_fry_algorithm = 1;
constexpr std::uint64_t uniform_distribution = 1;

Tensor low_word(const Tensor& x) { return convert(x, ElementType::uint32); }
Tensor high_word(const Tensor& x) { return low_word(binary("shift_right_logical_v1", x, 32)); }
Tensor joined_words(const Tensor& low, const Tensor& high) {
  return convert(low, ElementType::uint64) |
         binary("shift_left_v1", convert(high, ElementType::uint64), 32);
}

Tensor counting(Graph& graph, std::int64_t count) {
  return convert(graph.iota({count}, 0), ElementType::uint64);
}

/// Takes turns among the parts along one axis.
Tensor interleaved(Tensors parts, std::size_t axis) {
  Shape shape = parts[0].shape();
  Shape apart(shape.begin(), shape.begin() + axis + 1);
  apart.push_back(1);
  apart.append_range(std::span(shape).subspan(axis + 1));
  for (Tensor& part : parts) part = reshape(part, apart);
  shape[axis] *= std::ssize(parts);
  return reshape(concatenate(parts, axis + 1), shape);
}

struct Generated {
  Tensor state;
  /// uint64 if that was asked for, and otherwise uint32.
  Tensor bits;
};

Generated generate_by_threefry(const Tensor& state, const Shape& shape, bool is_64_bits) {
  // Each counter gives two words. They are neighbours along the first even axis, or else the
  // longest.
  Shape halves = shape.empty() ? Shape{1} : shape;
  auto split = std::ranges::find_if(halves, [](std::int64_t size) { return size % 2 == 0; });
  if (split == halves.end()) split = std::ranges::max_element(halves);
  const std::size_t axis = split - halves.begin();
  const std::int64_t length = *split;
  if (!is_64_bits) *split = (length + 1) / 2;

  const Tensor key = broadcast(reshape(slice(state, 0, 0, 1), {}), halves);
  const Tensor start = slice(state, 0, 1, 2);
  const Tensor counters = reshape(start + counting(state.graph(), element_count(halves)), halves);
  const Tensors words =
      threefry({low_word(key), high_word(key), low_word(counters), high_word(counters)});
  return {concatenate({slice(state, 0, 0, 1), start + static_cast<double>(element_count(halves)),
                       slice(state, 0, 2, state.size(0))},
                      0),
          reshape(is_64_bits ? joined_words(words[0], words[1])
                             : slice(interleaved(words, axis), axis, 0, length),
                  shape)};
}

/// Philox-4x32 with 10 rounds, of Salmon et al., "Parallel random numbers: as easy as 1, 2, 3".
Tensors philox(Tensors x, Tensor key_low, Tensor key_high) {
  for (int round = 0; round < 10; ++round) {
    const Tensor first = convert(x[0], ElementType::uint64) * 0xD2511F53;
    const Tensor second = convert(x[2], ElementType::uint64) * 0xCD9E8D57;
    x = {high_word(second) ^ x[1] ^ key_low, low_word(second), high_word(first) ^ x[3] ^ key_high,
         low_word(first)};
    key_low = key_low + 0x9E3779B9;
    key_high = key_high + 0xBB67AE85;
  }
  return x;
}

Generated generate_by_philox(const Tensor& state, const Shape& shape, bool is_64_bits) {
  const std::int64_t count = element_count(shape);
  const std::int64_t blocks = is_64_bits ? (count + 1) / 2 : (count + 3) / 4;
  const Tensor key = slice(state, 0, 0, 1);
  const Tensor low = slice(state, 0, 1, 2);
  // In a state of two words, the key is the counter's high word too.
  const Tensor high = state.size(0) == 3 ? slice(state, 0, 2, 3) : key;
  const auto advanced = [&](const Term& steps) {
    const Tensor sum = low + steps;
    return Tensors{sum, high + convert(sum < low, ElementType::uint64)};
  };
  const Tensors counters = advanced(counting(state.graph(), blocks));
  Tensors words = philox({low_word(counters[0]), high_word(counters[0]), low_word(counters[1]),
                          high_word(counters[1])},
                         low_word(key), high_word(key));
  if (is_64_bits) words = {joined_words(words[0], words[1]), joined_words(words[2], words[3])};
  return {slice(concatenate(joined({key}, advanced(static_cast<double>(blocks))), 0), 0, 0,
                state.size(0)),
          reshape(slice(interleaved(words, 0), 0, 0, count), shape)};
}

Tensors expand_generator(Graph& graph, const Op& op) {
  Module& module = graph.module();
  const Tensor state(graph, op.operands.at(0));
  const TensorType result = Tensor(graph, op.results.at(1)).type();
  const std::size_t bytes = byte_size(result.element);
  const bool is_threefry =
      open(module, property(module, op, "rng_algorithm"), AttributeCode::rng_algorithm).varint() ==
      three_fry_algorithm;
  if (state.element() != ElementType::uint64 ||
      (state.shape() != Shape{2} && state.shape() != Shape{3}))
    fail(ErrorCode::unimplemented, "a random generator's state must be two or three uint64");
  const Generated generated =
      (is_threefry ? generate_by_threefry : generate_by_philox)(state, result.shape, bytes == 8);
  const Tensor bits =
      bytes >= 4 ? generated.bits
                 : convert(generated.bits, bytes == 2 ? ElementType::uint16 : ElementType::uint8);
  return {generated.state, bitcast(bits, result.element)};
}

/// From 0 up to 1, which is left out.
Tensor as_fraction(const Tensor& bits) {
  return convert(binary("shift_right_logical_v1", bits, 11), ElementType::float64) * 0x1p-53;
}

Tensor expand_stateful(Graph& graph, const Op& op) {
  Module& module = graph.module();
  const Tensor a(graph, op.operands.at(0));
  const Tensor b(graph, op.operands.at(1));
  const TensorType result = Tensor(graph, op.results.at(0)).type();
  const Tensor state =
      custom_call(next_seed_target, {graph.index(0)}, {{{2}, ElementType::uint64}})[0];
  set_property(module, graph.last_op(), "has_side_effect",
               make_enum(module, AttributeCode::boolean, 1));
  const Generated first = generate_by_threefry(state, result.shape, /*is_64_bits=*/true);
  if (!traits(result.element).is_inexact())
    return a + convert(binary("remainder_v1", first.bits,
                              convert(b, ElementType::uint64) - convert(a, ElementType::uint64)),
                       result.element);

  const auto wide = [](const Tensor& x) { return convert(x, ElementType::float64); };
  if (open(module, property(module, op, "rng_distribution"), AttributeCode::rng_distribution)
          .varint() == uniform_distribution) {
    const Tensor value =
        convert(wide(a) + (wide(b) - wide(a)) * as_fraction(first.bits), result.element);
    // Rounding may reach the upper end, which is left out.
    return where(equal(value, b), a, value);
  }
  // Box and Muller's method.
  const Tensor radius = sqrt(-2 * unary("log_v1", 1 - as_fraction(first.bits)));
  const Tensor angle = 2 * std::numbers::pi *
                       as_fraction(generate_by_threefry(first.state, result.shape, true).bits);
  return convert(wide(a) + wide(b) * radius * unary("cosine_v1", angle), result.element);
}

}  // namespace

std::optional<Tensors> expand_random_bits(Graph& graph, Op& op) {
  if (op.is("rng_bit_generator_v1")) return expand_generator(graph, op);
  if (op.is("rng_v1")) return Tensors{expand_stateful(graph, op)};
  return std::nullopt;
}

}  // namespace pjrun::bytecode
