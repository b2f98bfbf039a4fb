#include "program/rewrite/dataflow.h"

#include <algorithm>

#include "program/bytecode/functions.h"
#include "program/bytecode/properties.h"

namespace pjrun::bytecode {

Dataflow::Dataflow(const Module& module) {
  std::unordered_map<std::string_view, const Region*> functions;
  for (const Op& op : module.body()) {
    if (op.is("func_v1") && !op.regions.empty())
      functions[Properties(module, op).text("sym_name")] = op.regions.data();
  }
  const Op* result = &module.body()[index_of_main(module)].regions[0].ops.back();
  std::unordered_map<ValueId, ValueId> before_reshape;
  walk(module.top, [&](const Op& op) {
    const std::string_view name = base_name(op);
    for (const Region& region : op.regions)
      in_memory_.insert(region.arguments.begin(), region.arguments.end());
    if (name == "constant" || name == "while" || name == "custom_call" || name == "dot_general")
      in_memory_.insert(op.results.begin(), op.results.end());
    for (std::size_t i = 0; i < op.operands.size(); ++i) {
      const ValueId source =
          before_reshape.try_emplace(op.operands[i], op.operands[i]).first->second;
      if (name == "call")
        passed_[functions.at(Properties(module, op).text("callee"))->arguments.at(i)].push_back(
            op.operands[i]);
      if (name == "reshape") {
        before_reshape[op.results.at(0)] = source;
      } else {
        readers_[source].push_back(&op == result           ? "result"
                                   : name == "custom_call" ? call_target(module, op)
                                                           : name);
      }
    }
  });
}

bool Dataflow::is_in_memory(ValueId value) const {
  const auto passed = passed_.find(value);
  if (passed == passed_.end()) return in_memory_.contains(value);
  return std::ranges::all_of(passed->second, [this](ValueId given) { return is_in_memory(given); });
}

std::vector<std::string_view> Dataflow::readers_of(ValueId value) const {
  const auto found = readers_.find(value);
  return found == readers_.end() ? std::vector<std::string_view>() : found->second;
}

}  // namespace pjrun::bytecode
