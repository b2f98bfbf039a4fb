#pragma once

#include <vector>

#include "pjrun/call.h"

namespace pjrun {

/// Each output goes to the input at its place in the other list.
struct FedLeaves {
  std::vector<std::size_t> outputs;
  std::vector<std::size_t> inputs;
};

/// Throws unless the two subtrees have the same keys. Types are not checked.
FedLeaves leaves_to_feed_back(const Signature& signature, const Feedback& feedback);

}  // namespace pjrun
