#pragma once

#include "compiler/codegen/program_parts.h"

namespace pjrun::codegen {

/// A function of the low-level IR that needs working memory.
struct Callee {
  std::string name;
  std::int64_t workspace_bytes;
};

/// Writes a map's BlockKernel. That copies one block of entries into lanes, calls `entry_function`
/// on them, and copies its results out. Its buffers are those of the map's operands' sources, and
/// then of its results.
Callee write_block_kernel(const ir::Op& map, const Callee& entry_function, ProgramParts& program);

}  // namespace pjrun::codegen
