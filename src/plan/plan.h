#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "plan/call_site.h"
#include "support/file.h"

namespace pjrun {

/// The memory that threads need for the blocks of a batch.
struct ThreadWorkspaces {
  std::size_t bytes_each = 0;
  /// More threads than this would have no block.
  std::size_t most_used = 0;

  std::size_t count_for(int threads) const { return std::min<std::size_t>(threads, most_used); }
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
  /// The most of its functions that are ever on the stack at once.
  std::size_t call_depth = 0;
  /// The code names each custom call by its index here.
  std::vector<CallSite> call_sites;
};

SharedBytes write_plan(const Plan& plan);
Plan read_plan(std::string_view bytes);

}  // namespace pjrun
