#include "platform/plugins/rendezvous.h"

#include <atomic>
#include <thread>

#include "platform/cluster/pmix_store.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun {
namespace {

using Clock = std::chrono::steady_clock;

constexpr const char* everyone_came = "ok";

std::optional<std::string> wait_for(KeyValueStore& store, const std::string& key, Seconds timeout) {
  const auto start = Clock::now();
  for (Seconds pause(1e-3);; pause = std::min(2 * pause, Seconds(0.1))) {
    std::optional<std::string> value = store.find(key);
    if (value || Clock::now() - start >= timeout) return value;
    std::this_thread::sleep_for(pause);
  }
}

/// Only rank 0 calls it, so that the look-ups grow with the job and not with its square.
std::string call_roll(KeyValueStore& store, const std::string& prefix, int count, Seconds timeout) {
  const auto start = Clock::now();
  std::vector<int> missing;
  for (int index = 1; index < count; ++index) {
    if (!wait_for(store, prefix + std::to_string(index), timeout - (Clock::now() - start)))
      missing.push_back(index);
  }
  return missing.empty() ? everyone_came : format_ranges(missing);
}

}  // namespace

pjrt::Exchange rendezvous(const ClusterOptions& options, const Rank& rank) {
  // The launcher's store outlives each runtime, so each rendezvous there needs keys of its own.
  static std::atomic<int> count = 0;
  const std::shared_ptr<KeyValueStore> store = options.store ? options.store : pmix_store();
  const std::string prefix = std::format("pjrun/{}/", options.store ? 0 : ++count);

  store->put(prefix + std::to_string(rank.index), "here");
  if (rank.index == 0)
    store->put(prefix + "missing", call_roll(*store, prefix, rank.count, options.timeout));
  const bool has_leader = wait_for(*store, prefix + "0", options.timeout).has_value();
  const std::string missing =
      has_leader ? wait_for(*store, prefix + "missing", options.timeout + Seconds(5)).value_or("0")
                 : "0";
  if (missing != everyone_came) {
    fail(ErrorCode::deadline_exceeded, "rank {} of {} did not arrive within {:g} s",
         printable(missing), rank.count, options.timeout.count());
  }
  return {.put = [=](const std::string& key,
                     const std::string& value) { store->put(prefix + key, value); },
          .get = [=](const std::string& key,
                     Seconds timeout) { return wait_for(*store, prefix + key, timeout); }};
}

}  // namespace pjrun
