#include "compiler/expand/fourier.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <mdspan>
#include <numbers>
#include <ranges>
#include <utility>

#include "stablehlo/rewrite/tensor_ops.h"

namespace pjrun::bytecode {
namespace {

// A length with a larger prime factor becomes a convolution of a longer one.
constexpr std::int64_t max_prime_factor = 128;
constexpr std::int64_t max_radix = 8;
constexpr std::int64_t shortest_halved_signal = 128;

enum FftType { complex_forward, complex_inverse, real_forward, real_inverse };

// A signal has a first axis for its parts: the real one, and the imaginary one unless it is zero.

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

auto indices_below(std::int64_t count) { return std::views::iota(std::int64_t{0}, count); }

/// Multiplying by exp(sign 2 pi i row column / length), as [result's part, row, signal's part,
/// column].
Tensor roots_of_unity(const Tensor& signal, std::int64_t rows, std::int64_t columns,
                      std::int64_t length, int sign) {
  const std::int64_t parts = signal.size(0);
  const Shape shape = {2, rows, parts, columns};
  std::vector<double> values(element_count(shape));
  const std::mdspan table(values.data(), 2, rows, parts, columns);
  for (const auto [to, row, from, column] : std::views::cartesian_product(
           indices_below(2), indices_below(rows), indices_below(parts), indices_below(columns))) {
    const std::int64_t turn = row * column % length;
    const double angle =
        sign * 2 * std::numbers::pi * static_cast<double>(turn) / static_cast<double>(length);
    const double value =
        to == from ? std::cos(angle) : static_cast<double>(to - from) * std::sin(angle);
    table[to, row, from, column] = 4 * turn % length == 0 ? std::round(value) : value;
  }
  return signal.graph().constant(cast(Array(shape, values), signal.element()));
}

/// Stockham's algorithm, down the columns of [parts, length, width].
Tensor transform_columns(const Tensor& x, int sign) {
  const std::int64_t length = x.size(1);
  const std::int64_t width = x.size(2);
  const std::int64_t radix = length == 1 ? 1 : radix_for(length);
  const std::int64_t rest = length / radix;
  const std::int64_t terms = x.size(0) * radix;
  const Tensor y =
      reshape(matmul(reshape(roots_of_unity(x, radix, radix, radix, sign), {2 * radix, terms}),
                     reshape(x, {terms, rest * width})),
              {2, radix, rest, width});
  if (rest == 1) return reshape(y, {2, length, width});
  const Tensor twiddles = roots_of_unity(y, rest, radix, length, sign);
  const auto term = [&](std::int64_t part) {
    return reshape(slice(twiddles, 2, part, part + 1), {2, rest, radix, 1}) *
           transpose(slice(y, 0, part, part + 1), {0, 2, 1, 3});
  };
  return reshape(transform_columns(reshape(term(0) + term(1), {2, rest, radix * width}), sign),
                 {2, length, width});
}

/// The product of two signals of [parts, length, width], of which the second has a width of 1.
Tensor times_signal(const Tensor& x, const Tensor& factors) {
  const auto part = [](const Tensor& signal, std::int64_t i) { return slice(signal, 0, i, i + 1); };
  const Tensor by_real = part(x, 0) * factors;
  if (x.size(0) == 1) return by_real;
  return by_real + part(x, 1) * concatenate({-part(factors, 1), part(factors, 0)}, 0);
}

/// Bluestein's algorithm: with chirps on each side, any transform is a convolution.
Tensor transform_any_columns(const Tensor& x, int sign) {
  const std::int64_t length = x.size(1);
  if (is_smooth(length)) return transform_columns(x, sign);
  const auto padded =
      static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * length)));
  std::vector<double> chirp(2 * length);
  std::vector<double> filter(2 * padded);
  for (std::int64_t i = 0; i < length; ++i) {
    const double angle = sign * std::numbers::pi * static_cast<double>(i * i % (2 * length)) /
                         static_cast<double>(length);
    chirp[i] = std::cos(angle);
    chirp[length + i] = std::sin(angle);
    for (const std::int64_t at : {i, (padded - i) % padded}) {
      filter[at] = std::cos(angle) / static_cast<double>(padded);
      filter[padded + at] = -std::sin(angle) / static_cast<double>(padded);
    }
  }
  const auto signal = [&](const std::vector<double>& values) {
    return x.graph().constant(cast(Array({2, std::ssize(values) / 2, 1}, values), x.element()));
  };
  const Tensor chirps = signal(chirp);
  const Tensor spectrum = transform_columns(
      pad(times_signal(x, chirps), {0, 0, 0}, {0, padded - length, 0}, {0, 0, 0}), -1);
  const Tensor convolved =
      transform_columns(times_signal(spectrum, transform_columns(signal(filter), -1)), 1);
  return times_signal(slice(convolved, 1, 0, length), chirps);
}

