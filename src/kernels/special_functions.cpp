#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "kernels/builtins.h"

namespace pjrun::kernels {
namespace {

double log_gamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

double digamma(double x) {
  using std::numbers::pi;
  if (x == 0) return -1 / x;
  if (x < 0)
    return x == std::floor(x) ? NAN : digamma(1 - x) - pi / std::tan(pi * (x - std::round(x)));
  // The recurrence, up to where the asymptotic series is exact in double.
  double shift = 0;
  while (x < 16) shift += 1 / std::exchange(x, x + 1);
  double series = 0;
  for (const double coefficient :
       {-691.0 / 32760, 1.0 / 132, -1.0 / 240, 1.0 / 252, -1.0 / 120, 1.0 / 12})
    series = (series + coefficient) / (x * x);
  return std::log(x) - 0.5 / x - series - shift;
}

template <class T>
void transform_as(const CustomCall& call, double (*function)(double)) {
  const std::span<T> results = call.result<T>(0);
  const std::span<const T> values = call.argument<T>(0);
  for (std::size_t i = 0; i < std::min(results.size(), values.size()); ++i)
    results[i] = static_cast<T>(function(values[i]));
}

template <double (*Function)(double)>
void elementwise(const CustomCall& call) {
  call.argument_buffer(0).element == ElementType::float64 ? transform_as<double>(call, Function)
                                                          : transform_as<float>(call, Function);
}

}  // namespace

std::optional<Builtin> find_special_function(std::string_view target) {
  if (target == "cpu_lgamma_ffi") return Builtin{elementwise<log_gamma>};
  if (target == "cpu_digamma_ffi") return Builtin{elementwise<digamma>};
  return std::nullopt;
}

}  // namespace pjrun::kernels
