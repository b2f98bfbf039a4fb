#include "compiler/llvm/task.h"

#include "compiler/llvm/machine_code.h"
#include "plan/plan.h"

namespace pjrun::compiler {
namespace {

Message serve_direct_compile(const Message& request) {
  const CpuTarget target = CpuTarget::decode(request.at(1).view());
  Message reply(1);
  Observer observer;
  if (!request.at(2).view().empty()) {
    observer = [&](std::string name, std::string text) {
      reply.emplace_back(std::move(name));
      reply.emplace_back(std::move(text));
    };
  }
  bytecode::Module module = bytecode::read_module(request.at(0));
  const codegen::LoweredProgram program = lower_module(module, target, observer);
  const std::vector<std::string> objects = make_objects(program, target, observer);
  reply[0] =
      write_plan({.objects = {objects.begin(), objects.end()},
                  .entry_name = target.entry_name,
                  .constants = target.is_self_contained ? std::string_view() : program.constants,
                  .workspace_bytes = static_cast<std::size_t>(program.workspace_bytes),
                  .thread_workspaces = program.thread_workspaces,
                  .call_depth = call_depth_of(program.functions),
                  .call_sites = program.call_sites});
  return reply;
}

}  // namespace

const WorkerTask direct_compile_task = {direct_compile_task_name, serve_direct_compile};

}  // namespace pjrun::compiler
