#include <array>

#include "pjrun/cluster.h"
#include "support/fail.h"
#include "support/host.h"
#include "support/text.h"

namespace pjrun {

Rank Rank::from_environment() {
  // An MPI launcher comes first, since it may itself run inside a Slurm job. A Slurm batch script
  // has a task's id too, but only srun's tasks have the step's size.
  constexpr auto launchers = std::to_array<std::array<const char*, 3>>({
      {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
      {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
      {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"},
  });
  const auto number = [](const char* name) {
    return parse_number<int>(environment_variable(name).value_or(""));
  };
  for (const auto& [index, count, local_index] : launchers) {
    if (number(index) && number(count) && number(local_index))
      return {*number(index), *number(count), *number(local_index)};
  }
  return {};
}

}  // namespace pjrun
