#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "pjrun/api.h"

namespace pjrun {

/// A process's place in a job.
struct PJRUN_API Rank {
  int index = 0;
  int count = 1;
  /// Among the job's processes on this host.
  int local_index = 0;

  /// From what mpirun or srun sets. A process that neither started is rank 0 of 1.
  static Rank from_environment();
};

/// What a job's processes meet through. It must be thread-safe. Keys and values are binary.
class KeyValueStore {
 public:
  virtual ~KeyValueStore() = default;
  virtual void put(const std::string& key, const std::string& value) = 0;
  /// Empty if no process has put it yet. It should not wait.
  virtual std::optional<std::string> find(const std::string& key) = 0;
};

/// By default ranks are independent, and each opens only the GPU that matches its local index.
struct ClusterOptions {
  /// By default, from the environment.
  std::optional<Rank> rank;
  /// Binds the thread that opens the GPU, and so the plugin's threads, to that GPU's NUMA node.
  bool bind_near_device = false;
  /// Makes one PJRT cluster of all ranks, for programs that are sharded across them.
  bool join = false;
  /// By default the launcher's, through PMIx.
  std::shared_ptr<KeyValueStore> store;
  /// How long to wait for the other ranks.
  std::chrono::duration<double> timeout = std::chrono::minutes(2);
};

}  // namespace pjrun
