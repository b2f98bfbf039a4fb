#include "runtime/weights.h"

#include <algorithm>
#include <ranges>

#include "runtime/arguments.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun {

std::vector<std::size_t> free_inputs_of(const WeightSet& weights) {
  std::vector<std::size_t> inputs;
  for (const auto& [input, weight] : std::views::enumerate(weights)) {
    if (!weight) inputs.push_back(input);
  }
  return inputs;
}

void skip_extra_weights(const Leaves& inputs, std::vector<StoredArray>& weights, const Warn& warn) {
  const auto is_extra = [&](const StoredArray& weight) {
    return !weight.name.empty() && !flat_position(weight.name) && !inputs.find(weight.name);
  };
  const auto names = weights | std::views::filter(is_extra) |
                     std::views::transform(&StoredArray::name) | std::ranges::to<std::vector>();
  if (names.empty() || names.size() == weights.size()) return;
  std::erase_if(weights, is_extra);
  warn(std::format("skipped {} that the function does not take: {}",
                   count_of(names.size(), "weight"), list_of(names)));
}

WeightSet weights_by_input(const Leaves& inputs, std::vector<StoredArray> weights,
                           const Warn& warn) {
  skip_extra_weights(inputs, weights, warn);
  WeightSet set(inputs.size());
  for (const StoredArray& weight : weights) {
    const std::size_t input = index_of_named(inputs, weight.name);
    if (set[input]) reject("{} is given twice", inputs.describe(input));
    const ElementType element = inputs[input].type.element();
    require_type(inputs, input, resolved_type(weight.header(), element));
    set[input] = engine::Value::on_host(with_type_resolved(weight.read(), element));
  }
  return set;
}

void require_exact_weight(const Leaves& inputs, std::size_t input, const engine::Value& weight) {
  if (weight.type == inputs[input].type) return;
  reject("{} must be {} here, and is bound to {}", inputs.describe(input),
         to_string(inputs[input].type), to_string(weight.type));
}

WeightStore::WeightStore(std::size_t input_count) : is_folded(input_count) {
  current_ = sets_.emplace_back(std::make_unique<const WeightSet>(input_count)).get();
}

void WeightStore::bind(const WeightSet& changes) {
  const std::scoped_lock lock(mutex_);
  auto next = std::make_unique<WeightSet>(*current_.load());
  for (auto&& [weight, change] : std::views::zip(*next, changes)) {
    if (change) weight = change;
  }
  current_ = sets_.emplace_back(std::move(next)).get();
  free_unused_sets();
}

void WeightStore::free_unused_sets() {
  std::erase_if(sets_, [&](const std::unique_ptr<const WeightSet>& set) {
    const auto uses_it = [&](const Reader* reader) { return reader->in_use_ == set.get(); };
    return set.get() != current_ && std::ranges::none_of(readers_, uses_it);
  });
}

WeightStore::Reader::Reader(WeightStore& store) : store_(store) {
  const std::scoped_lock lock(store_.mutex_);
  store_.readers_.push_back(this);
}

WeightStore::Reader::~Reader() {
  const std::scoped_lock lock(store_.mutex_);
  std::erase(store_.readers_, this);
  store_.free_unused_sets();
}

const WeightSet& WeightStore::Reader::newest() noexcept {
  // The set is safe only if it was still current after it was announced.
  while (in_use_ != store_.current_) in_use_ = store_.current_.load();
  return *in_use_;
}

}  // namespace pjrun
