#include "pjrun/signature.h"

#include <algorithm>
#include <array>
#include <format>
#include <ranges>
#include <set>
#include <unordered_map>

#include "stablehlo/tree_path.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun {
namespace {

/// Whether the text has the very keys of the leaf's path or name, with the first or without it.
bool is_exactly(const Leaf& leaf, std::string_view text) {
  const auto wanted = exact_keys(text);
  return wanted && std::ranges::any_of(std::array{&leaf.path, &leaf.name}, [&](const auto* path) {
           const auto keys = exact_keys(*path);
           return keys &&
                  (keys == wanted || std::ranges::equal(*keys | std::views::drop(1), *wanted));
         });
}

}  // namespace

/// Spellings by precedence: whole paths and names, then both without their first component.
struct Leaves::PathIndex {
  std::array<std::unordered_map<std::string, std::vector<std::size_t>>, 2> levels;

  void add(std::size_t level, const std::string& path, std::size_t leaf) {
    std::vector<std::size_t>& matches = levels[level][path];
    if (matches.empty() || matches.back() != leaf) matches.push_back(leaf);
  }
};

std::string describe_type(const Leaf& leaf) {
  if (leaf.dimensions.empty()) return to_string(leaf.type);
  return printable(
      std::format("{}[{}]", to_string(leaf.type.element()), join(leaf.dimensions, ",")));
}

Leaves::Leaves(std::string noun, std::vector<Leaf> leaves)
    : noun_(std::move(noun)), leaves_(std::move(leaves)) {
  auto paths = std::make_shared<PathIndex>();
  for (std::size_t i = 0; i < leaves_.size(); ++i) {
    for (const std::string& path : {dotted_path(leaves_[i].path), dotted_path(leaves_[i].name)}) {
      paths->add(0, path, i);
      const std::size_t dot = path.find('.');
      if (dot != std::string::npos) paths->add(1, path.substr(dot + 1), i);
    }
  }
  paths_ = std::move(paths);
}

std::optional<std::size_t> Leaves::find(const Selector& selector) const {
  if (const auto* index = std::get_if<std::int64_t>(&selector.value_)) {
    if (*index < 0 || static_cast<std::size_t>(*index) >= size()) return std::nullopt;
    return *index;
  }
  if (!paths_) return std::nullopt;
  const std::string_view text = std::get<std::string_view>(selector.value_);
  const std::string path = dotted_path(text);
  for (const auto& level : paths_->levels) {
    const auto entry = level.find(path);
    if (entry == level.end()) continue;
    if (entry->second.size() == 1) return entry->second[0];
    const auto exact =
        entry->second |
        std::views::filter([&](std::size_t i) { return is_exactly(leaves_[i], text); }) |
        std::ranges::to<std::vector>();
    if (exact.size() == 1) return exact[0];
    reject("'{}' could be {} or {}; give the whole path, or the index", printable(text),
           describe(entry->second[0]), describe(entry->second[1]));
  }
  return std::nullopt;
}

std::size_t Leaves::index_of(const Selector& selector) const {
  if (const std::optional<std::size_t> index = find(selector)) return *index;
  if (const auto* index = std::get_if<std::int64_t>(&selector.value_)) {
    fail(ErrorCode::not_found, "there is no {} {}: the function has {}", noun_, *index, count());
  }
  const auto names = leaves_ | std::views::transform(&Leaf::name) | std::ranges::to<std::vector>();
  fail(ErrorCode::not_found, "no {} is named '{}'; the function has {}", noun_,
       printable(std::get<std::string_view>(selector.value_)), list_of(names));
}

std::vector<std::size_t> Leaves::subtree(const Selector& selector) const {
  const auto* text = std::get_if<std::string_view>(&selector.value_);
  if (text == nullptr || find(selector)) return {index_of(selector)};
  const std::vector<std::string_view> wanted = path_keys(*text);
  // As for a leaf, the first key may be left out.
  for (const std::size_t skipped : {0U, 1U}) {
    // An argument that the code does not use may lack its name, so this goes by paths.
    std::set<std::vector<std::string_view>> roots;
    for (const Leaf& leaf : leaves_) {
      const std::vector<std::string_view> path = path_keys(leaf.path);
      for (const auto& keys : {path, path_keys(leaf.name)}) {
        if (keys.size() <= skipped + wanted.size() ||
            !std::ranges::starts_with(keys | std::views::drop(skipped), wanted))
          continue;
        const std::size_t below = keys.size() - skipped - wanted.size();
        if (below < path.size()) roots.emplace(path.begin(), path.end() - below);
      }
    }
    if (roots.size() > 1)
      reject("'{}' could be several groups of {}s; give the whole path", printable(*text), noun_);
    std::vector<std::size_t> indices;
    for (std::size_t i = 0; i < size() && !roots.empty(); ++i) {
      if (std::ranges::starts_with(path_keys(leaves_[i].path), *roots.begin()))
        indices.push_back(i);
    }
    if (!indices.empty()) return indices;
  }
  return {index_of(selector)};
}

std::string Leaves::count() const { return count_of(size(), noun_); }

std::string Leaves::describe(std::size_t index) const {
  const std::string number = std::to_string(index);
  const std::string& name = leaves_.at(index).name;
  return name == number ? noun_ + " " + number
                        : std::format("{} {} ({})", noun_, number, printable(name));
}

}  // namespace pjrun
