#include "platform/cluster/pmix_store.h"

#include <pmix.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "support/fail.h"
#include "support/host.h"
#include "support/memory.h"
#include "support/shared_library.h"

#define PJRUN_PMIX(function) library_.get<decltype(function)>(#function)

namespace pjrun {
namespace {

/// It bounds the launcher's load in a large job.
constexpr std::size_t max_ranks_asked_at_once = 32;

/// Slurm serves no shared directory, only each rank's own values, and a key does not tell which
/// rank puts it. So each rank numbers its entries, and the others follow those lists.
///
/// PMIx counts its initialisations, so this works beside a host's MPI_Init and MPI_Finalize.
class PmixStore final : public KeyValueStore {
 public:
  PmixStore() {
    check(PJRUN_PMIX(PMIx_Init)(&self_, nullptr, 0), "reach the launcher");
    pmix_proc_t job = self_;
    job.rank = PMIX_RANK_WILDCARD;
    pmix_value_t* size = nullptr;
    check(PJRUN_PMIX(PMIx_Get)(&job, PMIX_JOB_SIZE, nullptr, 0, &size), "count the ranks");
    const std::unique_ptr<pmix_value_t, decltype(&std::free)> owner(size, std::free);
    for (job.rank = 0; job.rank < size->data.uint32; ++job.rank) {
      if (job.rank != self_.rank) peers_.push_back({this, job});
    }
  }
  PmixStore(const PmixStore&) = delete;
  PmixStore& operator=(const PmixStore&) = delete;
  ~PmixStore() override { finalize_(nullptr, 0); }

  void put(const std::string& key, const std::string& value) override {
    std::string entry(sizeof(std::uint64_t), '\0');
    store_unaligned(entry.data(), std::uint64_t{key.size()});
    entry += key + value;
    pmix_value_t bytes = {.type = PMIX_BYTE_OBJECT, .data = {.bo = {entry.data(), entry.size()}}};
    const std::scoped_lock one_at_a_time(put_mutex_);
    check(PJRUN_PMIX(PMIx_Put)(PMIX_GLOBAL, name_of(entries_put_).c_str(), &bytes), "put a value");
    ++entries_put_;
    check(PJRUN_PMIX(PMIx_Commit)(), "hand a value to the launcher");
    const std::scoped_lock lock(mutex_);
    values_[key] = value;
  }

  std::optional<std::string> find(const std::string& key) override {
    std::vector<Peer*> idle;
    {
      const std::scoped_lock lock(mutex_);
      if (const auto found = values_.find(key); found != values_.end()) return found->second;
      // The first peer, which is rank 0 for all the others, puts most of what they wait for.
      for (std::size_t i = 0; i < std::min(peers_.size(), max_ranks_asked_at_once); ++i) {
        Peer& peer = peers_[i == 0 ? 0 : 1 + next_peer_++ % (peers_.size() - 1)];
        if (std::exchange(peer.is_asked, true)) continue;
        peer.awaited = name_of(peer.entries_read);
        idle.push_back(&peer);
      }
    }
    // PMIx may call back at once, so the lock is not held.
    for (Peer* peer : idle) {
      const pmix_status_t status =
          PJRUN_PMIX(PMIx_Get_nb)(&peer->process, peer->awaited.c_str(), nullptr, 0, receive, peer);
      if (status != PMIX_SUCCESS) receive(status, nullptr, peer);
    }
    return std::nullopt;
  }

 private:
  struct Peer {
    PmixStore* store;
    pmix_proc_t process;
    std::size_t entries_read = 0;
    bool is_asked = false;
    std::string awaited;
  };

  static std::string name_of(std::size_t entry) { return std::format("pjrun.{}", entry); }

  /// An entry that is not there yet is asked for again by a later `find`.
  static void receive(pmix_status_t status, pmix_value_t* value, void* asked) noexcept {
    Peer& peer = *static_cast<Peer*>(asked);
    const std::scoped_lock lock(peer.store->mutex_);
    peer.is_asked = false;
    if (status != PMIX_SUCCESS || value == nullptr || value->type != PMIX_BYTE_OBJECT ||
        value->data.bo.size < sizeof(std::uint64_t))
      return;
    std::string_view entry(value->data.bo.bytes, value->data.bo.size);
    const auto key_size = load_unaligned<std::uint64_t>(entry.data());
    entry.remove_prefix(sizeof key_size);
    const std::string_view key = entry.substr(0, key_size);
    peer.store->values_[std::string(key)] = entry.substr(key.size());
    ++peer.entries_read;
  }

  void check(pmix_status_t status, std::string_view action) const {
    if (status == PMIX_SUCCESS) return;
    fail(ErrorCode::unavailable,
         "PMIx cannot {}: {}. Start the job with mpirun or srun --mpi=pmix, or give ClusterOptions "
         "a store",
         action, PJRUN_PMIX(PMIx_Error_string)(status));
  }

  SharedLibrary library_{"libpmix.so.2"};
  decltype(&PMIx_Finalize) finalize_ = PJRUN_PMIX(PMIx_Finalize);
  pmix_proc_t self_ = {};
  std::mutex put_mutex_;
  std::size_t entries_put_ = 0;
  std::mutex mutex_;
  std::map<std::string, std::string> values_;
  std::vector<Peer> peers_;
  std::size_t next_peer_ = 0;
};

}  // namespace

std::shared_ptr<KeyValueStore> pmix_store() {
  if (!environment_variable("PMIX_NAMESPACE")) {
    fail(ErrorCode::failed_precondition,
         "no PMIx launcher started this process; use mpirun or srun --mpi=pmix, or give "
         "ClusterOptions a store");
  }
  // Finalised at exit even if a runtime is never destroyed, or mpirun would report a failure.
  static PmixStore store;
  return {std::shared_ptr<void>(), &store};
}

}  // namespace pjrun
