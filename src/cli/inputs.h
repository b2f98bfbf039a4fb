#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pjrun/array_file.h"
#include "pjrun/signature.h"

namespace pjrun::cli {

/// An array from the command line, not yet matched with a leaf.
struct GivenArray {
  NamedArray named;  ///< With no name, it takes the first leaf that nothing else does.
  std::string source;
  bool is_weight;
};

using ArrayReader = std::vector<NamedArray> (*)(const std::filesystem::path&);

/// Reads INPUT words: files and literals, each with or without "NAME=".
std::vector<GivenArray> read_given(std::span<const std::string> words, bool are_weights = false,
                                   ArrayReader read = read_arrays);

/// For each leaf, the array that is meant for it, if any. Types are not checked.
std::vector<std::optional<GivenArray>> match(std::vector<GivenArray> given, const Leaves& leaves);

/// Throws, naming the leaves that have no array.
void require_all(std::span<const std::optional<GivenArray>> matched, const Leaves& leaves);

/// The array, with the leaf's type. Its element type is converted only if `cast` is set.
Array conform(GivenArray given, const Leaves& leaves, std::size_t index, bool cast);

}  // namespace pjrun::cli
