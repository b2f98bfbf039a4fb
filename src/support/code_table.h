#pragma once

#include <optional>
#include <utility>

namespace pjrun {

// Two-way look-ups in a small array of pairs.

template <class Table, class First>
constexpr auto second_for(const Table& table, const First& first)
    -> std::optional<typename Table::value_type::second_type> {
  for (const auto& entry : table) {
    if (entry.first == first) return entry.second;
  }
  return std::nullopt;
}

template <class Table, class Second>
constexpr auto first_for(const Table& table, const Second& second)
    -> std::optional<typename Table::value_type::first_type> {
  for (const auto& entry : table) {
    if (entry.second == second) return entry.first;
  }
  return std::nullopt;
}

}  // namespace pjrun
