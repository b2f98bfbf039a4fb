#include "compiler/lir/lir.h"

#include <algorithm>
#include <unordered_map>

namespace pjrun::lir {

void remove_dead_code(Function& function) {
  std::vector<bool> is_live(function.instructions.size());
  std::vector<Id> pending;
  std::unordered_multimap<Id, Id> writes;
  walk(function, function.body, [&](Id id) {
    if (function[id].kind == Kind::write) writes.emplace(function[id].operands[0], id);
    if (function[id].kind > Kind::write) pending.push_back(id);
  });
  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    if (is_live[id]) continue;
    is_live[id] = true;
    pending.append_range(function[id].operands);
    if (function[id].kind != Kind::variable) continue;
    for (auto [write, end] = writes.equal_range(id); write != end; ++write)
      pending.push_back(write->second);
  }
  const auto sweep = [&](Block& block) {
    std::erase_if(block, [&](Id id) { return !is_live[id]; });
  };
  sweep(function.body);
  for (Instruction& instruction : function.instructions) {
    for (Block& block : instruction.blocks) sweep(block);
  }
}

std::int64_t size_of(const Function& function, const Block& block) {
  std::int64_t size = 0;
  walk(function, block, [&](Id /*id*/) { ++size; });
  return size;
}

std::size_t stack_bytes_of(const std::vector<Function>& functions,
                           const std::function<std::size_t(const Function&)>& frame_bytes) {
  std::unordered_map<std::string_view, const Function*> by_name;
  for (const Function& function : functions) by_name.emplace(function.name, &function);
  const auto depth_from = [&](this const auto& self, const Function& function) -> std::size_t {
    std::size_t deepest = 0;
    for (const Instruction& instruction : function.instructions) {
      if (const auto callee = by_name.find(instruction.name); callee != by_name.end())
        deepest = std::max(deepest, self(*callee->second));
    }
    return deepest + frame_bytes(function);
  };
  return depth_from(functions.at(0));
}

}  // namespace pjrun::lir
