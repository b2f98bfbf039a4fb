#include "compiler/codegen/block_kernel.h"

#include <ranges>

#include "support/memory.h"

namespace pjrun::codegen {
namespace {

using lir::Id;

// The other parameters are those of an EntryFunction.
constexpr std::size_t block_parameter = context_parameter;
constexpr std::int64_t pointer_bytes = sizeof(void*);

class BlockWriter {
 public:
  BlockWriter(const ir::Op& map, const Callee& entry_function, ProgramParts& program,
              lir::Function& function)
      : batch_(*map.batch),
        program_(program),
        builder_(function),
        workspace_bytes_(entry_function.workspace_bytes) {
    // The last block is moved back to end with the batch, so that every lane has a real entry.
    start_ = builder_.apply(
        ScalarOp::minimum, {builder_.apply(ScalarOp::multiply, {builder_.parameter(block_parameter),
                                                                builder_.index(batch_.lanes)}),
                            builder_.index(batch_.size - batch_.lanes)});
    const Id table =
        reserve(std::ssize(map.operands) * pointer_bytes + std::ssize(map.results) * pointer_bytes);
    std::int64_t index = 0;
    for (const auto [operand, axis] : std::views::zip(map.operands, batch_.operand_axes)) {
      const Id own = axis == ir::shared_by_all ? buffer(index) : reserve_for(operand, axis);
      if (axis != ir::shared_by_all) copy(operand, axis, buffer(index), own, /*into_lanes=*/true);
      builder_.store(table, index++ * pointer_bytes, own);
    }
    std::vector<Id> results;
    for (const auto [result, axis] : std::views::zip(map.results, batch_.result_axes))
      builder_.store(table, index++ * pointer_bytes,
                     results.emplace_back(reserve_for(result, axis)));

    const Id constants = builder_.parameter(constants_parameter);
    // The context comes after the arrays.
    builder_.call(entry_function.name,
                  {table, builder_.parameter(workspace_parameter), constants, buffer(index)});
    index = std::ssize(map.operands);
    for (const auto [result, axis, own] : std::views::zip(map.results, batch_.result_axes, results))
      copy(result, axis, buffer(index++), own, /*into_lanes=*/false);
  }

  std::int64_t workspace_bytes() const { return workspace_bytes_; }

 private:
  Id reserve(std::int64_t bytes) {
    const auto start = static_cast<std::int64_t>(round_up(workspace_bytes_));
    workspace_bytes_ = start + static_cast<std::int64_t>(round_up(bytes));
    return builder_.offset(builder_.parameter(workspace_parameter), start);
  }

  Id reserve_for(ir::Value array, std::int64_t axis) {
    return reserve(ir::Type{array->element(), ir::without(array->shape(), axis)}.bytes() *
                   batch_.lanes);
  }

  Id buffer(std::int64_t index) {
    return builder_.load(lir::pointer_type, builder_.parameter(arrays_parameter),
                         index * pointer_bytes, {.is_read_only = true});
  }

  void copy(ir::Value array, std::int64_t axis, Id whole, Id lanes, bool into_lanes) {
    if (array->count() == 0) return;
    Affine outside = positions_in_source(array);
    const std::int64_t step = axis == ir::shared_by_all ? 0 : outside.strides[axis];
    const std::int64_t size = array->type.element_bytes();
    whole = builder_.offset(builder_.offset(whole, std::exchange(outside.offset, 0) * size), start_,
                            step * size);
    outside.strides = ir::without(outside.strides, axis);
    outside.strides.push_back(step);
    Shape extents = ir::without(array->shape(), axis);
    extents.push_back(batch_.lanes);
    const Affine inside = {0, ir::row_major_strides(extents)};
    // A result that all entries share is the same in every lane of every block.
    if (axis == ir::shared_by_all) extents.back() = 1;
    const LoopNest nest = copying_nest(array->element(), extents, into_lanes ? outside : inside,
                                       into_lanes ? inside : outside);
    builder_.call(program_.kernel_for(nest, /*has_threads=*/false).name,
                  {into_lanes ? whole : lanes, into_lanes ? lanes : whole});
  }

  const ir::Batch& batch_;
  ProgramParts& program_;
  lir::Builder builder_;
  std::int64_t workspace_bytes_;
  Id start_;
};

}  // namespace

Callee write_block_kernel(const ir::Op& map, const Callee& entry_function, ProgramParts& program) {
  lir::Function function = {
      .parameters = {lir::pointer_type, lir::pointer_type, lir::pointer_type, lir::index_type}};
  const std::int64_t bytes = BlockWriter(map, entry_function, program, function).workspace_bytes();
  function.name = program.next_name("block");
  return {program.functions.emplace_back(std::move(function)).name, bytes};
}

}  // namespace pjrun::codegen
