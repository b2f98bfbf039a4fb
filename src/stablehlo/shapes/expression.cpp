#include "stablehlo/shapes/expression.h"

#include <algorithm>

#include "stablehlo/text/scanner.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun {
namespace {

constexpr std::size_t max_expression_length = 1000;
constexpr std::int64_t max_exponent = 63;

/// Evaluates as it parses. A variable with no value counts as 1, and is recorded.
class Evaluator {
 public:
  Evaluator(std::string_view text, const Dimensions& values)
      : text_(text), scanner_(text), values_(values) {
    require(text.size() <= max_expression_length);
    value = sum();
    require(scanner_.done());
  }

  std::int64_t value;
  std::set<std::string> unknown;

 private:
  void require(bool understood) const {
    if (!understood) reject("cannot evaluate the dimension '{}'", printable(text_));
  }

  std::int64_t times(std::int64_t a, std::int64_t b) const {
    require(!__builtin_mul_overflow(a, b, &a));
    return a;
  }

  std::int64_t sum() {
    std::int64_t total = scanner_.peek() == "-" ? 0 : product();
    while (scanner_.peek() == "+" || scanner_.peek() == "-") {
      const int sign = scanner_.next() == "-" ? -1 : 1;
      require(!__builtin_add_overflow(total, times(sign, product()), &total));
    }
    return total;
  }

  std::int64_t product() {
    std::int64_t total = 1;
    do {
      const std::int64_t base = atom();
      const std::int64_t exponent = scanner_.accept("^") ? atom() : 1;
      require(exponent <= max_exponent);
      for (std::int64_t i = 0; i < exponent; ++i) total = times(total, base);
    } while (scanner_.accept("*"));
    return total;
  }

  std::int64_t apply(std::string_view function) {
    const std::int64_t a = sum();
    const std::int64_t b = scanner_.accept(",") ? sum() : 0;
    require(scanner_.accept(")"));
    if (function == "max" || function == "non_negative") return std::max(a, b);
    if (function == "min") return std::min(a, b);
    require((function == "mod" || function == "floordiv") && (b != 0 || !unknown.empty()) &&
            a != INT64_MIN);
    if (b == 0) return 0;
    const std::int64_t quotient = a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
    return function == "mod" ? a - times(quotient, b) : quotient;
  }

  std::int64_t atom() {
    if (scanner_.accept("-")) return times(-1, atom());
    if (scanner_.accept("(")) {
      const std::int64_t inner = sum();
      require(scanner_.accept(")"));
      return inner;
    }
    require(!scanner_.done());
    const std::string_view word = scanner_.next();
    if (const auto number = parse_number<std::int64_t>(word)) return *number;
    if (scanner_.accept("(")) return apply(word);
    if (const auto known = values_.find(word); known != values_.end()) return known->second;
    unknown.emplace(word);
    return 1;
  }

  std::string_view text_;
  text::Scanner scanner_;
  const Dimensions& values_;
};

}  // namespace

std::optional<std::int64_t> evaluate_dimension(std::string_view expression,
                                               const Dimensions& values) {
  const Evaluator evaluator(expression, values);
  return evaluator.unknown.empty() ? std::optional(evaluator.value) : std::nullopt;
}

std::set<std::string> variables_in(std::string_view expression) {
  return expression == any_size ? std::set<std::string>() : Evaluator(expression, {}).unknown;
}

}  // namespace pjrun
