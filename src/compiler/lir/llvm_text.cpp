#include "compiler/lir/llvm_text.h"

#include <map>
#include <ranges>

#include "compiler/lir/llvm_writer.h"
#include "support/text.h"

namespace pjrun::lir {
namespace {

constexpr int fewest_stored_broadcasts = 4;

/// The parameters' types of each function that is named, by its name.
using Declarations = std::map<std::string, std::string>;

class FunctionPrinter {
 public:
  FunctionPrinter(const Function& function, const CpuTarget& target, std::string& text,
                  Declarations& named)
      : function_(function),
        target_(target),
        writer_(text),
        named_(named),
        values_(function.instructions.size()) {}

  void print_body() {
    // LLVM's mem2reg puts these in registers.
    walk(function_, function_.body, [&](Id id) {
      if (function_[id].kind == Kind::variable)
        values_[id] = writer_.value(pointer_type, "alloca {}", llvm_type(function_[id].type));
    });
    reserve_broadcast_slots();
    print(function_.body);
    writer_.line("ret void");
  }

 private:
  /// The lane of a 32-byte vector that a shuffle repeats throughout.
  std::optional<std::int64_t> repeated_lane(const Instruction& x) const {
    if (x.kind != Kind::shuffle || x.operands.size() != 1 || !ir::is_float(x.type.element))
      return std::nullopt;
    // Such a source is in no block, so nothing would store it.
    if (function_[x.operands[0]].kind <= Kind::symbol) return std::nullopt;
    const Type source = function_[x.operands[0]].type;
    const std::int64_t lane = std::ranges::max(x.lanes);
    const auto is_it = [&](std::int64_t other) { return other < 0 || other == lane; };
    return source.lanes * source.element_bytes() == 32 && std::ranges::all_of(x.lanes, is_it)
               ? std::optional(lane)
               : std::nullopt;
  }

  /// AVX2 repeats a number from memory for free, and one from a register only with a slow shuffle.
  /// So a vector is stored, if several of its lanes are repeated.
  void reserve_broadcast_slots() {
    if (!target_.has("avx2") || target_.has("avx512vl")) return;
    std::map<Id, int> counts;
    walk(function_, function_.body, [&](Id id) {
      const Instruction& x = function_[id];
      if (repeated_lane(x) > 0 && ++counts[x.operands[0]] == fewest_stored_broadcasts)
        slots_[x.operands[0]] = writer_.value(pointer_type, "alloca [32 x i8], align 16");
    });
  }

  LlvmValue print_splat(Type type, const LlvmValue& scalar) {
    const LlvmValue one =
        writer_.value(type, "insertelement {} poison, {}, i32 0", llvm_type(type), scalar.typed());
    return writer_.value(type, "shufflevector {}, {} poison, <{} x i32> zeroinitializer",
                         one.typed(), llvm_type(type), type.lanes);
  }

  const LlvmValue& value_of(Id id) {
    const Instruction& x = function_[id];
    if (!values_[id].name.empty()) return values_[id];
    if (x.kind == Kind::constant) return values_[id] = llvm_constant(x.type, x.lanes);
    if (x.kind == Kind::parameter) return values_[id] = {x.type, std::format("%p{}", x.number)};
    named_.emplace(x.name, "...");
    return values_[id] = {x.type, "@" + x.name};
  }

  void print(const Block& block) {
    for (const Id id : block) {
      const Instruction& instruction = function_[id];
      std::vector<LlvmValue> operands;
      for (const Id operand : instruction.operands) operands.push_back(value_of(operand));
      if (instruction.kind >= Kind::write) {
        print_effect(instruction, operands);
      } else if (instruction.kind != Kind::variable) {
        values_[id] = print_value(instruction, operands);
      }
      if (const auto slot = slots_.find(id); slot != slots_.end())
        writer_.line("store {}, {}, align 16", values_[id].typed(), slot->second.typed());
    }
  }

  LlvmValue address(const LlvmValue& pointer, std::int64_t bytes) {
    if (bytes == 0) return pointer;
    return writer_.value(pointer_type, "getelementptr i8, ptr {}, i64 {}", pointer.name, bytes);
  }

  /// A small processor would take a number byte by byte, if it could be anywhere.
  std::int64_t alignment_of(Type type) const {
    return target_.has_vectors()                              ? 1
           : type.is_pointer && target_.has_32_bit_pointers() ? 4
                                                              : type.element_bytes();
  }

  static Type stored_type(Type type) {
    return type.element == ElementType::boolean ? Type{ElementType::uint8, type.lanes} : type;
  }

  /// Undoes `stored_type`, or the widening of a shuffle.
  LlvmValue as_type(Type type, const LlvmValue& x) {
    if (x.type == type) return x;
    return writer_.value(type, "icmp {} {}, zeroinitializer",
                         ir::is_signed(x.type.element) ? "slt" : "ne", x.typed());
  }

