#include "tools/pjrun/inputs.h"

#include <algorithm>

#include "array/literal.h"
#include "runtime/arguments.h"
#include "runtime/weights.h"
#include "stablehlo/shapes/solve.h"
#include "support/fail.h"
#include "support/paths.h"
#include "support/text.h"
#include "tools/pjrun/output.h"

namespace pjrun::cli {
namespace {

std::vector<StoredArray> list_value(const std::string& text, bool maps) {
  if (is_present(text) || !looks_like_literal(text)) return list_arrays(text, maps);
  return {StoredArray::of({.array = parse_literal(text)})};
}

std::vector<StoredArray> list_word(const std::string& word, bool maps) {
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos || is_present(word)) return list_value(word, maps);
  const std::string name = word.substr(0, equals);
  const std::string value = word.substr(equals + 1);
  // An argument may be named like a type, as in "f16=x.npy".
  if (looks_like_literal(word) && !looks_like_literal(value) && !is_present(value))
    return list_value(word, maps);
  std::vector<StoredArray> arrays = list_value(value, maps);
  for (StoredArray& array : arrays) {
    const std::optional<std::size_t> position = flat_position(array.name);
    const bool is_whole = array.name.empty() || (position && arrays.size() == 1);
    array.name =
        is_whole ? name
                 : std::format("{}.{}", name, position ? std::to_string(*position) : array.name);
  }
  return arrays;
}

}  // namespace

std::vector<GivenArray> list_given(std::span<const std::string> words, bool maps) {
  std::vector<GivenArray> given;
  for (const std::string& word : words) {
    for (StoredArray& array : list_word(word, maps))
      given.push_back({std::move(array), printable(word), /*is_weight=*/false});
  }
  return given;
}

std::vector<GivenArray> list_weights(std::span<const std::string> words, const Leaves& leaves,
                                     bool maps) {
  std::vector<GivenArray> given;
  for (const std::string& word : words) {
    const std::string source = printable(word);
    std::vector<StoredArray> arrays = list_word(word, maps);
    while_doing(source, [&] {
      skip_extra_weights(leaves, arrays, [&](std::string_view message) {
        warn(std::format("{}: {}", source, message));
      });
    });
    for (StoredArray& array : arrays)
      given.push_back({std::move(array), source, /*is_weight=*/true});
  }
  return given;
}

std::vector<std::optional<GivenArray>> match(std::vector<GivenArray> given, const Leaves& leaves) {
  // A file that cannot be read says more than a count that is wrong.
  for (const GivenArray& array : given) array.stored.header();
  std::vector<std::optional<GivenArray>> matched(leaves.size());
  const auto is_named = [](const GivenArray& array) { return !array.stored.name.empty(); };
  std::stable_partition(given.begin(), given.end(), is_named);
  std::size_t next_free = 0;
  for (GivenArray& array : given) {
    while (next_free < matched.size() && matched[next_free]) ++next_free;
    if (!is_named(array) && next_free == matched.size()) {
      reject("{} is one too many: the function has {}, and was given {}", array.source,
             leaves.count(), given.size());
    }
    const std::size_t index =
        is_named(array)
            ? while_doing(array.source, [&] { return index_of_named(leaves, array.stored.name); })
            : next_free;
    if (matched[index])
      reject("{} is given twice: by {} and by {}", leaves.describe(index), matched[index]->source,
             array.source);
    matched[index] = std::move(array);
  }
  return matched;
}

void require_all(std::span<const std::optional<GivenArray>> matched, const Leaves& leaves) {
  std::vector<std::string> missing;
  for (std::size_t i = 0; i < matched.size(); ++i) {
    if (!matched[i])
      missing.push_back(std::format("{} as {}", leaves.describe(i), describe_type(leaves[i])));
  }
  if (missing.empty()) return;
  reject("the function has {}, and was given {}. Missing: {}", leaves.count(),
         leaves.size() - missing.size(), list_of(missing, 6));
}

Array conform(const GivenArray& given, const Leaves& leaves, std::size_t index, bool cast) {
  const ElementType wanted = leaves[index].type.element();
  const std::string leaf = leaves.describe(index);
  const ArrayHeader header = given.stored.header();
  const ArrayType type = while_doing(leaf, [&] { return resolved_type(header, wanted); });
  const bool castable = could_fit(leaves[index], {wanted, type.shape()});
  if (!castable || (type.element() != wanted && !cast)) {
    reject("{} must be {}, and {} holds {}{}", leaf, describe_type(leaves[index]), given.source,
           to_string(type), castable ? "; add --cast to convert it" : "");
  }
  Array array = with_type_resolved(given.stored.read(), wanted);
  if (type.element() == wanted) return array;
  return while_doing(std::format("cannot cast {} for {}", given.source, leaf),
                     [&] { return pjrun::cast(array, wanted); });
}

}  // namespace pjrun::cli
