#include <pmix.h>

#include <array>
#include <cstring>
#include <mutex>

#include "base/fail.h"
#include "base/hash.h"
#include "base/host.h"
#include "base/shared_library.h"
#include "cluster/pmix_store.h"

#define PJRUN_PMIX(function) library_.get<decltype(function)>(#function)

namespace pjrun {
namespace {

/// PMIx counts its initialisations, so this works beside a host's MPI_Init and MPI_Finalize.
class PmixStore final : public KeyValueStore {
 public:
  PmixStore() { check(PJRUN_PMIX(PMIx_Init)(&self_, nullptr, 0), "reach the launcher"); }
  PmixStore(const PmixStore&) = delete;
  PmixStore& operator=(const PmixStore&) = delete;
  ~PmixStore() override { finalize_(nullptr, 0); }

  void put(const std::string& key, const std::string& value) override {
    std::array<pmix_info_t, 2> entries = {};
    name(entries[0].key, key);
    entries[0].value.type = PMIX_BYTE_OBJECT;
    // PMIx drops an empty value, so each has a byte added.
    entries[0].value.data.bo = {const_cast<char*>(value.c_str()), value.size() + 1};
    std::strncpy(entries[1].key, PMIX_PERSISTENCE, PMIX_MAX_KEYLEN);
    entries[1].value.type = PMIX_PERSIST;
    entries[1].value.data.persist = PMIX_PERSIST_APP;
    const std::scoped_lock lock(mutex_);
    check(PJRUN_PMIX(PMIx_Publish)(entries.data(), entries.size()), "publish a value");
  }

  std::optional<std::string> find(const std::string& key) override {
    pmix_pdata_t entry = {};
    name(entry.key, key);
    const std::scoped_lock lock(mutex_);
    const pmix_status_t status = PJRUN_PMIX(PMIx_Lookup)(&entry, 1, nullptr, 0);
    if (status == PMIX_ERR_NOT_FOUND) return std::nullopt;
    check(status, "look up a value");
    if (entry.value.type != PMIX_BYTE_OBJECT || entry.value.data.bo.size == 0) return std::nullopt;
    const std::unique_ptr<char, decltype(&std::free)> bytes(entry.value.data.bo.bytes, std::free);
    return std::string(bytes.get(), entry.value.data.bo.size - 1);
  }

 private:
  /// PMIx's keys are short text, and are seen by other jobs of the same launcher.
  void name(char* short_key, const std::string& key) const {
    const std::array<std::string_view, 2> parts = {self_.nspace, key};
    ("pjrun." + digest(parts)).copy(short_key, PMIX_MAX_KEYLEN);
  }

  void check(pmix_status_t status, std::string_view action) const {
    if (status == PMIX_SUCCESS) return;
    fail(ErrorCode::unavailable,
         "PMIx cannot {}: {}. Start the job with mpirun, or give ClusterOptions a store", action,
         PJRUN_PMIX(PMIx_Error_string)(status));
  }

  SharedLibrary library_{"libpmix.so.2"};
  decltype(&PMIx_Finalize) finalize_ = PJRUN_PMIX(PMIx_Finalize);
  pmix_proc_t self_ = {};
  std::mutex mutex_;
};

}  // namespace

std::shared_ptr<KeyValueStore> pmix_store() {
  if (!environment_variable("PMIX_NAMESPACE")) {
    fail(ErrorCode::failed_precondition,
         "no PMIx launcher started this process; use mpirun, or give ClusterOptions a store");
  }
  // Finalised at exit even if a runtime is never destroyed, or mpirun would report a failure.
  static PmixStore store;
  return {std::shared_ptr<void>(), &store};
}

}  // namespace pjrun
