#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "pjrun/bundle.h"

namespace pjrun {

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

  static bool is_one(std::string_view bytes);
  static Bundle read(const SharedBytes& bytes);
  void write(const File& file) const;
};

}  // namespace pjrun
