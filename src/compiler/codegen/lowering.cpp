#include "compiler/codegen/lowering.h"

#include <array>
#include <map>
#include <ranges>

#include "compiler/codegen/block_kernel.h"
#include "compiler/codegen/matmul_call.h"
#include "compiler/codegen/schedule.h"
#include "compiler/codegen/unroller.h"
#include "compiler/lir/outlining.h"
#include "compiler/lir/packing.h"
#include "compiler/lir/shuffles.h"
#include "support/text.h"

namespace pjrun::codegen {
namespace {

// A longer copy calls memcpy.
constexpr std::int64_t most_bytes_copied_in_line = 256;

class Lowering {
 public:
  /// `step_after` is the step that its caller goes on with.
  Lowering(const ir::Function& function, ProgramParts& program, std::uint32_t step_after = 0)
      : program_(program),
        target_(program.target),
        has_lanes_(function.lanes > 1),
        has_runtime_(!has_lanes_ && !target_.is_self_contained),
        entry_{.parameters = std::vector(4, lir::pointer_type)},
        builder_(entry_),
        memory_(function, builder_, program.constants),
        unroller_(function, target_, builder_, memory_) {
    if (target_.marks_steps && !has_lanes_) memory_.add_constant("step");
    write(function.body);
    if (target_.marks_steps) mark(step_after);
  }

  Callee finish() && {
    entry_.name = has_lanes_ ? program_.next_name("entries") : target_.entry_name;
    remove_dead_code(entry_);
    if (!has_lanes_ && target_.has_vectors())
      entry_ = pack_into_vectors(entry_, target_.packed_vector_bytes());
    lir::SpillArea spills = {workspace_parameter, memory_.workspace_bytes()};
    program_.functions.insert_range(program_.functions.begin(),
                                    outline(entry_, spills) | std::views::as_rvalue);
    return {entry_.name, spills.end};
  }

 private:
  void write(const ir::Region& region) {
    std::map<const ir::Op*, std::vector<const ir::Op*>> nests;
    for (const ir::Op* op : region.ops) {
      if (op->stored_with != nullptr) nests[op->stored_with].push_back(op);
      if (op->stored_with == op) {
        start_work(nests[op]);
        for (BoundNest& nest : build_nests(nests[op])) run(std::move(nest));
      } else if (op->stored_with == nullptr) {
        write(*op);
      }
    }
    is_in_unrolled_step_ = false;
  }

  void mark(std::uint32_t step) {
    builder_.store(builder_.parameter(constants_parameter), 0,
                   builder_.constant({ElementType::uint32, step}));
  }

  /// For ops that are done together. Unrolled ones in a row are one step. Gives its number, if it
  /// is a new one.
  std::uint32_t start_work(std::span<const ir::Op* const> ops) {
    program_.origin = ops.back()->origin;
    if (!target_.marks_steps) return 0;
    const bool is_unrolled = ops.back()->is_unrolled;
    const bool goes_on = std::exchange(is_in_unrolled_step_, is_unrolled) && is_unrolled;
    const std::uint32_t step = goes_on ? 0 : program_.steps.start_step();
    if (!goes_on) mark(step);
    for (const ir::Op* op : ops) program_.steps.add(*op);
    return step;
  }
  std::uint32_t start_work(const ir::Op& op) { return start_work(std::array{&op}); }

  void write(const ir::Op& op) {
    if (op.is_unrolled) {
      start_work(op);
      return unroller_.write(op);
    }
    if (!op.regions.empty()) is_in_unrolled_step_ = false;
    switch (op.opcode) {
      case ir::Opcode::copy: return write_copy(op);
      case ir::Opcode::loop: return write_loop(op);
      case ir::Opcode::continue_if: return write_test(op);
      case ir::Opcode::branch: return write_branch(op);
      case ir::Opcode::custom_call: return write_custom_call(op);
      case ir::Opcode::map: return write_map(op);
      default: return;  // It is fused, or is another name for a buffer.
    }
  }

