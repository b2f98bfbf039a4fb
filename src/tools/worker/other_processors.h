#pragma once

#include <llvm-c/Target.h>

namespace pjrun {

/// Starts LLVM's part for each processor that pjrun compiles for.
inline void start_other_processors() {
  for (const auto start :
       {LLVMInitializeX86TargetInfo, LLVMInitializeX86Target, LLVMInitializeX86TargetMC,
        LLVMInitializeX86AsmPrinter, LLVMInitializeAArch64TargetInfo, LLVMInitializeAArch64Target,
        LLVMInitializeAArch64TargetMC, LLVMInitializeAArch64AsmPrinter, LLVMInitializeARMTargetInfo,
        LLVMInitializeARMTarget, LLVMInitializeARMTargetMC, LLVMInitializeARMAsmPrinter,
        LLVMInitializeRISCVTargetInfo, LLVMInitializeRISCVTarget, LLVMInitializeRISCVTargetMC,
        LLVMInitializeRISCVAsmPrinter})
    start();
}

}  // namespace pjrun
