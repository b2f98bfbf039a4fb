#pragma once

#include "compiler/batching/stages.h"

namespace pjrun::batching {

struct MappedFunction {
  /// What a stage's mapped ops do to one entry. Its results are the stage's outputs.
  ir::Function function;
  /// What each of its arguments stands for.
  Reads inputs;
};

MappedFunction write_entry_function(const Stage& stage, const BatchAxes& axes);

}  // namespace pjrun::batching
