// A worker that compiles for Arm on this machine, since under qemu each compile takes seconds.

#include <array>
#include <string>

#include "compiler/llvm/task.h"
#include "support/host.h"
#include "tools/worker/other_processors.h"

int main(int argc, char** argv) {
  pjrun::start_other_processors();
  // The Arm build that calls has the same sources, but another toolchain and so another id.
  std::string own_id(pjrun::build_id());
  if (argc > 2) argv[2] = own_id.data();
  pjrun::serve_request({argv, static_cast<std::size_t>(argc)},
                       std::array{pjrun::compiler::direct_compile_task});
}
