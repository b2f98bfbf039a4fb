// The worker that compiles for other processors. With their parts of LLVM in it, the usual one
// would take longer to start.

#include <array>

#include "compiler/llvm/task.h"
#include "tools/worker/other_processors.h"

int main(int argc, char** argv) {
  pjrun::start_other_processors();
  pjrun::serve_request({argv, static_cast<std::size_t>(argc)},
                       std::array{pjrun::compiler::direct_compile_task});
}