  LlvmValue print_shuffle(Type type, std::vector<LlvmValue> sources,
                          std::span<const std::int64_t> lanes) {
    // LLVM would move the flags as narrow integers, which takes several more instructions.
    if (type.element == ElementType::boolean) {
      for (LlvmValue& source : sources) source = writer_.cast("sext", source, ElementType::int32);
    }
    std::string mask;
    for (const std::int64_t lane : lanes)
      mask.append(mask.empty() ? "i32 " : ", i32 ")
          .append(lane < 0 ? "poison" : std::to_string(lane));
    const Type moved = sources[0].type;
    return as_type(
        type,
        writer_.value(moved.with_lanes(type.lanes), "shufflevector {}, {} {}, <{} x i32> <{}>",
                      sources[0].typed(), llvm_type(moved),
                      sources.size() > 1 ? sources[1].name : "poison", lanes.size(), mask));
  }

  /// LLVM would load lane by lane too, but would take whole addresses out of a vector each time,
  /// where several tables can share the indices.
  LlvmValue print_loads(Type type, const LlvmValue& pointer, const LlvmValue& indices) {
    const Type scalar = type.with_lanes(1);
    LlvmValue all = {type, "poison"};
    for (int lane = 0; lane < type.lanes; ++lane) {
      const LlvmValue index = writer_.value(indices.type.with_lanes(1), "extractelement {}, i32 {}",
                                            indices.typed(), lane);
      const LlvmValue place = writer_.value(pointer_type, "getelementptr {}, {}, {}",
                                            llvm_type(scalar), pointer.typed(), index.typed());
      const LlvmValue element = writer_.value(scalar, "load {}, {}, align {}", llvm_type(scalar),
                                              place.typed(), alignment_of(scalar));
      all = writer_.value(type, "insertelement {}, {}, i32 {}", all.typed(), element.typed(), lane);
    }
    return all;
  }

  LlvmValue print_gather(Type type, const LlvmValue& pointer, const LlvmValue& indices) {
    const Type stored = stored_type(type);
    if (!target_.has("avx512vl")) return as_type(type, print_loads(stored, pointer, indices));
    const LlvmValue addresses =
        writer_.value(pointer_type.with_lanes(type.lanes), "getelementptr {}, {}, {}",
                      llvm_type(stored.with_lanes(1)), pointer.typed(), indices.typed());
    return as_type(type, writer_.value(stored, "call {0} @llvm.masked.gather({1}, {2}, {0} poison)",
                                       llvm_type(stored), addresses.typed(),
                                       llvm_splat({ElementType::boolean, type.lanes}, 1).typed()));
  }

  LlvmValue print_value(const Instruction& x, const std::vector<LlvmValue>& operands) {
    const LlvmValue& first = operands[0];
    switch (x.kind) {
      case Kind::offset: {
        const LlvmValue bytes =
            x.number == 1 ? operands[1]
                          : writer_.value(index_type, "mul {}, {}", operands[1].typed(), x.number);
        return writer_.value(x.type, "getelementptr i8, {}, {}", first.typed(), bytes.typed());
      }
      case Kind::splat: return print_splat(x.type, first);
      case Kind::shuffle: {
        const auto slot = slots_.find(x.operands[0]);
        const std::optional<std::int64_t> lane = repeated_lane(x);
        if (slot == slots_.end() || !lane) return print_shuffle(x.type, operands, x.lanes);
        // Unless it is volatile, LLVM turns the load into the shuffle again.
        const Type scalar = x.type.with_lanes(1);
        return print_splat(
            x.type, writer_.value(scalar, "load volatile {}, ptr {}", llvm_type(scalar),
                                  address(slot->second, *lane * scalar.element_bytes()).name));
      }
      case Kind::insert:
        return writer_.value(x.type, "insertelement {}, {}, i32 {}", first.typed(),
                             operands[1].typed(), x.number);
      case Kind::extract:
        return writer_.value(x.type, "extractelement {}, i32 {}", first.typed(), x.number);
      case Kind::load: {
        const Type stored = stored_type(x.type);
        return as_type(x.type,
                       writer_.value(stored, "load {}{}, ptr {}, align {}",
                                     x.extent.is_volatile ? "volatile " : "", llvm_type(stored),
                                     address(first, x.number).name, alignment_of(stored)));
      }
      case Kind::gather: return print_gather(x.type, first, operands[1]);
      case Kind::read:
        return writer_.value(x.type, "load {}, {}", llvm_type(x.type), first.typed());
      default: return write_arithmetic(writer_, x.op, x.type, operands, target_);
    }
  }

