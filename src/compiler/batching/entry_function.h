#pragma once

#include "compiler/batching/stages.h"

namespace pjrun::batching {

struct EntryFunction {
  /// What a stage's mapped ops do to one entry. Its results are the stage's outputs.
  ir::Function function;
  /// What each of its arguments stands for.
  Reads inputs;
};

EntryFunction write_entry_function(const Stage& stage, const BatchAxes& axes);

}  // namespace pjrun::batching
