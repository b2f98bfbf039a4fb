#include "compiler/lir/llvm_writer.h"

#include <algorithm>

namespace pjrun::lir {
namespace {

std::string llvm_element(Type type) {
  if (type.is_pointer) return "ptr";
  if (type.element == ElementType::float32) return "float";
  if (type.element == ElementType::float64) return "double";
  return "i" + std::to_string(ir::bit_width(type.element));
}

std::string llvm_number(ElementType element, std::int64_t bits) {
  const Scalar value = {element, static_cast<std::uint64_t>(bits)};
  if (element == ElementType::float64) return std::format("0x{:016X}", value.bits);
  // LLVM's own notation for a float32 would not keep every NaN.
  if (element == ElementType::float32) return std::format("bitcast (i32 {} to float)", bits);
  return std::to_string(value.as_integer());
}

}  // namespace

std::string LlvmValue::typed() const { return llvm_type(type) + " " + name; }

std::string llvm_type(Type type) {
  if (type.lanes == 1) return llvm_element(type);
  return "<" + std::to_string(type.lanes) + " x " + llvm_element(type) + ">";
}

LlvmValue llvm_splat(Type type, std::int64_t bits) {
  std::string number = llvm_number(type.element, bits);
  return {type,
          type.lanes == 1 ? number : std::format("splat ({} {})", llvm_element(type), number)};
}

LlvmValue llvm_constant(Type type, std::span<const std::int64_t> lanes) {
  if (std::ranges::count(lanes, lanes[0]) == type.lanes) return llvm_splat(type, lanes[0]);
  std::string text;
  for (const std::int64_t bits : lanes)
    text +=
        (text.empty() ? "<" : ", ") + llvm_element(type) + " " + llvm_number(type.element, bits);
  return {type, text + ">"};
}

LlvmValue LlvmWriter::cast(std::string_view how, const LlvmValue& x, ElementType element) {
  const Type type = {element, x.type.lanes};
  return value(type, "{} {} to {}", how, x.typed(), llvm_type(type));
}

}  // namespace pjrun::lir
