#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "array/stored_array.h"
#include "engines/engine.h"

namespace pjrun {

/// By input. Null where the input is not bound.
using WeightSet = std::vector<std::shared_ptr<const engine::Value>>;

/// The inputs that are not bound.
std::vector<std::size_t> free_inputs_of(const WeightSet& weights);

using Warn = std::function<void(std::string_view)>;

/// Drops the arrays whose names match no input, with one warning: a checkpoint often holds counters
/// and the like. If none matches, it is the wrong file, and that is an error.
void skip_extra_weights(const Leaves& inputs, std::vector<StoredArray>& weights, const Warn& warn);

/// Each array at the input that it names, by path or as "arr_N", checked against it. Extra ones are
/// skipped.
WeightSet weights_by_input(const Leaves& inputs, std::vector<StoredArray> weights,
                           const Warn& warn);

/// Throws unless the weight has the input's very type. One for symbolic shapes may not.
void require_exact_weight(const Leaves& inputs, std::size_t input, const engine::Value& weight);

/// A function's weights, which one thread may change while others run.
///
/// Each change makes a new set. A reader announces the set that it uses, as a hazard pointer, and
/// the writer frees the others. So readers never lock, allocate or free.
class WeightStore {
 public:
  explicit WeightStore(std::size_t input_count);

  /// Inputs that are null in `changes` stay as they are.
  void bind(const WeightSet& changes);

  /// Set before any other thread has the store.
  std::vector<bool> is_folded;

  class Reader {
   public:
    explicit Reader(WeightStore& store);
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    ~Reader();

    bool is_current() const noexcept {
      return in_use_.load(std::memory_order_relaxed) ==
             store_.current_.load(std::memory_order_acquire);
    }
    /// Moves to the newest set, which stays valid until the next move.
    const WeightSet& newest() noexcept;

   private:
    friend class WeightStore;
    WeightStore& store_;
    std::atomic<const WeightSet*> in_use_ = nullptr;
  };

 private:
  void free_unused_sets();

  std::atomic<const WeightSet*> current_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<const WeightSet>> sets_;
  std::vector<const Reader*> readers_;
};

}  // namespace pjrun