/// The first length / 2 + 1 frequencies of real columns, from a transform of half their length. Its
/// real part is the even samples, and its imaginary part the odd ones.
Tensor transform_real_columns(const Tensor& x) {
  const std::int64_t half = x.size(1) / 2;
  const Tensor mixed =
      transform_any_columns(transpose(reshape(x, {half, 2, x.size(2)}), {1, 0, 2}), -1);
  const Tensor wrapped = concatenate({mixed, slice(mixed, 1, 0, 1)}, 1);
  const Tensor mirror = reverse(wrapped, {1});
  // Each result is a sum of the two parts of its own frequency, and of the opposite one's.
  const auto term = [&](const Tensor& signal, std::int64_t part, const auto& factors_at) {
    std::vector<double> values(2 * (half + 1));
    for (std::int64_t k = 0; k <= half; ++k) {
      const double angle = std::numbers::pi * static_cast<double>(k) / static_cast<double>(half);
      std::tie(values[k], values[half + 1 + k]) =
          factors_at(std::cos(angle) / 2, std::sin(angle) / 2);
    }
    return x.graph().constant(cast(Array({2, half + 1, 1}, values), x.element())) *
           slice(signal, 0, part, part + 1);
  };
  return term(wrapped, 0, [](double c, double s) { return std::pair(0.5 - s, -c); }) +
         term(wrapped, 1, [](double c, double s) { return std::pair(c, 0.5 - s); }) +
         term(mirror, 0, [](double c, double s) { return std::pair(0.5 + s, c); }) +
         term(mirror, 1, [](double c, double s) { return std::pair(c, -0.5 - s); });
}

/// Swaps the middle axes of [parts, rows, columns, rest].
Tensor swapped(const Tensor& x) { return transpose(x, {0, 2, 1, 3}); }

/// Gives the first `kept` results along the axis.
Tensor transform(const Tensor& x, std::size_t axis, std::int64_t kept, int sign) {
  Shape shape = x.shape();
  const std::int64_t parts = std::exchange(shape[0], 2);
  const std::int64_t length = std::exchange(shape[axis], kept);
  const std::int64_t after = stride_of(x, axis);
  const std::int64_t before = stride_of(x, 0) / length / after;
  const Tensor columns =
      reshape(swapped(reshape(x, {parts, before, length, after})), {parts, length, before * after});
  const bool is_halved =
      parts == 1 && length % 2 == 0 && length >= shortest_halved_signal && kept <= length / 2 + 1;
  const Tensor done =
      is_halved ? transform_real_columns(columns) : transform_any_columns(columns, sign);
  return reshape(swapped(reshape(slice(done, 1, 0, kept), {2, kept, before, after})), shape);
}

/// A real signal's spectrum is real at its start and its middle. A NaN must not count there.
Tensor with_real_ends(const Tensor& half, std::size_t axis, std::int64_t length) {
  const Tensor frequency = half.graph().iota(half.shape(), axis);
  const Tensor is_end = equal(frequency, 0) | equal(frequency * 2, static_cast<double>(length));
  return where(is_end & equal(half.graph().iota(half.shape(), 0), 1), 0, half);
}

/// The whole spectrum of a real signal, from its first half.
Tensor mirrored(const Tensor& half, std::size_t axis, std::int64_t length) {
  const Tensor other =
      reverse(slice(half, axis, 1, (length + 1) / 2), {static_cast<std::int64_t>(axis)});
  return concatenate({half, concatenate({slice(other, 0, 0, 1), -slice(other, 0, 1, 2)}, 0)}, axis);
}

}  // namespace

std::optional<Tensors> expand_fft(Graph& graph, Op& op) {
  if (!op.is("fft_v1")) return std::nullopt;
  const Properties properties(graph.module(), op);
  const Tensor operand(graph, op.operands.at(0));
  const TensorType result = Tensor(graph, op.results.at(0)).type();
  const Shape lengths = properties.integers("fft_length");
  if (element_count(operand.shape()) == 0 || element_count(result.shape) == 0)
    return Tensors{broadcast(graph.full({{}, result.element}, 0), result.shape)};

  const std::int64_t type = properties.integer("fft_type");
  const Tensor whole = reshape(operand, joined({1}, operand.shape()));
  Tensor x = type == real_forward ? whole : concatenate({real(whole), imaginary(whole)}, 0);
  const bool inverse = type == complex_inverse || type == real_inverse;
  const std::size_t last = operand.shape().size();
  for (std::size_t axis = last + 1 - lengths.size(); axis <= last; ++axis) {
    if (type == real_inverse && axis == last)
      x = mirrored(with_real_ends(x, last, lengths.back()), last, lengths.back());
    x = transform(x, axis, result.shape.at(axis - 1), inverse ? 1 : -1);
  }
  if (type == real_forward && lengths.size() == 1) x = with_real_ends(x, last, lengths.back());
  if (inverse) x = x * (1 / static_cast<double>(element_count(lengths)));
  const auto part = [&](std::int64_t i) { return reshape(slice(x, 0, i, i + 1), result.shape); };
  return Tensors{type == real_inverse ? part(0)
                                      : graph.value("complex_v1", {part(0), part(1)}, result)};
}

}  // namespace pjrun::bytecode
