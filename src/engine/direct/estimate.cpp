#include "engine/direct/estimate.h"

#include <algorithm>
#include <array>

#include "base/byte_reader.h"
#include "base/text.h"
#include "program/call_site.h"

namespace pjrun::direct {
namespace {

// Nanoseconds, fitted on one core of a current x86-64 server. docs/performance.md has the method.
constexpr double per_byte_moved = 0.02;
constexpr double per_simple_element = 0.02;
constexpr double per_polynomial_element = 0.15;
constexpr double per_gathered_element = 0.4;
constexpr double per_c_library_call = 3;
constexpr double per_multiply_add_in_small_loops = 0.03;
constexpr double per_multiply_add_in_loops = 0.5;
constexpr double per_byte_of_matrix_read = 0.014;
constexpr double per_multiply_add_in_convolution_loops = 0.6;
// Depthwise, or with one feature. With few channels the plugin's library does these, slowly.
constexpr double per_multiply_add_in_filter_loops = 0.05;
constexpr double per_multiply_add_in_filter_library = 0.5;
constexpr double per_multiply_add_in_library = 0.0095;
// What the plugin spends on a call, on each of its steps, and on sharing a step among threads.
constexpr double pjrt_per_call = 5'000;
constexpr double pjrt_per_step = 60;
constexpr double pjrt_per_shared_step = 20'000;
// Threads that share anything but a product gain little, until there are more than two.
constexpr double pjrt_sharing_loss = 1.5;
constexpr double pjrt_per_batched_product = 35;

constexpr double largest_tiled_matrix = 32 * 32;
constexpr double assumed_trip_count = 16;

namespace field {
enum {
  convolution_dimensions = 16,
  custom_call_target = 28,
  dot_dimensions = 30,
  feature_group_count = 50,
  backend_config = 43
};
constexpr std::uint32_t left_contracting_dimensions = 1;
constexpr std::uint32_t left_batch_dimensions = 3;
constexpr std::uint32_t kernel_output_feature_dimension = 4;
}  // namespace field

bool is_among(std::string_view opcode, std::initializer_list<std::string_view> opcodes) {
  return std::ranges::find(opcodes, opcode) != opcodes.end();
}

bool is_free(std::string_view opcode) {
  return is_among(opcode, {"parameter", "constant", "tuple", "get-tuple-element", "bitcast"});
}

double time_per_element(std::string_view opcode) {
  if (is_among(opcode,
               {"exponential", "exponential-minus-one", "log", "log-plus-one", "tanh", "erf"}))
    return per_polynomial_element;
  if (is_among(opcode, {"sine", "cosine", "tan", "power", "atan2", "cbrt"}))
    return per_c_library_call;
  return opcode == "gather" ? per_gathered_element : per_simple_element;
}

bool is_called_product(const HloInstruction& instruction) {
  return instruction.proto.bytes(field::custom_call_target) == matrix_product_symbol;
}

struct Time {
  double direct = 0;
  double serial = 0;
  double shared = 0;

  void add(const Time& other, double times = 1) {
    direct += other.direct * times;
    serial += other.serial * times;
    shared += other.shared * times;
  }
};

/// XLA records it in JSON, as {"known_trip_count":{"n":"50"}}.
double trip_count(const HloInstruction& loop) {
  const std::vector<std::string_view> words =
      split(loop.proto.bytes(field::backend_config), "{}\":, ");
  const auto key = std::ranges::find(words, "known_trip_count");
  if (words.end() - key < 3) return assumed_trip_count;
  return parse_number<double>(key[2]).value_or(assumed_trip_count);
}

class Estimator {
 public:
  explicit Estimator(const HloModule& module) : module_(module) {}

  Time computation_time(std::int64_t computation) {
    if (const auto known = times_.find(computation); known != times_.end()) return known->second;
    Time total;
    for (const std::int64_t id : module_.computations.at(computation)) total.add(time_of(at(id)));
    return times_[computation] = total;
  }

 private:
  const HloInstruction& at(std::int64_t id) const { return module_.instructions.at(id); }
  const HloShape& operand(const HloInstruction& instruction, std::size_t index) const {
    return at(instruction.operands.at(index)).shape;
  }

  double features_of(const HloInstruction& convolution) const {
    const Proto numbers = convolution.proto.message(field::convolution_dimensions);
    return std::max(static_cast<double>(operand(convolution, 1)
                                            .dimensions.at(numbers.integer(
                                                field::kernel_output_feature_dimension))),
                    1.0);
  }

  bool is_filter(const HloInstruction& instruction) const {
    return instruction.opcode == "convolution" &&
           features_of(instruction) <=
               std::max(static_cast<double>(instruction.proto.integer(field::feature_group_count)),
                        1.0);
  }