  void write_test(const ir::Op& op) {
    lir::Id goes_on =
        combine_lanes(builder_, ScalarOp::bit_or, unroller_.elements_of(op.operands[0]));
    if (target_.is_cancellable) {
      const lir::Id is_cancelled = builder_.load(
          {ElementType::boolean}, builder_.parameter(context_parameter), 0, {.is_volatile = true});
      goes_on = builder_.apply(
          ScalarOp::select, {is_cancelled, builder_.constant({ElementType::boolean, 0}), goes_on});
    }
    builder_.continue_if(goes_on);
  }

  void write_copy(const ir::Op& op) {
    const ir::Value from = op.operands[0];
    const ir::Value to = op.result();
    if (to->count() == 0 || (from->in_memory() && from->buffer == to->buffer)) return;
    start_work(op);
    if (to->stored_bytes() <= most_bytes_copied_in_line)
      return unroller_.define(to, unroller_.elements_of(from));
    builder_.call("memcpy",
                  {pointer_to({to}), pointer_to({from}), builder_.index(to->stored_bytes())});
  }

  /// A variable for each element of those of the op's results that are in registers.
  std::vector<Elements> declare_variables(const ir::Op& op) {
    std::vector<Elements> variables;
    for (const ir::Value result : op.results) {
      variables.push_back(unroller_.for_each_in_group(
          result->in_registers() ? result->shape() : Shape{0},
          [&](std::size_t) { return builder_.variable({result->element(), result->lanes}); }));
    }
    return variables;
  }

  void assign(const std::vector<Elements>& variables, const ir::Values& values) {
    for (const auto [own, value] : std::views::zip(variables, values)) {
      if (own.empty()) continue;
      const Elements elements = unroller_.elements_of(value);
      unroller_.for_each_in_group(value->shape(), [&](std::size_t i) {
        builder_.write(own[i], builder_.splat(elements[i], builder_.type_of(own[i]).lanes));
        return lir::none;
      });
    }
  }

  void define_from(const std::vector<Elements>& variables, const ir::Values& values) {
    for (const auto [own, value] : std::views::zip(variables, values)) {
      if (own.empty()) continue;
      unroller_.define(value, unroller_.for_each_in_group(value->shape(), [&](std::size_t i) {
        return builder_.read(own[i]);
      }));
    }
  }

  void write_loop(const ir::Op& op) {
    const ir::Region& body = op.regions[0];
    const std::vector<Elements> variables = declare_variables(op);
    assign(variables, op.operands);
    builder_.loop([&] {
      define_from(variables, body.arguments);
      write(body);
      assign(variables, body.results);
    });
    define_from(variables, op.results);
  }

  void write_branch(const ir::Op& op) {
    const std::vector<Elements> variables = declare_variables(op);
    builder_.branch(unroller_.elements_of(op.operands[0])[0], op.regions.size(),
                    [&](std::size_t i) {
                      write(op.regions[i]);
                      assign(variables, op.regions[i].results);
                    });
    define_from(variables, op.results);
  }

  lir::Id pointer_to(const BufferReference& buffer) {
    Address address =
        buffer.value != nullptr ? memory_.address_of(buffer.value) : memory_.scratch(0);
    address.bytes += buffer.bytes;
    return memory_.pointer_to(address);
  }

  /// Writes the pointers to scratch memory, past the first `taken` bytes.
  lir::Id table_of(const std::vector<lir::Id>& pointers, std::int64_t taken = 0) {
    const std::int64_t size = lir::pointer_type.element_bytes();
    const Address scratch = memory_.scratch(taken + std::ssize(pointers) * size);
    for (const auto [i, pointer] : std::views::enumerate(pointers))
      builder_.store(scratch.pointer, scratch.bytes + taken + i * size, pointer);
    return pointer_to({nullptr, taken});
  }

  void call_runtime(std::string_view name, std::vector<lir::Id> arguments) {
    arguments.insert(arguments.begin(), builder_.parameter(context_parameter));
    builder_.call(std::string(name), std::move(arguments));
  }

  /// To its operands, and then its results.
  std::vector<lir::Id> pointers_of(const ir::Op& op) {
    std::vector<lir::Id> pointers;
    for (const ir::Values* values : {&op.operands, &op.results}) {
      for (const ir::Value value : *values) pointers.push_back(pointer_to({source_of(value)}));
    }
    return pointers;
  }

