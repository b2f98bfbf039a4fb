#include <array>

#include "compiler/llvm/task.h"
#include "platform/plugins/probe.h"
#include "runtime/compile_tasks.h"

int main(int argc, char** argv) {
  const std::array tasks = {pjrun::compiler::direct_compile_task, pjrun::plugins::probe_task,
                            pjrun::pjrt_compile_task, pjrun::deviceless_compile_task};
  pjrun::serve_request({argv, static_cast<std::size_t>(argc)}, tasks);
}
