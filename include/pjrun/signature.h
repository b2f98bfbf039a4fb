#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "pjrun/api.h"
#include "pjrun/array.h"

namespace pjrun {

/// Values of an export's dimension variables, such as {{"batch", 8}}.
using Dimensions = std::map<std::string, std::int64_t, std::less<>>;

/// A dimension of plain StableHLO that may have any size.
inline constexpr std::string_view any_size = "?";

/// One array among a function's arguments or results.
struct Leaf {
  /// Its place in the pytree: "0.w" is key "w" of positional argument 0, and "scale" a keyword.
  std::string path;
  /// The same with Python's names, such as "params.w". It is the path where none were recorded.
  std::string name;
  /// A PRNG key appears as its uint32 data, as from jax.random.key_data.
  ArrayType type;
  /// Such as {"2*b", "3"}, if any is symbolic. `type` then has 0 in those places.
  std::vector<std::string> dimensions;
};

/// Such as "float32[2*b,3]".
PJRUN_API std::string describe_type(const Leaf& leaf);

/// Picks a leaf by its flat index, or by its path or name.
class Selector {
 public:
  template <std::integral Index>
  Selector(Index index) : value_(static_cast<std::int64_t>(index)) {}

  template <std::convertible_to<std::string_view> Text>
  Selector(const Text& path) : value_(std::string_view(path)) {}

 private:
  friend class Leaves;
  std::variant<std::int64_t, std::string_view> value_;
};

/// The inputs or the outputs, in JAX's flat order.
class PJRUN_API Leaves {
 public:
  Leaves() = default;
  /// `noun` is what messages call one of them.
  Leaves(std::string noun, std::vector<Leaf> leaves);

  std::size_t size() const noexcept { return leaves_.size(); }
  const Leaf& operator[](std::size_t index) const { return leaves_[index]; }
  auto begin() const noexcept { return leaves_.begin(); }
  auto end() const noexcept { return leaves_.end(); }

  /// "params.w", "params/w" and "params['w']" are the same path, and "w" will do where it is
  /// the only one. Throws if the selector is ambiguous.
  std::optional<std::size_t> find(const Selector& selector) const;

  /// As `find`, but throws if there is none, listing what exists.
  std::size_t index_of(const Selector& selector) const;

  /// The leaf that the selector picks, or else all those of the subtree that it is the path of.
  /// Throws if there are none.
  std::vector<std::size_t> subtree(const Selector& selector) const;

  /// For messages, such as "argument 2 (params.w)".
  std::string describe(std::size_t index) const;
  /// For messages, such as "3 arguments".
  std::string count() const;

 private:
  struct PathIndex;

  std::string noun_;
  std::vector<Leaf> leaves_;
  std::shared_ptr<const PathIndex> paths_;
};

struct Signature {
  Leaves inputs;
  Leaves outputs;
};

}  // namespace pjrun
