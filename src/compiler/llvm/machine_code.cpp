#include "compiler/llvm/machine_code.h"

#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Object.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/Pass.h>
#include <llvm/Transforms/Utils.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <map>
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

using Buffer = Owned<LLVMMemoryBufferRef, LLVMDisposeMemoryBuffer>;
/// The stack that each function takes for itself, by its name.
using Frames = std::map<std::string, std::size_t>;

struct LlvmProcessor {
  std::string triple;
  const char* name;
  std::string features;
  LLVMRelocMode relocation = LLVMRelocPIC;
};

LlvmProcessor processor_for(const CpuTarget& target) {
  if (target.architecture == "cortex-m7")
    return {"thumbv7em-unknown-none-eabihf", "cortex-m7", "", LLVMRelocStatic};
  if (target.architecture == "riscv64")
    return {"riscv64-unknown-none-elf", "generic-rv64", "+m,+f,+d,+c"};
  const auto switched_on = [](const std::string& name) { return "+" + name; };
  return {target.architecture + "-unknown-linux-gnu", target.is_x86() ? "x86-64" : "generic",
          join(target.features | std::views::transform(switched_on), ",")};
}

std::size_t loaded_bytes_of(std::string_view object) {
  const Buffer bytes(LLVMCreateMemoryBufferWithMemoryRange(object.data(), object.size(), "", 0));
  char* message = nullptr;
  const Owned<LLVMBinaryRef, LLVMDisposeBinary> file(
      LLVMCreateBinary(bytes.get(), nullptr, &message));
  require_of_llvm(file ? 0 : 1, message);
  const Owned<LLVMSectionIteratorRef, LLVMDisposeSectionIterator> section(
      LLVMObjectFileCopySectionIterator(file.get()));
  std::size_t total = 0;
  for (; LLVMObjectFileIsSectionIteratorAtEnd(file.get(), section.get()) == 0;
       LLVMMoveToNextSection(section.get())) {
    const char* own = LLVMGetSectionName(section.get());
    const std::string_view name = own == nullptr ? "" : own;
    if (name.starts_with(".text") || name.contains("rodata"))
      total += LLVMGetSectionSize(section.get());
  }
  return total;
}

/// One module of LLVM IR, on its way to machine code.
class LlvmModule {
 public:
  LlvmModule(const std::string& text, const CpuTarget& target) : context_(LLVMContextCreate()) {
    const auto [triple, name, features, relocation] = processor_for(target);
    LLVMContextSetDiagnosticHandler(context_.get(), take_diagnostic, this);
    char* message = nullptr;
    LLVMTargetRef architecture = nullptr;
    require_of_llvm(LLVMGetTargetFromTriple(triple.c_str(), &architecture, &message), message);
    machine_.reset(LLVMCreateTargetMachine(architecture, triple.c_str(), name, features.c_str(),
                                           LLVMCodeGenLevelDefault, relocation,
                                           LLVMCodeModelSmall));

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

  /// Call it once.
  std::string emit(LLVMCodeGenFileType kind) {
    char* message = nullptr;
    LLVMMemoryBufferRef output = nullptr;
    require_of_llvm(
        LLVMTargetMachineEmitToMemoryBuffer(machine_.get(), module_.get(), kind, &message, &output),
        message);
    const Buffer owned(output);
    require_of_llvm(error_ == nullptr ? 0 : 1, error_);
    return {LLVMGetBufferStart(output), LLVMGetBufferSize(output)};
  }

  const Frames& frames() const { return frames_; }

 private:
  /// Each function asks to be warned of its frame's size, however small.
  static void take_diagnostic(LLVMDiagnosticInfoRef diagnostic, void* self) {
    auto& module = *static_cast<LlvmModule*>(self);
    if (const auto* frame =
            llvm::dyn_cast<llvm::DiagnosticInfoStackSize>(llvm::unwrap(diagnostic))) {
      module.frames_[frame->getFunction().getName().str()] = frame->getStackSize();
    } else if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError && module.error_ == nullptr) {
      module.error_ = LLVMGetDiagInfoDescription(diagnostic);
    }
  }

  Frames frames_;
  char* error_ = nullptr;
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

MachineCode make_machine_code(const codegen::LoweredProgram& program, const CpuTarget& target,
                              const Observer& observer) {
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

  MachineCode code = {std::vector<std::string>(modules.size())};
  std::vector<Frames> frames(modules.size());
  std::atomic<std::size_t> next = 0;
  const auto compile_some = [&] {
    for (std::size_t i = next++; i < modules.size(); i = next++) {
      LlvmModule module(text_of(i), target);
      if (target.is_self_contained)
        module.add_constants(target.constants_name(), program.constants);
      code.objects[i] = module.emit(LLVMObjectFile);
      frames[i] = module.frames();
    }
  };
  std::vector<std::future<void>> helpers(std::min<std::size_t>(usable_cores(), modules.size()) - 1);
  for (std::future<void>& helper : helpers) helper = std::async(std::launch::async, compile_some);
  compile_some();
  for (std::future<void>& helper : helpers) helper.get();

  for (const std::string& object : code.objects) code.code_bytes += loaded_bytes_of(object);
  for (Frames& others : frames | std::views::drop(1)) frames[0].merge(others);
  // LLVM does not count realigning the stack, or x86-64's return address and red zone.
  const std::size_t uncounted = target.has_vectors() ? 256 : 32;
  code.stack_bytes = stack_bytes_of(program.functions, [&](const lir::Function& function) {
    return frames[0][function.name] + uncounted;
  });
  return code;
}

}  // namespace pjrun::compiler
