#include <algorithm>
#include <ranges>

#include "compiler/batching/batching.h"

namespace pjrun::batching {
namespace {

using namespace ir;

/// Gives each of the values as many lanes as the one that it comes from. Says whether any grew.
bool widen(const Values& values, const Values& sources) {
  bool has_grown = false;
  for (const auto [value, source] : std::views::zip(values, sources)) {
    has_grown |= source->lanes > value->lanes;
    value->lanes = std::max(value->lanes, source->lanes);
  }
  return has_grown;
}

void mark(const Region& region);

void mark_loop(const Op& loop) {
  const Region& body = loop.regions[0];
  widen(body.arguments, loop.operands);
  do {
    mark(body);
  } while (widen(body.arguments, body.results));
  widen(loop.results, body.arguments);
  for (const auto [initial, result] : std::views::zip(loop.operands, loop.results)) {
    if (initial->is(Opcode::uninitialized)) initial->lanes = result->lanes;
  }
}

void mark(const Region& region) {
  for (const Op* op : region.ops) {
    if (op->opcode == Opcode::loop) {
      mark_loop(*op);
    } else if (op->opcode == Opcode::branch) {
      for (const Region& choice : op->regions) {
        mark(choice);
        widen(op->results, choice.results);
      }
    } else if (!op->operands.empty()) {
      const int lanes = std::ranges::max(op->operands, {}, &ValueNode::lanes)->lanes;
      for (const Value result : op->results) result->lanes = lanes;
    }
  }
}

}  // namespace

void mark_lanes(Function& function, const CpuTarget& /*target*/) {
  walk(function.body, [](const Op& op) {
    if (!op.batch) return;
    Function& inner = op.batch->function;
    inner.lanes = op.batch->lanes;
    for (const auto [argument, axis] :
         std::views::zip(inner.body.arguments, op.batch->operand_axes))
      argument->lanes = axis == shared_by_all ? 1 : inner.lanes;
    mark(inner.body);
  });
}

}  // namespace pjrun::batching
