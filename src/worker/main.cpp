#include <array>

#include "plugins/probe.h"
#include "runtime/compile_tasks.h"

int main(int argc, char** argv) {
  const std::array tasks = {pjrun::plugins::probe_task,         pjrun::direct_compile_task,
                            pjrun::self_contained_compile_task, pjrun::pjrt_compile_task,
                            pjrun::improved_pjrt_compile_task,  pjrun::deviceless_compile_task};
  pjrun::serve_request({argv, static_cast<std::size_t>(argc)}, tasks);
}
