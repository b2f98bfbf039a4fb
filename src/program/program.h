#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/version.h"
#include "pjrun/program_info.h"
#include "program/entry_point.h"
#include "program/wrapper.h"

namespace pjrun {

/// Protocol buffers, which XLA holds programs in, stop here too.
inline constexpr std::size_t max_model_bytes = (std::size_t{2} << 30) - 1;

/// A model file, checked and understood, in any of its formats.
class Program {
 public:
  /// The format is recognised by content.
  explicit Program(SharedBytes file);
  static Program read(const std::filesystem::path& path);

  const ProgramInfo& info() const noexcept { return info_; }
  const SharedBytes& file() const noexcept { return file_; }

  /// The inputs that the compiled code takes, in its order.
  const std::vector<std::size_t>& used_inputs() const noexcept { return used_inputs_; }

  bool runs_on(std::string_view platform) const;

  /// The StableHLO to hand to a plugin: wrapped, and downgraded if its version is known.
  /// Fills in `options.platform_index`.
  std::string lower(std::string_view platform, const std::optional<Version>& plugin_version,
                    WrapOptions options) const;

 private:
  void read_container();
  void read_bytecode(SharedBytes bytes);
  void take_signature_from_main();

  SharedBytes file_;
  SharedBytes module_;
  EntryPoint entry_;
  ProgramInfo info_;
  std::vector<std::size_t> used_inputs_;
};

}  // namespace pjrun
