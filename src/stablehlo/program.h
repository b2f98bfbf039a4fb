#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pjrun/program_info.h"
#include "stablehlo/call_layout.h"
#include "stablehlo/checks.h"
#include "stablehlo/entry_point.h"
#include "stablehlo/fold/folding.h"
#include "stablehlo/pytree.h"
#include "stablehlo/wrapper.h"
#include "support/file.h"
#include "support/version.h"

namespace pjrun {

/// Protocol buffers, which XLA holds programs in, stop here too.
inline constexpr std::size_t max_model_bytes = (std::size_t{2} << 30) - 1;

/// A model file, checked and understood, in any of its formats.
class Program {
 public:
  /// The format is recognised by content. A `vjp_order` above 0 picks an export's VJP.
  explicit Program(const SharedBytes& file, int vjp_order = 0);

  const ProgramInfo& info() const noexcept { return info_; }
  /// The StableHLO as bytecode, whatever form it came in.
  const SharedBytes& module() const noexcept { return module_; }

  /// Null unless it is an export.
  const std::shared_ptr<const Pytrees>& trees() const noexcept { return trees_; }
  /// Their results come after the signature's.
  const Checks& checks() const noexcept { return checks_; }

  /// The inputs that the compiled code takes, in its order.
  const std::vector<std::size_t>& used_inputs() const noexcept { return used_inputs_; }

  const std::vector<LiftedConstant>& lifted_constants() const noexcept { return constants_; }

  /// Those of the compiled code's arguments and results. Empty for the device's own memory.
  std::vector<std::string> argument_memory_kinds() const;
  std::vector<std::string> result_memory_kinds() const;

  /// Whether any op's name has this in it. Other text in the module can give a false yes.
  bool may_use(std::string_view op) const { return module_.view().contains(op); }

  bool runs_on(std::string_view platform) const;

  /// The program for one platform and, if its shapes are symbolic, for these shapes of its inputs.
  /// Its module is then a whole program by itself, whose `main` takes the used inputs and
  /// then the lifted constants. For a GPU, custom calls that need no library are expanded.
  Program specialize(std::string_view platform, std::span<const Shape> input_shapes = {},
                     bool may_lift_constants = true) const;

  /// A bundle's code for text has always had its constants inside, and stored bundles must still
  /// fit.
  bool lifts_constants_in_bundles() const { return info_.format != ProgramFormat::stablehlo_text; }

  /// The program with these inputs built in, along with its lifted constants. It no longer uses
  /// them. `weights` has an entry for each input. The program must be specialized and unsharded.
  Program fold(std::span<const std::optional<LiftedConstant>> weights,
               const Folding& folding) const;

  /// The program whose `main` has the layout's blocks in place of its arguments and results. It too
  /// must be specialized and unsharded.
  Program for_call(const CallLayout& layout) const;

  /// A copy that compiles to the same code, and keeps neither its file nor its lifted constants
  /// alive.
  Program without_constants() const;

  /// What to hand to a plugin: downgraded if its version is known, and wrapped. The program must
  /// be specialized.
  std::string lower(const std::optional<Version>& plugin_version, const WrapOptions& options) const;

 private:
  void read_container(const SharedBytes& file, int vjp_order);
  void read_bytecode(SharedBytes bytes);
  void take_signature_from_main();
  void summarize();

  SharedBytes module_;
  EntryPoint entry_;
  ProgramInfo info_;
  std::shared_ptr<const Pytrees> trees_;
  Checks checks_;
  std::vector<std::size_t> used_inputs_;
  std::vector<LiftedConstant> constants_;
  /// Whether its large constants are worth lifting.
  bool is_large_ = false;
  /// Whether `main` is already as the plugin is to get it.
  bool is_wrapped_ = false;
};

/// Of a program whose shapes are fixed.
std::vector<Shape> input_shapes_of(const Program& program);

}  // namespace pjrun