  void print_loop(const Block& body) {
    const std::string start = writer_.fresh_name("loop");
    const std::string outer = std::exchange(loop_exit_, writer_.fresh_name("done"));
    writer_.line("br label %{}", start);
    writer_.label(start);
    const Instruction& last = function_[body.back()];
    if (last.kind == Kind::continue_if) {
      print({body.begin(), body.end() - 1});
      writer_.line("br {}, label %{}, label %{}", value_of(last.operands[0]).typed(), start,
                   loop_exit_);
    } else {
      print(body);
      writer_.line("br label %{}", start);
    }
    writer_.label(std::exchange(loop_exit_, outer));
  }

  void print_branch(const LlvmValue& index, const std::vector<Block>& blocks) {
    const std::string stem = writer_.fresh_name("case");
    std::string cases;
    for (std::size_t i = 0; i + 1 < blocks.size(); ++i)
      cases += std::format(" i32 {0}, label %{1}.{0}", i, stem);
    writer_.line("switch {}, label %{}.{} [{} ]", index.typed(), stem, blocks.size() - 1, cases);
    for (const auto& [i, block] : std::views::enumerate(blocks)) {
      writer_.label(std::format("{}.{}", stem, i));
      print(block);
      writer_.line("br label %{}.end", stem);
    }
    writer_.label(stem + ".end");
  }

  void print_effect(const Instruction& x, std::vector<LlvmValue>& operands) {
    switch (x.kind) {
      case Kind::write:
        return writer_.line("store {}, {}", operands[1].typed(), operands[0].typed());
      case Kind::store: {
        const bool is_flag = x.type.element == ElementType::boolean;
        const LlvmValue value =
            is_flag ? writer_.cast("zext", operands[1], ElementType::uint8) : operands[1];
        return writer_.line("store {}, ptr {}, align {}", value.typed(),
                            address(operands[0], x.number).name, alignment_of(value.type));
      }
      case Kind::call:
        if (x.name == "memcpy" && target_.has_32_bit_pointers())
          operands[2] = writer_.cast("trunc", operands[2], ElementType::int32);
        named_[x.name] = join(
            operands | std::views::transform([](const LlvmValue& v) { return llvm_type(v.type); }),
            ", ");
        return writer_.line("call void @{}({})", x.name,
                            join(operands | std::views::transform(&LlvmValue::typed), ", "));
      case Kind::loop: return print_loop(x.blocks[0]);
      case Kind::branch: return print_branch(operands[0], x.blocks);
      default: {
        const std::string rest = writer_.fresh_name("go");
        writer_.line("br {}, label %{}, label %{}", operands[0].typed(), rest, loop_exit_);
        writer_.label(rest);
      }
    }
  }

  const Function& function_;
  const CpuTarget& target_;
  LlvmWriter writer_;
  Declarations& named_;
  std::vector<LlvmValue> values_;
  std::map<Id, LlvmValue> slots_;
  std::string loop_exit_;
};

/// LLVM's generic tuning takes two shuffles to repeat one lane, where these processors need one.
std::string_view tuning_for(const CpuTarget& target) {
  if (!target.has_vectors()) return target.has_32_bit_pointers() ? "cortex-m7" : "generic-rv64";
  return target.has("avx512vl") ? "x86-64-v4" : target.has("avx2") ? "x86-64-v3" : "generic";
}

}  // namespace

std::string to_llvm_text(std::span<const Function* const> functions, const CpuTarget& target,
                         bool is_whole) {
  std::string text;
  Declarations named;
  for (const Function* function : functions) {
    std::vector<std::string> parameters;
    for (const Type type : function->parameters) {
      const char* promise = type.is_pointer && function->has_distinct_pointers ? " noalias" : "";
      parameters.push_back(std::format("{}{} %p{}", llvm_type(type), promise, parameters.size()));
    }
    text += std::format("define {} void @{}({}) #0 {{\n",
                        is_whole && function != functions[0] ? "internal" : "hidden",
                        function->name, join(parameters, ", "));
    FunctionPrinter(*function, target, text, named).print_body();
    text += "}\n\n";
  }
  for (const Function* function : functions) named.erase(function->name);
  for (const auto& [name, parameters] : named) {
    // Only the C library's functions are outside the image.
    text += std::format("declare {}void @{}({})\n", name == "memcpy" ? "" : "hidden ", name,
                        parameters);
  }
  return text +
         std::format(
             R"(attributes #0 = {{ nounwind "prefer-vector-width"="{0}" "min-legal-vector-width"="{0}" )"
             R"("no-jump-tables"="true" "warn-stack-size"="0" "tune-cpu"="{1}" }})"
             "\n",
             8 * target.vector_bytes, tuning_for(target));
}

}  // namespace pjrun::lir
