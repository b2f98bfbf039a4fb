#include "compiler/compile.h"

#include <array>
#include <format>

#include "compiler/batching/batching.h"
#include "compiler/expand/expand.h"
#include "compiler/import/import.h"
#include "compiler/passes/loop_bounds.h"
#include "compiler/passes/passes.h"

namespace pjrun::compiler {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(ir::Function&, const CpuTarget&);
};

constexpr auto pipeline = std::to_array<Pass>({
    {"simplify", passes::simplify},
    {"inline_decompositions", passes::inline_decompositions},
    {"map_batches", batching::map_batches},
    {"move_short_axes", passes::move_short_axes},
    {"reshape_reductions", passes::reshape_reductions},
    {"prepare_updates", passes::prepare_updates},
    // From here on each pass adds to the decisions of those before it, so none may be left out.
    {"mark_lanes", batching::mark_lanes},
    {"choose_unrolling", passes::choose_unrolling},
    {"insert_copies", passes::insert_copies},
    {"fuse", passes::fuse},
    {"plan_buffers", passes::plan_buffers},
});

}  // namespace

codegen::LoweredProgram lower_module(bytecode::Module& module, const CpuTarget& target,
                                     const Observer& observer) {
  bytecode::expand_for_compiler(module, target);
  ir::Function function = import::import_main(module);
  int step = 0;
  const auto show = [&](std::string_view name) {
    if (!observer) return;
    verify(function);
    observer(std::format("{:02}-{}.txt", step++, name), to_text(function));
  };
  show("import");
  std::string unbounded_loop;
  for (const Pass& pass : pipeline) {
    const ir::Op* loop =
        pass.run == batching::map_batches ? passes::find_unbounded_loop(function) : nullptr;
    if (loop != nullptr) unbounded_loop = to_string(*loop->origin);
    walk(function.body, [&](const ir::Op& op) {
      if (op.batch) pass.run(op.batch->function, target);
    });
    pass.run(function, target);
    show(pass.name);
  }
  codegen::LoweredProgram program = codegen::lower(function, target);
  program.plan.unbounded_loop = std::move(unbounded_loop);
  return program;
}

}  // namespace pjrun::compiler
