#include "compiler/codegen/program_parts.h"

#include <format>

#include "compiler/codegen/kernel.h"

namespace pjrun::codegen {
namespace {

constexpr std::size_t longest_name = 60;

}  // namespace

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
  std::string name = std::format("{}.{}{}", target.entry_name, kind, functions.size());
  if (!origin || origin->file.empty()) return name;
  const std::string_view file = std::string_view(origin->file).substr(origin->file.rfind('/') + 1);
  return std::format("{}.{}.{}_{}", name, c_identifier(origin->op.substr(0, longest_name)),
                     c_identifier(file.substr(0, longest_name)),
                     static_cast<std::uint64_t>(origin->line));
}

void ProgramParts::note_use_of_threads() {
  if (plan.op_for_threads.empty()) plan.op_for_threads = origin ? to_string(*origin) : "a copy";
}

}  // namespace pjrun::codegen
