#include "stablehlo/shapes/dynamic_ops.h"

#include <algorithm>

#include "stablehlo/rewrite/tensor_ops.h"
#include "support/code_table.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

class StaticForm {
 public:
  StaticForm(Graph& graph, Op& op, const ShapeFacts& facts)
      : graph_(graph), module_(graph.module()), op_(op), facts_(facts) {}

  std::optional<Tensors> make() {
    const std::string_view name = base_name(op_);
    if (name == "custom_call") return of_custom_call(call_target(module_, op_));
    if (name == "real_dynamic_slice") return of_slice();
    if (name == "dynamic_broadcast_in_dim") with_result_shape("broadcast_in_dim_v1");
    if (name == "dynamic_reshape") with_result_shape("reshape_v1");
    if (name == "dynamic_iota") with_result_shape("iota_v1");
    if (name == "dynamic_gather") with_attributes("gather_v2", {"slice_sizes"});
    if (name == "dynamic_conv") with_attributes("convolution_v1", {"padding"});
    if (name == "dynamic_pad")
      with_attributes("pad_v1", {"edge_padding_low", "edge_padding_high", "interior_padding"});
    return std::nullopt;
  }

 private:
  Shape known(ValueId value) const {
    KnownValue elements = facts_.value(value);
    if (!elements)
      fail(ErrorCode::unimplemented,
           "a shape that {} takes depends on the data, and not only on the arguments' shapes",
           printable(op_.name));
    return std::move(*elements);
  }

  Shape pop_known() {
    Shape elements = known(op_.operands.at(op_.operands.size() - 1));
    op_.operands.pop_back();
    return elements;
  }

  void with_result_shape(std::string_view name) {
    set_shape(module_, op_.results.at(0), pop_known());
    become(module_, op_, name);
  }

  /// The last operands become the attributes of these names.
  void with_attributes(std::string_view name, const std::vector<std::string_view>& attributes) {
    Dictionary values;
    for (auto attribute = attributes.rbegin(); attribute != attributes.rend(); ++attribute) {
      const Shape elements = pop_known();
      const Shape shape = *attribute == "padding" ? Shape{std::ssize(elements) / 2, 2}
                                                  : Shape{std::ssize(elements)};
      values.emplace_back(*attribute, make_integers(module_, elements, shape));
    }
    become(module_, op_, name, values);
  }

  std::optional<Tensors> of_slice() {
    const ValueId start = op_.operands.at(1);
    if (facts_.value(start)) {
      with_attributes("slice_v1", {"start_indices", "limit_indices", "strides"});
      return std::nullopt;
    }
    const KnownValue difference = facts_.difference(start, op_.operands.at(2));
    const Shape strides = known(op_.operands.at(3));
    if (!difference || std::ranges::count(strides, 1) != std::ssize(strides)) known(start);
    Tensors starts;
    for (std::int64_t axis = 0; axis < std::ssize(*difference); ++axis)
      starts.push_back(reshape(slice({graph_, start}, 0, axis, axis + 1), {}));
    return Tensors{dynamic_slice({graph_, op_.operands[0]}, starts, *difference)};
  }

  void check_assertion() const {
    if (known(op_.operands.at(0)).at(0) != 0) return;
    const std::optional<AttributeId> text = extra_attribute(module_, op_, "error_message");
    std::string message(text ? string_value(module_, *text) : "a shape assertion failed");
    message.erase(std::min(message.find(" Please see https:"), message.size()));
    for (std::size_t i = 1; i < op_.operands.size(); ++i) {
      const std::string slot = std::format("{{{}}}", i - 1);
      for (std::size_t at = 0; (at = message.find(slot, at)) != std::string::npos;) {
        message.replace(at, slot.size(), std::to_string(known(op_.operands[i]).at(0)));
      }
    }
    reject("{}", printable(message, 1000));
  }

  /// JAX appends a shape for each result, as operands.
  void take_result_shapes() {
    constexpr std::string_view attribute = "indices_of_shape_operands";
    const std::optional<AttributeId> listed = extra_attribute(module_, op_, attribute);
    if (!listed) return;
    const Shape indices = integers_value(module_, *listed);
    for (std::size_t i = 0; i < indices.size(); ++i)
      set_shape(module_, op_.results.at(i), known(op_.operands.at(indices[i])));
    op_.operands = without_axes(op_.operands, indices);
    const std::vector<AttributeId> layouts =
        array_value(module_, property(module_, op_, "operand_layouts"));
    set_property(module_, op_, "operand_layouts",
                 make_array(module_, without_axes(layouts, indices)));
    remove_extra_attribute(module_, op_, attribute);
  }

  Tensors top_k() {
    const std::int64_t count = pop_known().at(0);
    const Tensor values(graph_, op_.operands.at(0));
    const std::size_t last = values.shape().size() - 1;
    const Tensors operands = {values, graph_.iota(values.shape(), last)};
    const Tensors sorted = graph_.add("sort_v1", operands, types_of(operands),
                                      {make_int64(module_, static_cast<std::int64_t>(last)),
                                       make_enum(module_, AttributeCode::boolean, 1)},
                                      {descending_order(values)});
    return {slice(sorted[0], last, 0, count), slice(sorted[1], last, 0, count)};
  }

  void approximate_top_k() {
    Dictionary configuration = dictionary_value(module_, call_configuration(module_, op_).value());
    // It sorts after the other names.
    configuration.emplace_back("top_k", make_int64(module_, pop_known().at(0)));
    op_.attributes = make_op_attributes(
        module_, {{"mhlo.backend_config", make_dictionary(module_, configuration)}});
    set_property(module_, op_, "call_target_name", make_string(module_, "ApproxTopK"));
  }

  std::optional<Tensors> of_custom_call(std::string_view target) {
    take_result_shapes();
    if (target == "shape_assertion") {
      check_assertion();
      return Tensors();
    }
    if (target == "stablehlo.dynamic_top_k") return top_k();
    if (target == "stablehlo.dynamic_approx_top_k") approximate_top_k();
    if (target == "stablehlo.dynamic_reduce_window") {
      op_.regions.push_back(facts_.body_of(string_value(
          module_, array_value(module_, property(module_, op_, "called_computations")).at(0))));
      with_attributes("reduce_window_v1", {"window_dimensions", "window_strides", "base_dilations",
                                           "window_dilations", "padding"});
      op_.attributes.reset();
    }
    if (target == "stablehlo.dynamic_rng_bit_generator") {
      set_shape(module_, op_.results.at(1), pop_known());
      become(module_, op_, "rng_bit_generator_v1",
             {{"rng_algorithm", extra_attribute(module_, op_, "rng_algorithm").value()}});
      op_.attributes.reset();
    }
    return std::nullopt;
  }

  Graph& graph_;
  Module& module_;
  Op& op_;
  const ShapeFacts& facts_;
};

}  // namespace

std::optional<Tensors> make_static(Graph& graph, Op& op, const ShapeFacts& facts) {
  return StaticForm(graph, op, facts).make();
}

}  // namespace pjrun::bytecode
