#include "stablehlo/shapes/solve.h"

#include <algorithm>
#include <format>
#include <map>

#include "stablehlo/shapes/expression.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun {
namespace {

/// One symbolic dimension of an argument, and the size that it was given.
struct Equation {
  std::size_t input;
  std::size_t axis;
  std::string_view expression;
  std::int64_t size;
};

class Solver {
 public:
  Solver(const Leaves& inputs, std::span<const Shape> shapes) : inputs_(inputs), shapes_(shapes) {
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      const std::vector<std::string>& dimensions = inputs[input].dimensions;
      for (std::size_t axis = 0; axis < dimensions.size(); ++axis) {
        if (dimensions[axis] != any_size)
          open_.push_back({input, axis, dimensions[axis], shapes[input].at(axis)});
      }
    }
  }

  /// What it cannot solve is left to the program's own assertions.
  Dimensions solve() && {
    while (std::erase_if(open_, [this](const Equation& equation) { return settle(equation); }) !=
           0) {
    }
    return std::move(values_);
  }

 private:
  std::string describe(const Equation& equation) const {
    const Leaf& leaf = inputs_[equation.input];
    return std::format("{} is {} and was given {}", inputs_.describe(equation.input),
                       describe_type(leaf),
                       to_string(ArrayType(leaf.type.element(), shapes_[equation.input])));
  }

  void check(const Equation& equation, std::int64_t implied) const {
    if (implied == equation.size) return;
    std::vector<std::string> sources;
    for (const std::string& variable : variables_in(equation.expression)) {
      sources.push_back(std::format("{} is {} because {}", variable, values_.at(variable),
                                    describe(sources_.at(variable))));
    }
    reject("the shapes disagree: {}, so its axis {} should be {}; {}", describe(equation),
           equation.axis, implied, join(sources, "; "));
  }

  bool settle(const Equation& equation) {
    std::set<std::string> unknown = variables_in(equation.expression);
    std::erase_if(unknown, [this](const std::string& name) { return values_.contains(name); });
    if (unknown.empty()) check(equation, *evaluate_dimension(equation.expression, values_));
    if (unknown.size() != 1) return unknown.empty();

    // JAX, too, solves only where the one unknown appears linearly, outside any function.
    const std::string& variable = *unknown.begin();
    if (appears_in_function(equation.expression, variable)) return false;
    const auto at = [&](std::int64_t value) {
      Dimensions trial = values_;
      trial[variable] = value;
      return *evaluate_dimension(equation.expression, trial);
    };
    const std::int64_t offset = at(0);
    const std::int64_t slope = at(1) - offset;
    if (slope == 0 || at(2) != offset + 2 * slope) return false;
    const std::int64_t value = (equation.size - offset) / slope;
    if (value < 1 || at(value) != equation.size) {
      reject("{}, and no whole {} of at least 1 makes {} equal {}", describe(equation), variable,
             printable(equation.expression), equation.size);
    }
    values_[variable] = value;
    sources_.emplace(variable, equation);
    return true;
  }

  static bool appears_in_function(std::string_view expression, std::string_view variable) {
    std::string inside;
    int depth = 0;
    for (const char c : expression) {
      depth += c == '(' ? 1 : c == ')' ? -1 : 0;
      inside += depth > 0 ? c : ' ';
    }
    return std::ranges::contains(split(inside, " (),+-*^"), variable);
  }

  const Leaves& inputs_;
  std::span<const Shape> shapes_;
  std::vector<Equation> open_;
  Dimensions values_;
  std::map<std::string, Equation> sources_;
};

}  // namespace

std::vector<std::string> variables_of(const Leaves& inputs) {
  std::set<std::string> all;
  for (const Leaf& leaf : inputs) {
    for (const std::string& dimension : leaf.dimensions) all.merge(variables_in(dimension));
  }
  return {all.begin(), all.end()};
}

bool could_fit(const Leaf& leaf, const ArrayType& type) {
  if (leaf.dimensions.empty()) return leaf.type == type;
  const auto allows = [](const std::string& dimension, std::int64_t size) {
    return parse_number<std::int64_t>(dimension).value_or(size) == size;
  };
  return leaf.type.element() == type.element() &&
         std::ranges::equal(leaf.dimensions, type.shape(), allows);
}

Dimensions solve_dimensions(const Leaves& inputs, std::span<const Shape> shapes) {
  return Solver(inputs, shapes).solve();
}

std::vector<Shape> shapes_for(const Leaves& inputs, const Dimensions& values) {
  const std::vector<std::string> variables = variables_of(inputs);
  for (const auto& [name, value] : values) {
    if (!std::ranges::binary_search(variables, name)) {
      fail(ErrorCode::not_found, "there is no dimension variable '{}'; the function has {}",
           printable(name), list_of(variables));
    }
    if (value < 1 || value > INT32_MAX)
      reject("the dimension variable {} must be from 1 to {}, and is {}", name, INT32_MAX, value);
  }
  std::vector<Shape> shapes;
  for (const Leaf& leaf : inputs) {
    Shape& shape = shapes.emplace_back(leaf.type.shape());
    for (std::size_t axis = 0; axis < leaf.dimensions.size(); ++axis) {
      const std::optional<std::int64_t> size = evaluate_dimension(leaf.dimensions[axis], values);
      if (!size)
        reject("{} is {}; give a value for each of its variables",
               inputs.describe(shapes.size() - 1), describe_type(leaf));
      shape[axis] = *size;
    }
  }
  return shapes;
}

std::string to_string(const Dimensions& values) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : values) settings.push_back(std::format("{}={}", name, value));
  return list_of(settings);
}

}  // namespace pjrun
