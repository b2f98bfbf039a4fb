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
  codegen::LoweredProgram program = lower_module(module, target, observer);
  const MachineCode code = make_machine_code(program, target, observer);
  Plan& plan = program.plan;
  plan.objects = {code.objects.begin(), code.objects.end()};
  plan.entry_name = target.entry_name;
  if (!target.is_self_contained) plan.constants = program.constants;
  plan.stack_bytes = code.stack_bytes;
  plan.code_bytes = code.code_bytes;
  reply[0] = write_plan(plan);
  return reply;
}

}  // namespace

const WorkerTask direct_compile_task = {direct_compile_task_name, serve_direct_compile};

}  // namespace pjrun::compiler
