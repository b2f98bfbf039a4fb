#include "program/rewrite/fourier.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "array/element_traits.h"
#include "base/code_table.h"
#include "program/rewrite/tensor_ops.h"

namespace pjrun::bytecode {
namespace {

// Past these, the plugin's own FFT is faster.
constexpr std::int64_t max_elements = 1 << 15;
constexpr std::int64_t max_prime_factor = 128;
constexpr std::int64_t max_radix = 8;

enum FftType { complex_forward, complex_inverse, real_forward, real_inverse };

struct Parts {
  Tensor real;
  Tensor imaginary;

  template <class Change>
  Parts each(const Change& change) const {
    return {change(real), change(imaginary)};
  }
};

/// The largest factor up to `max_radix`, or else the smallest.
std::int64_t radix_for(std::int64_t length) {
  for (std::int64_t radix = max_radix; radix > 1; --radix) {
    if (length % radix == 0) return radix;
  }
  std::int64_t radix = max_radix;
  while (length % radix != 0) ++radix;
  return radix;
}

bool is_smooth(std::int64_t length) {
  return length == 1 ||
         (radix_for(length) <= max_prime_factor && is_smooth(length / radix_for(length)));
}

/// exp(sign 2 pi i row column / length).
Parts roots_of_unity(const Tensor& like, std::int64_t rows, std::int64_t columns,
                     std::int64_t length, int sign) {
  const auto table = [&](double (*wave)(double), double scale) {
    std::vector<double> values;
    for (std::int64_t i = 0; i < rows * columns; ++i) {
      const std::int64_t turn = i / columns * (i % columns) % length;
      const double value = scale * wave(2 * std::numbers::pi * static_cast<double>(turn) /
                                        static_cast<double>(length));
      values.push_back(4 * turn % length == 0 ? std::round(value) : value);
    }
    return like.graph().constant(cast(Array({rows, columns}, values), like.element()));
  };
  return {table(std::cos, 1), table(std::sin, sign)};
}

template <class Multiply>
Parts times(const Parts& a, const Parts& b, const Multiply& multiply) {
  return {multiply(a.real, b.real) - multiply(a.imaginary, b.imaginary),
          multiply(a.real, b.imaginary) + multiply(a.imaginary, b.real)};
}

/// Stockham's algorithm, down the columns of a matrix.
Parts transform_columns(const Parts& x, int sign) {
  const std::int64_t length = x.real.size(0);
  const std::int64_t width = x.real.size(1);
  if (length == 1) return x;
  const std::int64_t radix = radix_for(length);
  const std::int64_t rest = length / radix;
  const auto as = [](const Shape& shape) {
    return [shape](const Tensor& part) { return reshape(part, shape); };
  };

  Parts y = times(roots_of_unity(x.real, radix, radix, radix, sign),
                  x.each(as({radix, rest * width})), matrix_product);
  if (rest == 1) return y;
  y = times(y.each(as({radix, rest, width})),
            roots_of_unity(x.real, radix, rest, length, sign).each(as({radix, rest, 1})),
            std::multiplies());
  y = y.each([](const Tensor& part) { return transpose(part, {1, 0, 2}); });
  return transform_columns(y.each(as({rest, radix * width})), sign).each(as({length, width}));
}

Parts transform(const Parts& x, std::size_t axis, int sign) {
  const Shape shape = x.real.shape();
  const std::int64_t before =
      element_count({shape.begin(), shape.begin() + static_cast<std::ptrdiff_t>(axis)});
  const std::int64_t length = shape[axis];
  const std::int64_t after = element_count(shape) / before / length;
  const Parts columns = x.each([&](const Tensor& part) {
    return reshape(transpose(reshape(part, {before, length, after}), {1, 0, 2}),
                   {length, before * after});
  });
  return transform_columns(columns, sign).each([&](const Tensor& part) {
    return reshape(transpose(reshape(part, {length, before, after}), {1, 0, 2}), shape);
  });
}

/// The whole spectrum of a real signal, from its first half.
Parts mirrored(const Parts& half, std::size_t axis, std::int64_t length) {
  const auto whole = [&](const Tensor& part, double sign) {
    return concatenate({part, sign * reverse(slice(part, axis, 1, (length + 1) / 2),
                                             {static_cast<std::int64_t>(axis)})},
                       axis);
  };
  return {whole(half.real, 1), whole(half.imaginary, -1)};
}

}  // namespace

std::optional<Tensors> inline_fft(Graph& graph, Op& op) {
  if (!op.is("fft_v1")) return std::nullopt;
  const Properties properties(graph.module(), op);
  const Tensor operand(graph, op.operands.at(0));
  const TensorType result = Tensor(graph, op.results.at(0)).type();
  const Shape lengths = properties.integers("fft_length");
  const std::int64_t count = element_count(operand.shape());
  if (count == 0 || count > max_elements || element_count(lengths) == 0 ||
      !std::ranges::all_of(lengths, is_smooth))
    return std::nullopt;

  const std::int64_t type = properties.integer("fft_type");
  const TensorType part = {
      operand.shape(), second_for(complex_parts, operand.element()).value_or(operand.element())};
  Parts x = type == real_forward ? Parts{operand, graph.full(part, 0)}
                                 : Parts{graph.value("real_v1", {operand}, part),
                                         graph.value("imag_v1", {operand}, part)};
  const bool inverse = type == complex_inverse || type == real_inverse;
  const std::size_t last = part.shape.size() - 1;
  for (std::size_t axis = part.shape.size() - lengths.size(); axis <= last; ++axis) {
    if (type == real_inverse && axis == last) x = mirrored(x, last, lengths.back());
    x = transform(x, axis, inverse ? 1 : -1);
  }
  if (inverse)
    x = x.each([&](const Tensor& values) {
      return values * (1 / static_cast<double>(element_count(lengths)));
    });
  if (type == real_inverse) return Tensors{x.real};
  x = x.each([&](const Tensor& values) { return slice(values, last, 0, result.shape.at(last)); });
  return Tensors{graph.value("complex_v1", {x.real, x.imaginary}, result)};
}

}  // namespace pjrun::bytecode
