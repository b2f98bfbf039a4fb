#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace pjrun {

/// When the entries of a batch are put in the lanes of vectors.
enum class LaneUse { if_faster, always, never };

/// All that the compiler knows of where its code will run. It never looks at the host.
struct CpuTarget {
  /// "x86_64" or "aarch64", or for self-contained code also "cortex-m7" or "riscv64".
  std::string architecture;
  /// The optional instructions that the code may use, by LLVM's names.
  std::vector<std::string> features;
  int vector_bytes = 16;
  LaneUse lanes = LaneUse::if_faster;
  /// Whether the code is linked without pjrun. It is then one object, with its constants inside,
  /// and calls nothing but the C library.
  bool is_self_contained = false;
  /// The name of its EntryFunction.
  std::string entry_name = "program";
  /// As in LoadOptions.
  bool is_cancellable = false;
  bool checks_nan = false;
  bool marks_steps = false;

  bool is_x86() const { return architecture == "x86_64"; }
  /// Without them, LLVM does each of a vector's lanes in turn.
  bool has_vectors() const { return is_x86() || architecture == "aarch64"; }
  bool has_32_bit_pointers() const { return architecture == "cortex-m7"; }
  bool has(std::string_view feature) const { return std::ranges::contains(features, feature); }
  int vector_registers() const;
  /// For straight-line code. Its rows are short, and on Intel's processors wider vectors slow the
  /// scalar instructions around them.
  int packed_vector_bytes() const { return std::min(vector_bytes, 32); }
  /// Only for self-contained code.
  std::string constants_name() const { return entry_name + "_constants"; }

  std::string encode() const;
  static CpuTarget decode(std::string_view text);

  /// Uses those of the features that the compiler has a use for, and the widest vectors that they
  /// give.
  static CpuTarget with_features(std::string_view architecture,
                                 const std::vector<std::string>& available);
  /// On x86-64 this is x86-64-v3, with AVX2 and FMA.
  static CpuTarget baseline(std::string_view architecture);
};

/// The worker's task that compiles for the direct engine. Its request is StableHLO bytecode, an
/// encoded CpuTarget, and a part that is not empty if it should dump. Its reply is a plan, and then
/// the name and the contents of each dumped file.
inline constexpr std::string_view direct_compile_task_name = "compile-direct";

}  // namespace pjrun
