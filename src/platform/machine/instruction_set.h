#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// What machine code needs of a processor, as a list of names that bundles store.

namespace pjrun {

/// The architecture, and each feature of this processor that a compiler may use unasked.
std::vector<std::string> native_features();

/// For code that XLA compiled here with its vectors capped at AVX2: x86-64-v3, and any of this
/// processor's other features, which that cap leaves on, that the code may have used.
std::vector<std::string> baseline_features(std::string_view code);

/// Those that this processor lacks, or that have a name that is not known.
std::vector<std::string> missing_features(std::span<const std::string> wanted);

}  // namespace pjrun
