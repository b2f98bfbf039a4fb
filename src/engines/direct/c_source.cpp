#include "engines/direct/c_source.h"

#include <algorithm>
#include <format>
#include <map>
#include <ranges>
#include <set>

#include "engines/direct/c_types.h"
#include "support/fail.h"
#include "support/memory.h"
#include "support/text.h"

namespace pjrun::direct {
namespace {

// Each @field@ is filled in.
constexpr std::string_view header_text =
    R"(/* Made by pjrun. Link with the object file beside this, and with libm.
   It needs a processor with: @features@. */
#ifndef PJRUN_MODEL_@name@_H
#define PJRUN_MODEL_@name@_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The code with its constants, a call's working memory, and an upper bound on a call's stack. */
#define @NAME@_CODE_BYTES @code@
#define @NAME@_WORKSPACE_BYTES @size@
#define @NAME@_STACK_BYTES @stack@

/* Working memory for one call at a time. It needs no initialising. Make it static, or allocate it
   aligned to 64 bytes. */
typedef struct {
  unsigned char bytes[@NAME@_WORKSPACE_BYTES];
} __attribute__((aligned(64))) @name@_workspace;

@structs@/* Arrays are row-major. A result may be the same memory as an argument.
   It returns 0. If a check fails, it returns that check's number, and writes no result.@checks@ */
static inline int @name@_run(
    @parameters@);

/* The rest is the implementation. */

/* The code takes a pointer from every 8 bytes, whatever its size. */
typedef union {
  const void* pointer;
  uint64_t room;
} @name@_slot;

void @entry@(const @name@_slot* arrays, void* workspace, const void* constants, void* context);
extern const unsigned char @constants@[];

static inline int @name@_run(
    @parameters@) {
  unsigned char* const memory = workspace->bytes;
  const @name@_slot arrays[] = {@arrays@{NULL}};
@unused@@enter@  @entry@(arrays, memory, @constants@, NULL);
@leave@@after@  return 0;
}

#ifdef __cplusplus
}
#endif
#endif
)";

/// C statements that save the float mode in `callers_mode` and set XLA's, and that put it back.
struct FloatModeCode {
  std::string_view enter;
  std::string_view leave;
};

FloatModeCode float_mode_code(const CpuTarget& target) {
  if (target.is_x86()) {
    return {R"(  const uint32_t flush_denormals = 0x9fc0;
  uint32_t callers_mode;
  __asm__ volatile("stmxcsr %0; ldmxcsr %1" : "=m"(callers_mode) : "m"(flush_denormals) : "memory");
)",
            R"(  __asm__ volatile("ldmxcsr %0" : : "m"(callers_mode) : "memory");
)"};
  }
  if (target.architecture == "aarch64") {
    return {R"(  const uint64_t flush_denormals = 1 << 24;
  uint64_t callers_mode;
  __asm__ volatile("mrs %0, fpcr; msr fpcr, %1" : "=&r"(callers_mode) : "r"(flush_denormals) : "memory");
)",
            R"(  __asm__ volatile("msr fpcr, %0" : : "r"(callers_mode) : "memory");
)"};
  }
  if (target.architecture == "cortex-m7") {
    return {R"(  const uint32_t flush_denormals = 1 << 24;
  uint32_t callers_mode;
  __asm__ volatile("vmrs %0, fpscr; vmsr fpscr, %1" : "=&r"(callers_mode) : "r"(flush_denormals) : "memory");
)",
            R"(  __asm__ volatile("vmsr fpscr, %0" : : "r"(callers_mode) : "memory");
)"};
  }
  // RISC-V cannot flush denormals, so this only has it round to nearest.
  return {R"(  unsigned long callers_mode;
  __asm__ volatile("fscsr %0, zero" : "=r"(callers_mode) : : "memory");
)",
          R"(  __asm__ volatile("fscsr %0" : : "r"(callers_mode) : "memory");
)"};
}

/// Text that cannot end a comment.
std::string for_comment(std::string_view text) {
  std::string safe = printable(text);
  std::ranges::replace(safe, '*', 'x');
  std::ranges::replace(safe, '?', '.');
  return safe;
}

class HeaderWriter {
 public:
  HeaderWriter(const Plan& plan, const Program& program, std::span<const std::size_t> inputs,
               const std::string& name, bool has_structs)
      : plan_(plan), name_(name), has_structs_(has_structs), size_(round_up(plan.workspace_bytes)) {
    const Signature& signature = program.info().signature;
    parameters_.push_back(name + "_workspace* workspace");
    std::vector<Leaf> free_inputs;
    for (const std::size_t i : inputs) free_inputs.push_back(signature.inputs[i]);
    const std::vector<std::string> arguments = declare(free_inputs, /*are_inputs=*/true);
    for (const auto& [i, variable] : std::views::zip(inputs, arguments)) {
      if (std::ranges::binary_search(program.used_inputs(), i)) {
        add_array(variable);
      } else {
        unused_ += std::format("  (void){};\n", variable);
      }
    }
    // Results are computed in the workspace, since their own memory may be an argument's too.
    const std::vector<Leaf> outputs(signature.outputs.begin(), signature.outputs.end());
    const std::vector<std::string> results = declare(outputs, /*are_inputs=*/false);
    for (const auto& [leaf, variable] : std::views::zip(outputs, results)) {
      const std::string address = add_result(leaf.type);
      after_ += leaf.type.byte_size() == 0 ? std::format("  (void){};\n", variable)
                                           : std::format("  memcpy({}, {}, {});\n", variable,
                                                         address, leaf.type.byte_size());
    }
    add_checks(program.checks());
  }

