#include "compiler/llvm/machine_code.h"

#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Pass.h>
#include <llvm/Transforms/Utils.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <memory>
#include <ranges>

#include "compiler/lir/llvm_text.h"
#include "support/fail.h"
#include "support/host.h"
#include "support/memory.h"
#include "support/text.h"

namespace pjrun::compiler {
namespace {

// In instructions. Each function and each module has a fixed cost too.
constexpr std::int64_t cost_of_a_function = 30;
constexpr std::int64_t shortest_divided_program = 150;
constexpr std::int64_t usual_module_size = 1500;

template <auto Dispose>
struct Disposer {
  void operator()(auto* handle) const { Dispose(handle); }
};

template <class Handle, auto Dispose>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Disposer<Dispose>>;

void require_of_llvm(LLVMBool failed, char* const& message) {
  if (failed != 0)
    fail(ErrorCode::internal, "LLVM refused pjrun's code: {}", printable(message, 1000));
}

void start_llvm() {
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
}

/// One module of LLVM IR, on its way to machine code.
class LlvmModule {
 public:
  LlvmModule(const std::string& text, const CpuTarget& target) : context_(LLVMContextCreate()) {
    const std::string triple = target.architecture + "-unknown-linux-gnu";
    const std::string features = join(
        target.features | std::views::transform([](const std::string& name) { return "+" + name; }),
        ",");
    char* message = nullptr;
    LLVMTargetRef architecture = nullptr;
    require_of_llvm(LLVMGetTargetFromTriple(triple.c_str(), &architecture, &message), message);
    machine_.reset(LLVMCreateTargetMachine(
        architecture, triple.c_str(), target.is_x86() ? "x86-64" : "generic", features.c_str(),
        LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall));

    const Buffer source(
        LLVMCreateMemoryBufferWithMemoryRange(text.c_str(), text.size(), "pjrun", 1));
    LLVMModuleRef module = nullptr;
    require_of_llvm(LLVMParseIRInContext2(context_.get(), source.get(), &module, &message),
                    message);
    module_.reset(module);
    LLVMSetTarget(module, triple.c_str());
    LLVMSetModuleDataLayout(module, Owned<LLVMTargetDataRef, LLVMDisposeTargetData>(
                                        LLVMCreateTargetDataLayout(machine_.get()))
                                        .get());

    // The low-level IR is optimised already, so this one pass puts its variables in registers.
    // Asking the C API for it by name would link in every other pass.
    const Owned<LLVMPassManagerRef, LLVMDisposePassManager> passes(LLVMCreatePassManager());
    llvm::unwrap(passes.get())->add(llvm::createPromoteMemoryToRegisterPass());
    LLVMRunPassManager(passes.get(), module);
  }

  void add_constants(const std::string& name, std::string_view bytes) {
    LLVMValueRef data = LLVMConstStringInContext2(context_.get(), bytes.data(), bytes.size(), 1);
    LLVMValueRef global = LLVMAddGlobal(module_.get(), LLVMTypeOf(data), name.c_str());
    LLVMSetInitializer(global, data);
    LLVMSetGlobalConstant(global, 1);
    LLVMSetAlignment(global, buffer_alignment);
    LLVMSetVisibility(global, LLVMHiddenVisibility);
  }

  std::string emit(LLVMCodeGenFileType kind) && {
    char* message = nullptr;
    LLVMMemoryBufferRef output = nullptr;
    require_of_llvm(
        LLVMTargetMachineEmitToMemoryBuffer(machine_.get(), module_.get(), kind, &message, &output),
        message);
    const Buffer owned(output);
    return {LLVMGetBufferStart(output), LLVMGetBufferSize(output)};
  }

 private:
  using Buffer = Owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer>;

  Owned<LLVMContextRef, LLVMContextDispose> context_;
  Owned<LLVMTargetMachineRef, LLVMDisposeTargetMachine> machine_;
  Owned<LLVMModuleRef, LLVMDisposeModule> module_;
};

using Functions = std::vector<const lir::Function*>;

/// Into modules of about equal size.
std::vector<Functions> divide(const std::vector<lir::Function>& functions) {
  std::vector<std::pair<std::int64_t, const lir::Function*>> by_size;
  std::int64_t total = 0;
  for (const lir::Function& function : functions) {
    total += by_size.emplace_back(cost_of_a_function + size_of(function, function.body), &function)
                 .first;
  }
  std::ranges::stable_sort(by_size, std::greater(), [](const auto& entry) { return entry.first; });
  const std::int64_t count =
      total < shortest_divided_program ? 1 : 2 + total / (2 * usual_module_size) * 2;
  std::vector<Functions> modules(std::min<std::size_t>(count, functions.size()));
  std::vector<std::int64_t> sizes(modules.size());
  for (const auto& [size, function] : by_size) {
    const auto smallest = std::ranges::min_element(sizes);
    *smallest += size;
    modules[smallest - sizes.begin()].push_back(function);
  }
  return modules;
}

}  // namespace

std::vector<std::string> make_objects(const codegen::LoweredProgram& program,
                                      const CpuTarget& target, const Observer& observer) {
  [[maybe_unused]] static const bool is_started = (start_llvm(), true);
  const auto addresses =
      program.functions |
      std::views::transform([](const lir::Function& function) { return &function; });
  const std::vector<Functions> modules =
      target.is_self_contained ? std::vector<Functions>{addresses | std::ranges::to<Functions>()}
                               : divide(program.functions);
  const auto text_of = [&](std::size_t i) {
    return to_llvm_text(modules[i], target, target.is_self_contained);
  };
  for (std::size_t i = 0; observer && i < modules.size(); ++i) {
    observer(std::format("module{}.ll", i), text_of(i));
    observer(std::format("module{}.s", i), LlvmModule(text_of(i), target).emit(LLVMAssemblyFile));
  }

  std::vector<std::string> objects(modules.size());
  std::atomic<std::size_t> next = 0;
  const auto compile_some = [&] {
    for (std::size_t i = next++; i < modules.size(); i = next++) {
      LlvmModule module(text_of(i), target);
      if (target.is_self_contained)
        module.add_constants(target.constants_name(), program.constants);
      objects[i] = std::move(module).emit(LLVMObjectFile);
    }
  };
  std::vector<std::future<void>> helpers(std::min<std::size_t>(usable_cores(), modules.size()) - 1);
  for (std::future<void>& helper : helpers) helper = std::async(std::launch::async, compile_some);
  compile_some();
  for (std::future<void>& helper : helpers) helper.get();
  return objects;
}

}  // namespace pjrun::compiler
