#pragma once

#include <format>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/lir/lir.h"
#include "plan/target.h"

// The pieces of LLVM's text form.

namespace pjrun::lir {

struct LlvmValue {
  Type type;
  std::string name;

  /// As an operand is written where its type is needed too.
  std::string typed() const;
};

std::string llvm_type(Type type);
/// `lanes` has the bits of each lane.
LlvmValue llvm_constant(Type type, std::span<const std::int64_t> lanes);
LlvmValue llvm_splat(Type type, std::int64_t bits);

/// Appends instructions to a function's text.
class LlvmWriter {
 public:
  explicit LlvmWriter(std::string& text) : text_(text) {}

  /// For an instruction with no result.
  template <class... Args>
  void line(std::format_string<Args...> format, Args&&... args) {
    text_ += "  ";
    std::format_to(std::back_inserter(text_), format, std::forward<Args>(args)...);
    text_ += '\n';
  }

  template <class... Args>
  LlvmValue value(Type type, std::format_string<Args...> format, Args&&... args) {
    LlvmValue result = {type, "%" + fresh_name("v")};
    text_.append("  ").append(result.name).append(" = ");
    std::format_to(std::back_inserter(text_), format, std::forward<Args>(args)...);
    text_ += '\n';
    return result;
  }

  /// `how` is an instruction such as "zext".
  LlvmValue cast(std::string_view how, const LlvmValue& x, ElementType element);

  std::string fresh_name(std::string_view stem) {
    return std::string(stem) + std::to_string(count_++);
  }
  void label(const std::string& name) { text_.append(name).append(":\n"); }

 private:
  std::string& text_;
  int count_ = 0;
};

LlvmValue write_arithmetic(LlvmWriter& writer, ScalarOp op, Type result,
                           const std::vector<LlvmValue>& operands, const CpuTarget& target);

}  // namespace pjrun::lir