  std::string text(const CpuTarget& target) const {
    // For the C library's functions, and for the header's own.
    const std::size_t other_stack_bytes = (target.has_vectors() ? 8192 : 1024) + 16 * array_count_;
    std::string capitals = name_;
    for (char& letter : capitals) letter = static_cast<char>(std::toupper(letter));
    const std::map<std::string_view, std::string> fields = {
        {"name", name_},
        {"NAME", capitals},
        {"entry", target.entry_name},
        {"constants", target.constants_name()},
        {"code", std::to_string(plan_.code_bytes)},
        {"stack", std::to_string(plan_.stack_bytes + other_stack_bytes)},
        {"features", std::string(trim(target.architecture + " " + join(target.features, " ")))},
        {"size", std::to_string(std::max(size_, buffer_alignment))},
        {"structs", structs_.text()},
        {"checks", checks_},
        {"parameters", join(parameters_, ",\n    ")},
        {"arrays", arrays_},
        {"unused", unused_},
        {"enter", std::string(float_mode_code(target).enter)},
        {"leave", std::string(float_mode_code(target).leave)},
        {"after", after_}};
    std::string header;
    for (const auto [i, piece] : std::views::enumerate(std::views::split(header_text, '@')))
      header += i % 2 == 0 ? std::string_view(piece) : fields.at(std::string_view(piece));
    return header;
  }

  std::size_t workspace_bytes() const { return size_; }

 private:
  /// Adds the parameters for these leaves, and gives the expression for each.
  std::vector<std::string> declare(std::span<const Leaf> leaves, bool are_inputs) {
    const std::string side = are_inputs ? "in" : "out";
    const std::string_view qualifier = are_inputs ? "const " : "";
    std::vector<std::string> variables;
    if (has_structs_) {
      const std::string type = std::format("{}_{}puts", name_, side);
      parameters_.push_back(std::format("{}{}* {}", qualifier, type, side));
      unused_ += std::format("  (void){};\n", side);
      for (const std::string& member : structs_.declare(type, leaves))
        variables.push_back(member.empty() ? "memory" : std::format("{}->{}", side, member));
      return variables;
    }
    for (const Leaf& leaf : leaves) {
      // The prefix keeps a user's name apart from C's keywords and from the locals here.
      std::string& variable = variables.emplace_back(side + "_" + c_identifier(leaf.name));
      while (!taken_.insert(variable).second) variable += std::format("_{}", parameters_.size());
      parameters_.push_back(std::format("{}{}", qualifier, c_declaration(leaf.type, variable)));
    }
    return variables;
  }

  void add_array(const std::string& address) {
    arrays_ += std::format("{{{}}}, ", address);
    ++array_count_;
  }

  std::string add_result(const ArrayType& type) {
    std::string address = std::format("memory + {}", size_);
    size_ += round_up(type.byte_size());
    add_array(address);
    return address;
  }

  void add_checks(const Checks& checks) {
    if (checks.results.empty()) return;
    after_ = std::format(
        "  int32_t failed;\n  memcpy(&failed, {}, sizeof failed);\n  if (failed != 0) return "
        "failed;\n{}",
        add_result(checks.results[0]), after_);
    for (const ArrayType& type : checks.results | std::views::drop(1)) add_result(type);
    for (const auto& [i, message] : std::views::enumerate(checks.messages))
      checks_ +=
          std::format("\n     {}: \"{}\"", i + 1, for_comment(Checks::without_values(message)));
  }

  const Plan& plan_;
  const std::string& name_;
  bool has_structs_;
  std::size_t size_;
  std::size_t array_count_ = 0;
  CStructs structs_;
  std::set<std::string> taken_;
  std::vector<std::string> parameters_;
  std::string checks_;
  std::string arrays_;
  std::string unused_;
  std::string after_;
};

}  // namespace

CSource to_c(const Plan& plan, const CpuTarget& target, const Program& program,
             std::span<const std::size_t> inputs, const std::string& name, bool has_structs) {
  if (!plan.call_sites.empty()) {
    fail(ErrorCode::unimplemented, "{} makes the custom call {}, which plain C has no handler for",
         plan.call_sites[0].origin, printable(plan.call_sites[0].target));
  }
  const HeaderWriter header(plan, program, inputs, name, has_structs);
  if (target.has_32_bit_pointers() && header.workspace_bytes() > INT32_MAX)
    reject("it needs {} of working memory, which {} cannot address",
           format_bytes(header.workspace_bytes()), target.architecture);
  return {header.text(target), std::string(plan.objects.at(0))};
}

}  // namespace pjrun::direct
