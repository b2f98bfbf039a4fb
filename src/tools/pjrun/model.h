#pragma once

#include <optional>
#include <vector>

#include "engines/value.h"
#include "pjrun/profile.h"
#include "runtime/model.h"
#include "tools/pjrun/commands.h"
#include "tools/pjrun/inputs.h"
#include "tools/pjrun/output.h"

// What the commands that take a MODEL share.

namespace pjrun::cli {

Model read_model(const CommandLine& line);

struct Argument {
  engine::SharedValue value;
  bool is_weight;

  ArrayView view() const {
    return {
        value->type.element(), value->type.shape(), {value->host.get(), value->type.byte_size()}};
  }
};

/// The weights and inputs, by argument and of the right types. They are checked before the model
/// is compiled, so that a mistake shows at once. For a single run, all are needed, and they may
/// stay in their files.
std::vector<std::optional<Argument>> read_arguments(const CommandLine& line, const Leaves& inputs,
                                                    bool for_one_run);

/// From --shape or the arguments. Empty if nothing tells them.
std::optional<std::vector<Shape>> input_shapes(const CommandLine& line, const Leaves& inputs,
                                               std::span<const std::optional<Argument>> arguments);
[[noreturn]] void reject_symbolic_shapes(const ProgramInfo& program);

/// A runtime for the command's options. It shows a compile's progress on a terminal.
Runtime make_runtime(const CommandLine& line);

/// Symbolic shapes are fixed by --shape or by the arguments, if they can be. The weights are bound,
/// or folded.
Function load_model(const CommandLine& line, const Runtime& runtime, const Model& model,
                    std::span<const std::optional<Argument>> arguments = {},
                    bool for_one_run = false);

/// The pairs of leaves that --feed-back names, by index.
std::vector<Feedback> read_feedback(const CommandLine& line, const Signature& signature);

/// Refuses an --output whose format cannot hold the results, before any work is done.
void require_output_format(const CommandLine& line, const Signature& signature);
/// As --output writes them.
std::vector<NamedArray> named_for_output(const CommandLine& line, const Leaves& outputs,
                                         std::vector<Array> results);
void refuse_to_replace(const std::string& model, const std::string& output);

/// Runs `work`, under the profiler if --profile is given.
void profiled(const CommandLine& line, const Runtime& runtime, const Function& function,
              const std::function<void()>& work);

Json to_json(const std::vector<BundledCode>& pieces);
void print_bundled_code(const std::vector<BundledCode>& pieces);

}  // namespace pjrun::cli