  void write_custom_call(const ir::Op& op) {
    start_work(op);
    call_runtime(custom_call_symbol,
                 {builder_.index(std::ssize(program_.plan.call_sites)), table_of(pointers_of(op))});
    program_.plan.call_sites.push_back(op.call->site);
  }

  void write_map(const ir::Op& op) {
    const Callee entries = Lowering(op.batch->function, program_, start_work(op)).finish();
    program_.origin = op.origin;
    const Callee kernel = write_block_kernel(op, entries, program_);
    std::vector<lir::Id> pointers = pointers_of(op);
    pointers.push_back(builder_.parameter(context_parameter));
    const std::int64_t blocks = (op.batch->size + op.batch->lanes - 1) / op.batch->lanes;
    const lir::Id constants = builder_.parameter(constants_parameter);
    // Threads would all mark their steps in one place.
    if (has_runtime_ && op.batch->is_long && !target_.marks_steps) {
      program_.note_use_of_threads();
      auto& [bytes, most_used] = program_.plan.thread_workspaces;
      bytes = std::max<std::size_t>(bytes, kernel.workspace_bytes);
      most_used = std::max<std::size_t>(most_used, blocks);
      return call_runtime(blocks_symbol, {builder_.symbol(kernel.name), table_of(pointers),
                                          constants, builder_.index(blocks)});
    }
    const lir::Id table = table_of(pointers, kernel.workspace_bytes);
    builder_.for_range(builder_.index(0), builder_.index(blocks), [&](lir::Id block) {
      builder_.call(kernel.name, {table, pointer_to({nullptr, 0}), constants, block});
    });
  }

  void run(BoundNest bound) {
    if (const std::optional<MatmulCall> call =
            has_runtime_ ? as_matmul_call(bound, target_) : std::nullopt) {
      if (call->copy) {
        memory_.scratch(call->scratch_bytes);
        call_kernel(*call->copy, call->scratch_bytes);
      }
      if (call->sizes.useful_threads() > 1) program_.note_use_of_threads();
      const Address sizes =
          memory_.add_constant(as_text(std::as_bytes(std::span(&call->sizes, 1))));
      return call_runtime(matmul_symbol, {memory_.pointer_to(sizes), pointer_to(call->a),
                                          pointer_to(call->b), pointer_to(call->result)});
    }
    std::int64_t scratch_bytes = 0;
    const std::vector<BoundNest> copies = pack_operands(bound, target_, scratch_bytes);
    memory_.scratch(scratch_bytes);
    for (const BoundNest& copy : copies) call_kernel(copy, scratch_bytes);
    call_kernel(bound, scratch_bytes);
  }

  void call_kernel(const BoundNest& bound, std::int64_t scratch_bytes) {
    const ProgramParts::Kernel& kernel = program_.kernel_for(bound.nest, has_runtime_);
    std::vector<lir::Id> pointers;
    for (const BufferReference& buffer : bound.buffers) pointers.push_back(pointer_to(buffer));
    if (kernel.parallel_tiles == 0) return builder_.call(kernel.name, std::move(pointers));
    program_.note_use_of_threads();
    call_runtime(parallel_symbol, {builder_.symbol(kernel.name), table_of(pointers, scratch_bytes),
                                   builder_.index(kernel.parallel_tiles)});
  }

  ProgramParts& program_;
  const CpuTarget& target_;
  bool has_lanes_;
  /// Whether it may call the library's kernels and use its threads.
  bool has_runtime_;
  lir::Function entry_;
  lir::Builder builder_;
  Memory memory_;
  Unroller unroller_;
  bool is_in_unrolled_step_ = false;
};

}  // namespace

LoweredProgram lower(const ir::Function& function, const CpuTarget& target) {
  ProgramParts program = {target};
  program.plan.workspace_bytes = Lowering(function, program).finish().workspace_bytes;
  program.plan.is_cancellable = target.is_cancellable;
  program.plan.steps = program.steps.shares();
  return {std::move(program.functions), std::move(program.constants.bytes),
          std::move(program.plan)};
}

}  // namespace pjrun::codegen
