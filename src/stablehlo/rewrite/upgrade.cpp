#include "stablehlo/rewrite/upgrade.h"

#include <algorithm>

#include "stablehlo/bytecode/op_table.h"
#include "stablehlo/bytecode/properties.h"

namespace pjrun::bytecode {

bool upgrade(Module& module) {
  if (module.version >= baseline_version) return false;
  bool has_changed = false;
  walk(module.top, [&](Op& op) {
    const OpDefinition* old = op.dialect == "vhlo" ? find_definition(op.name) : nullptr;
    if (old == nullptr || old->age != OpAge::superseded) return;
    // Each new version only added attributes, whose defaults keep the old meaning.
    const OpDefinition& current = versions_of(base_name(op)).front();
    Dictionary added;
    for (const std::string_view name : current.attributes) {
      if (!std::ranges::contains(old->attributes, name))
        added.emplace_back(name, make_default(module, current, name).value());
    }
    become(module, op, current.name, added);
    has_changed = true;
  });
  if (has_changed) module.version = baseline_version;
  return has_changed;
}

}  // namespace pjrun::bytecode
