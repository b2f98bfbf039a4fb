#include "engines/direct/c_source.h"

#include <algorithm>
#include <format>
#include <map>
#include <ranges>
#include <set>

#include "array/element_traits.h"
#include "engines/direct/code_image.h"
#include "engines/direct/processor.h"
#include "support/fail.h"
#include "support/memory.h"
#include "support/text.h"

namespace pjrun::direct {
namespace {

// Each @field@ is filled in.
constexpr std::string_view header_text =
    R"(/* Made by pjrun. Link with the object file beside this, and with libm.
   It needs @stack@ bytes of stack, and a processor with: @features@. */
#ifndef PJRUN_MODEL_@name@_H
#define PJRUN_MODEL_@name@_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Working memory for one call at a time. It needs no initialising. Make it static, or allocate it
   aligned to 64 bytes. */
typedef struct {
  unsigned char bytes[@size@];
} __attribute__((aligned(64))) @name@_workspace;

/* Arrays are row-major, with any alignment. A result may be the same memory as an argument. */
static inline void @name@_run(
    @parameters@);

/* The rest is the implementation. */

void @entry@(const void* const* arrays, void* workspace, const void* constants, void* context);
extern const unsigned char @constants@[];

static inline void @name@_run(
    @parameters@) {
  unsigned char* const memory = workspace->bytes;
  const void* const arrays[] = {@arrays@NULL};
@unused@@enter@  @entry@(arrays, memory, @constants@, NULL);
@leave@@after@}

#ifdef __cplusplus
}
#endif
#endif
)";

/// A complex number is two reals, and a float that C lacks is its bits.
std::string c_type_of(ElementType element) {
  const ElementTraits& about = traits(element);
  if (about.is_inexact() && about.bits >= 32)
    return about.format.mantissa_bits > 23 ? "double" : "float";
  return std::format("{}int{}_t", about.kind == ElementKind::signed_integer ? "" : "u",
                     8 * byte_size(element));
}

class HeaderWriter {
 public:
  HeaderWriter(const Plan& plan, const Program& program, std::span<const std::size_t> inputs,
               const std::string& name)
      : name_(name), size_(round_up(plan.workspace_bytes)) {
    const Signature& signature = program.info().signature;
    parameters_.push_back(name + "_workspace* workspace");
    for (const std::size_t i : inputs)
      add_input(signature.inputs[i], std::ranges::binary_search(program.used_inputs(), i));
    for (const Leaf& output : signature.outputs) add_output(output);
  }

  std::string text(const CpuTarget& target, std::size_t stack_bytes) const {
    const std::map<std::string_view, std::string> fields = {
        {"name", name_},
        {"entry", target.entry_name},
        {"constants", target.constants_name()},
        {"stack", std::to_string(stack_bytes + parameters_.size() * sizeof(void*))},
        {"features", std::format("{} {}", target.architecture, join(target.features, " "))},
        {"size", std::to_string(std::max(size_, buffer_alignment))},
        {"parameters", join(parameters_, ",\n    ")},
        {"arrays", arrays_},
        {"unused", unused_},
        {"enter", std::string(c_to_enter_float_mode)},
        {"leave", std::string(c_to_leave_float_mode)},
        {"after", after_}};
    std::string header;
    for (const auto [i, piece] : std::views::enumerate(std::views::split(header_text, '@')))
      header += i % 2 == 0 ? std::string_view(piece) : fields.at(std::string_view(piece));
    return header;
  }

 private:
  /// The prefix keeps a user's name apart from C's keywords and from the locals here.
  std::string declare(const Leaf& leaf, bool is_input) {
    std::string variable = (is_input ? "in_" : "out_") + c_identifier(leaf.name);
    while (!taken_.insert(variable).second) variable += std::format("_{}", parameters_.size());
    const std::size_t count = leaf.type.element_count() *
                              (traits(leaf.type.element()).kind == ElementKind::complex ? 2 : 1);
    parameters_.push_back(std::format(
        "{}{} {}[{}] /* {} */", is_input ? "const " : "", c_type_of(leaf.type.element()), variable,
        count == 0 ? "" : std::to_string(count), to_string(leaf.type)));
    return variable;
  }

  void add_input(const Leaf& leaf, bool is_used) {
    const std::string variable = declare(leaf, true);
    if (is_used) arrays_ += variable + ", ";
    if (!is_used) unused_ += std::format("  (void){};\n", variable);
  }

  /// It is computed in the workspace, since its own memory may be an argument's too.
  void add_output(const Leaf& leaf) {
    const std::string variable = declare(leaf, false);
    const std::string address = std::format("memory + {}", size_);
    size_ += round_up(leaf.type.byte_size());
    arrays_ += address + ", ";
    after_ += leaf.type.byte_size() == 0 ? std::format("  (void){};\n", variable)
                                         : std::format("  memcpy({}, {}, {});\n", variable, address,
                                                       leaf.type.byte_size());
  }

  const std::string& name_;
  std::size_t size_;
  std::set<std::string> taken_;
  std::vector<std::string> parameters_;
  std::string arrays_;
  std::string unused_;
  std::string after_;
};

}  // namespace

CSource to_c(const Plan& plan, const CpuTarget& target, const Program& program,
             std::span<const std::size_t> inputs, const std::string& name) {
  if (!plan.call_sites.empty()) {
    fail(ErrorCode::unimplemented, "it makes the custom call {}, which plain C has no handler for",
         printable(plan.call_sites[0].target));
  }
  const std::size_t stack_bytes = CodeImage(plan.objects).stack_size(plan.call_depth);
  return {HeaderWriter(plan, program, inputs, name).text(target, stack_bytes),
          std::string(plan.objects.at(0))};
}

}  // namespace pjrun::direct
