#include "compiler/codegen/program_parts.h"

#include <format>

#include "compiler/codegen/kernel.h"

namespace pjrun::codegen {

const ProgramParts::Kernel& ProgramParts::kernel_for(const LoopNest& nest, bool has_threads) {
  const auto [entry, is_new] = kernels.try_emplace({nest, has_threads});
  Kernel& kernel = entry->second;
  if (is_new) {
    const Schedule schedule = choose_schedule(nest, target, has_threads);
    kernel = {next_name("kernel"), schedule.parallel_axis == no_axis
                                       ? 0
                                       : schedule.tile_count(nest, schedule.parallel_axis)};
    functions.push_back(write_kernel(kernel.name, nest, schedule));
  }
  return kernel;
}

std::string ProgramParts::next_name(std::string_view kind) const {
  return std::format("{}.{}{}", target.entry_name, kind, functions.size());
}

}  // namespace pjrun::codegen
