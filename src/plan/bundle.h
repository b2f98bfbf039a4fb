#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "pjrun/bundle.h"
#include "support/fail.h"
#include "support/file.h"

namespace pjrun {

inline constexpr std::string_view outdated_bundle_notice =
    "the bundle is in an older format, whose code is never run, so its source is compiled";
inline constexpr std::string_view outdated_bundle_remedy =
    "convert it with 'pjrun compile OLD -o NEW', on a machine with all of pjrun";

/// Runs part of the load of such a bundle. A failure says why it compiles, and what to do.
template <class Work>
auto while_outdated(const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.code(), "{}, and that failed ({}); {}", outdated_bundle_notice, error.what(),
         outdated_bundle_remedy);
  }
}

/// A model with code compiled ahead of time. docs/deployment.md has the format.
struct Bundle {
  struct Entry {
    BundledCode about;
    int vjp_order = 0;
    std::vector<Shape> input_shapes;
    /// What it needs of the processor or, for a GPU, just the compute capability.
    std::vector<std::string> features;
    /// The fingerprint of the plugin that compiled it.
    std::string plugin;
    SharedBytes code;
  };

  /// The model file, unchanged.
  SharedBytes source;
  std::vector<Entry> entries;
  /// The code of formats 1 and 2 is XLA's, and may be miscompiled. Their entries tell what to
  /// compile, and have no code.
  bool is_outdated = false;

  static bool is_one(std::string_view bytes);
  static Bundle read(const SharedBytes& bytes);
  void write(const File& file) const;
};

}  // namespace pjrun
