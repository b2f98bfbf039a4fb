#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "plan/call_site.h"
#include "stablehlo/source_origin.h"
#include "support/file.h"

namespace pjrun {

/// The memory that threads need for the blocks of a batch.
struct ThreadWorkspaces {
  std::size_t bytes_each = 0;
  /// More threads than this would have no block.
  std::size_t most_used = 0;

  std::size_t count_for(int threads) const { return std::min<std::size_t>(threads, most_used); }
};

/// One op's part in a step of the code. Code that marks its steps stores the number of each in the
/// first uint32 of its constants as it starts, and zero at its end.
struct StepShare {
  std::uint32_t step;
  SourceOrigin origin;
  /// An estimate. Those of one step add up to 1.
  double share;
};

/// A program for the direct engine. Its views are into bytes that someone else holds.
struct Plan {
  /// Relocatable ELF files, which may call each other.
  std::vector<std::string_view> objects;
  /// That of its EntryFunction.
  std::string_view entry_name;
  std::string_view constants;
  std::size_t workspace_bytes = 0;
  ThreadWorkspaces thread_workspaces;
  /// For its own functions, without those that they call in libraries.
  std::size_t stack_bytes = 0;
  /// The code names each custom call by its index here.
  std::vector<CallSite> call_sites;
  /// Of its objects' instructions and read-only data.
  std::size_t code_bytes = 0;
  bool is_cancellable = false;
  /// These two are the origins of the first such ops, or are empty.
  std::string unbounded_loop;
  std::string op_for_threads;
  std::vector<StepShare> steps;
};

SharedBytes write_plan(const Plan& plan);
Plan read_plan(std::string_view bytes);

}  // namespace pjrun
