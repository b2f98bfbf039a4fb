#pragma once

#include <span>
#include <string>
#include <vector>

#include "pjrun/array.h"

namespace pjrun {

/// The `checkify` checks of a file from `pjrun.export`. Its code has more results than its
/// signature shows: an int32 that counts from 1 to say which check failed, and the values for the
/// messages.
struct Checks {
  /// In each, the index of a value stands between two of these, in place of that value.
  static constexpr char value_mark = '\x1f';

  std::vector<std::string> messages;
  /// Empty if there are no checks.
  std::vector<ArrayType> results;

  /// With "..." for each value.
  static std::string without_values(std::string_view message);
  /// Throws the message of the check that failed, if one did.
  void require_passed(std::span<const ArrayView> values) const;
};

}  // namespace pjrun
