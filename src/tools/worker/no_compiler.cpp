// Stands for the compiler, in a build without LLVM.

#include "compiler/llvm/task.h"
#include "plan/target.h"
#include "support/fail.h"

const pjrun::WorkerTask pjrun::compiler::direct_compile_task = {
    direct_compile_task_name, [](const Message& /*request*/) -> Message {
      fail(ErrorCode::unimplemented,
           "this pjrun was built without its compiler; make a bundle with one that has it");
    }};
