#include <format>
#include <ranges>
#include <utility>

#include "array/element_traits.h"
#include "compiler/ir/ir.h"
#include "support/text.h"

namespace pjrun::ir {
namespace {

constexpr std::int64_t most_printed_elements = 16;

std::string index_text(const Affine& index) {
  std::vector<std::string> terms;
  for (const auto [axis, stride] : std::views::enumerate(index.strides)) {
    if (stride != 0)
      terms.push_back(stride == 1 ? std::format("i{}", axis) : std::format("{}*i{}", stride, axis));
  }
  if (index.offset != 0 || terms.empty()) terms.push_back(std::to_string(index.offset));
  return join(terms, "+");
}

std::string scalar_text(Scalar x) {
  if (x.type == ElementType::float32) return std::format("{}", static_cast<float>(x.as_double()));
  if (x.type == ElementType::float64) return std::format("{}", x.as_double());
  return is_signed(x.type) ? std::to_string(x.as_integer()) : std::to_string(x.bits);
}

std::string literal_text(Value constant) {
  if (const std::optional<Scalar> splat = splat_of(constant)) return scalar_text(*splat);
  std::vector<std::string> elements;
  for (std::int64_t i = 0; i < std::min(constant->count(), most_printed_elements); ++i)
    elements.push_back(scalar_text(element_of(constant, i)));
  if (constant->count() > most_printed_elements) elements.emplace_back("...");
  return std::format("[{}]", join(elements, ", "));
}

std::string home_text(Value value) {
  const char* registers = value->in_registers() ? " in registers" : "";
  if (!value->in_memory()) return registers;
  const auto [area, place] = value->buffer;
  const char* name = area == Buffer::Area::workspace  ? "workspace+"
                     : area == Buffer::Area::argument ? "argument "
                                                      : "result ";
  return std::format("{} at {}{}", registers, name, place);
}

/// Numbers the values in the order that they are printed.
class Printer {
 public:
  Printer(const Function& function, std::string& text)
      : numbers_(function.value_count()), text_(text) {}

  void print(const Region& region, const std::string& indent) {
    if (!region.arguments.empty()) text_ += std::format("({}) ", define(region.arguments));
    text_ += "{\n";
    for (const Op* op : region.ops) print(*op, indent + "  ");
    text_ += std::format("{}  yield{}\n{}}}", indent, use(region.results), indent);
  }

 private:
  std::string define(const Values& values) {
    std::vector<std::string> list;
    for (const Value value : values) {
      numbers_[value->id] = next_;
      list.push_back(std::format("%{}: {}{}{}", next_++, to_text(value->type),
                                 value->lanes > 1 ? " in lanes" : "", home_text(value)));
    }
    return join(list, ", ");
  }

  std::string use(const Values& values) const {
    std::string text;
    for (const Value value : values)
      text += std::format("{} %{}", text.empty() ? "" : ",", numbers_[value->id]);
    return text;
  }

  void print_attributes(const Op& op, const std::string& indent) {
    if (op.opcode == Opcode::constant) text_ += " " + literal_text(op.result());
    if (op.opcode == Opcode::iota || op.opcode == Opcode::concatenate)
      text_ += std::format(" axis {}", op.axis);
    if (op.opcode == Opcode::view || op.opcode == Opcode::gather || op.opcode == Opcode::scatter)
      text_ += std::format(" [{}]", join(op.map | std::views::transform(index_text), ", "));
    if (!op.offset_axes.empty()) text_ += " offsets along " + join(op.offset_axes, ", ");
    if (op.call) text_ += " " + printable(op.call->site.target);
    if (const Batch* batch = op.batch.get()) {
      text_ +=
          std::format(" along [{}], {} at a time ", join(batch->operand_axes, ", "), batch->lanes);
      Printer(batch->function, text_).print(batch->function.body, indent);
    }
    if (!op.combiner) return;
    text_ += " by ";
    if (const std::optional<ScalarOp> plain = reorderable_op(*op.combiner)) {
      text_ += name_of(*plain);
    } else {
      Printer(*op.combiner, text_).print(op.combiner->body, indent);
    }
  }

  void print(const Op& op, const std::string& indent) {
    text_ += indent;
    if (!op.results.empty()) text_ += define(op.results) + " = ";
    text_ += op.opcode == Opcode::elementwise ? name_of(op.scalar_op) : name_of(op.opcode);
    text_ += use(op.operands);
    print_attributes(op, indent);
    for (const Region& region : op.regions) {
      text_ += " ";
      print(region, indent);
    }
    text_ += "\n";
  }

  std::vector<int> numbers_;
  int next_ = 0;
  std::string& text_;
};

}  // namespace

std::string_view name_of(Opcode opcode) {
  static const std::vector<std::string_view> names = split(
      "constant iota elementwise view reshape concatenate gather scatter reduce dot copy loop "
      "continue_if branch custom_call map uninitialized",
      " ");
  return names.at(std::to_underlying(opcode));
}

std::string to_text(const Type& type) {
  return std::format("{}[{}]", traits(type.element).short_name, join(type.shape, ","));
}

std::string to_text(const Function& function) {
  std::string text;
  Printer(function, text).print(function.body, "");
  return text + "\n";
}

}  // namespace pjrun::ir
