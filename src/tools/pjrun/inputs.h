#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "array/stored_array.h"
#include "pjrun/signature.h"

namespace pjrun::cli {

/// An array from the command line, not yet matched with a leaf.
struct GivenArray {
  StoredArray stored;  ///< With no name, it takes the first leaf that nothing else does.
  std::string source;
  bool is_weight;
};

/// Lists what INPUT words hold: files and literals, each with or without "NAME=".
std::vector<GivenArray> list_given(std::span<const std::string> words, bool maps = false);
/// The same for --weights, less the arrays that match no leaf.
std::vector<GivenArray> list_weights(std::span<const std::string> words, const Leaves& leaves,
                                     bool maps);

/// For each leaf, the array that is meant for it, if any. Types are not checked.
std::vector<std::optional<GivenArray>> match(std::vector<GivenArray> given, const Leaves& leaves);

/// Throws, naming the leaves that have no array.
void require_all(std::span<const std::optional<GivenArray>> matched, const Leaves& leaves);

/// The array, read once it is known to fit the leaf. Its element type is converted only if `cast`
/// is set.
Array conform(const GivenArray& given, const Leaves& leaves, std::size_t index, bool cast);

}  // namespace pjrun::cli