  /// 0 unless it is a batch of products that the plugin would make one by one.
  double batch_size(const HloInstruction& instruction) const {
    const auto axes =
        instruction.proto.message(field::dot_dimensions).integers(field::left_batch_dimensions);
    double size = axes.empty() ? 0 : 1;
    for (const std::int64_t axis : axes)
      size *= static_cast<double>(operand(instruction, 0).dimensions.at(axis));
    return size;
  }

  double multiply_adds(const HloInstruction& product) const {
    double terms = 1;
    if (is_called_product(product)) {
      terms = static_cast<double>(
          ByteReader(constant_bytes(at(product.operands.at(0)))).read<ProductSizes>().term_count());
    } else if (product.opcode == "dot") {
      const Proto numbers = product.proto.message(field::dot_dimensions);
      for (const std::int64_t axis : numbers.integers(field::left_contracting_dimensions)) {
        terms *= static_cast<double>(operand(product, 0).dimensions.at(axis));
      }
    } else {
      terms = operand(product, 1).element_count() / features_of(product);
    }
    return product.shape.element_count() * terms;
  }

  double library_time(const HloInstruction& product) const {
    double bytes = 0;
    for (const std::int64_t id : product.operands) bytes += at(id).shape.byte_size();
    return std::max(bytes * per_byte_of_matrix_read,
                    multiply_adds(product) * per_multiply_add_in_library);
  }

  double arithmetic_time(const HloInstruction& instruction) const {
    const std::string_view opcode = instruction.opcode;
    if (is_free(opcode) || is_among(opcode, {"broadcast", "dynamic-update-slice"})) return 0;
    if (is_called_product(instruction)) return library_time(instruction);
    if (opcode == "dot") {
      const double count = multiply_adds(instruction);
      const double larger = std::max(operand(instruction, 0).element_count(),
                                     operand(instruction, 1).element_count());
      if (count <= larger) return library_time(instruction);
      return count * (larger <= largest_tiled_matrix ? per_multiply_add_in_small_loops
                                                     : per_multiply_add_in_loops);
    }
    if (opcode == "convolution")
      return multiply_adds(instruction) * (is_filter(instruction)
                                               ? per_multiply_add_in_filter_loops
                                               : per_multiply_add_in_convolution_loops);
    if (opcode == "fusion") {
      double time = 0;
      for (const std::int64_t id : module_.computations.at(instruction.called.at(0))) {
        time += arithmetic_time(at(id));
      }
      return time;
    }
    const HloShape& visited =
        opcode.starts_with("reduce") ? operand(instruction, 0) : instruction.shape;
    return visited.element_count() * time_per_element(opcode);
  }

  /// An update in place writes only its patch.
  double bytes_written(const HloInstruction& instruction) const {
    if (instruction.opcode == "fusion") {
      return bytes_written(at(module_.computations.at(instruction.called.at(0)).back()));
    }
    return (instruction.opcode == "dynamic-update-slice" ? operand(instruction, 1)
                                                         : instruction.shape)
        .byte_size();
  }

  Time step_time(const HloInstruction& instruction) const {
    const double moving = 2 * bytes_written(instruction) * per_byte_moved;
    const double in_loops = std::max(moving, arithmetic_time(instruction));
    const bool is_xla_product = is_among(instruction.opcode, {"dot", "convolution"});
    double in_plugin = in_loops;
    if (is_filter(instruction) && features_of(instruction) < fewest_depthwise_channels) {
      in_plugin = multiply_adds(instruction) * per_multiply_add_in_filter_library;
    } else if (is_xla_product && !is_filter(instruction)) {
      in_plugin = std::min(in_loops, library_time(instruction));
    }
    const double fixed = batch_size(instruction) * pjrt_per_batched_product;
    if (in_plugin < pjrt_per_shared_step) return {in_loops, fixed + pjrt_per_step + in_plugin, 0};
    const bool is_product = is_xla_product || is_called_product(instruction);
    return {in_loops, fixed + pjrt_per_shared_step,
            in_plugin * (is_product ? 1 : pjrt_sharing_loss)};
  }

  Time time_of(const HloInstruction& instruction) {
    if (is_free(instruction.opcode)) return {};
    if (!is_among(instruction.opcode, {"call", "while", "conditional"}))
      return step_time(instruction);
    double times = 1;
    if (instruction.opcode == "while") times = trip_count(instruction);
    if (instruction.opcode == "conditional")
      times /= static_cast<double>(instruction.called.size());
    Time total;
    for (const std::int64_t callee : instruction.called) total.add(computation_time(callee), times);
    return total;
  }

  const HloModule& module_;
  std::unordered_map<std::int64_t, Time> times_;
};

}  // namespace

Estimate estimate_time(const HloModule& module) {
  const Time time = Estimator(module).computation_time(module.entry);
  return {time.direct, pjrt_per_call + time.serial, time.shared};
}

}  // namespace pjrun::direct
