#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "pjrun/pjrun.h"

namespace pjrun::test {

/// Uses a Call in random ways, beside a plain account of what the manual promises. Both functions
/// are the fixture mixed_state, whose results are exact and whose last input is a weight.
class RandomCalls {
 public:
  RandomCalls(Function tested, Function reference, unsigned seed)
      : tested_(std::move(tested)), reference_(std::move(reference)), random_(seed) {
    for (const Leaf& leaf : tested_.inputs()) inputs_.push_back({random_array(leaf.type)});
    rebind();
    for (std::size_t i = 0; i < weight(); ++i) {
      call_.set_input(i, inputs_[i].value);
      inputs_[i].span = call_.input_bytes(i);
    }
    for (std::size_t i = 0; i < tested_.outputs().size(); ++i)
      outputs_.push_back({.span = call_.output_bytes(i)});
  }

  /// Changes the plan, and then runs many times with it.
  void play_round() {
    for (std::size_t count = below(16); count-- > 0;) change_plan();
    for (int step = 0; step < 12 && !testing::Test::HasFailure(); ++step) {
      for (std::size_t count = below(4); count-- > 0;) change_input(below(weight()));
      if (below(12) == 0) rebind();
      run();
      check_output(below(outputs_.size()));
    }
    // This one is not yet uploaded when the plan changes.
    change_input(below(weight()));
  }

 private:
  struct Input {
    Array value;
    std::span<std::byte> span;
    std::optional<std::size_t> fed_output;
    bool is_marked = false;
    bool span_is_current = true;
  };
  struct Output {
    std::optional<Array> value;
    std::span<const std::byte> span;
    bool is_left = false;
  };

  std::size_t weight() const { return inputs_.size() - 1; }
  std::size_t below(std::size_t limit) { return random_() % limit; }

  /// Any floats made of these are normal.
  std::byte random_byte(const ArrayType& type) {
    return static_cast<std::byte>(type.element() == ElementType::boolean ? below(2)
                                                                         : 0x20 + below(0x40));
  }
  Array random_array(const ArrayType& type) {
    Array array(type);
    for (std::byte& byte : array.bytes()) byte = random_byte(type);
    return array;
  }

  void rebind() {
    Array& value = inputs_[weight()].value;
    value = random_array(value.type());
    tested_.bind(weight(), value);
  }

  void change_plan() {
    const std::size_t input = below(weight());
    std::size_t output = below(outputs_.size());
    if (const std::size_t kind = below(4); kind == 0) {
      call_.leave_on_device(output);
      outputs_[output].is_left = true;
    } else if (kind == 1) {
      call_.mark_unchanged(input);
      inputs_[input].is_marked = true;
    } else {
      while (tested_.outputs()[output].type != inputs_[input].value.type())
        output = below(outputs_.size());
      call_.feed_back({.output = output, .input = input});
      inputs_[input].fed_output = output;
    }
  }

  void change_input(std::size_t index) {
    Input& input = inputs_[index];
    if (below(3) == 0) {
      input.value = random_array(input.value.type());
      return call_.set_input(index, input.value);
    }
    if (input.is_marked || !input.span_is_current || below(2) == 0) {
      EXPECT_EQ(call_.input_bytes(index).data(), input.span.data());
    }
    EXPECT_TRUE(std::ranges::equal(input.span, input.value.bytes())) << "input " << index;
    if (input.span.empty()) return;
    const std::size_t place = below(input.span.size());
    input.span[place] = input.value.bytes()[place] = random_byte(input.value.type());
  }

  void run() {
    if (below(2) == 0) {
      call_.run();
    } else {
      call_.submit();
      call_.wait();
    }
    std::vector<ArrayView> arguments;
    for (const Input& input : inputs_) arguments.emplace_back(input.value);
    const std::vector<Array> results = reference_.call(arguments);
    for (std::size_t i = 0; i < results.size(); ++i) {
      outputs_[i].value = results[i];
      EXPECT_TRUE(outputs_[i].is_left || std::ranges::equal(outputs_[i].span, results[i].bytes()))
          << "output " << i;
    }
    for (Input& input : inputs_) {
      if (!input.fed_output) continue;
      input.value = results[*input.fed_output];
      input.span_is_current = !outputs_[*input.fed_output].is_left;
    }
  }

  void check_output(std::size_t index) const {
    EXPECT_TRUE(call_.copy_output(index) == outputs_[index].value) << "output " << index;
  }

  Function tested_;
  Function reference_;
  Call call_ = tested_.prepare();
  std::mt19937 random_;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
};

}  // namespace pjrun::test
