#pragma once

#include <optional>
#include <vector>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "pjrun/function.h"
#include "program/program.h"

// What the commands that take a MODEL share.

namespace pjrun::cli {

Program read_model(const CommandLine& line);

struct Argument {
  Array array;
  bool is_weight;
};

/// The weights and inputs, by argument and of the right types. They are checked before the model
/// is compiled, so that a mistake shows at once.
std::vector<std::optional<Argument>> read_arguments(const CommandLine& line, const Leaves& inputs,
                                                    bool all_needed);

/// Symbolic shapes are fixed by --shape or by the arguments, if they can be. Progress shows on a
/// terminal.
Function load_model(const CommandLine& line, const Program& program,
                    std::span<const std::optional<Argument>> arguments = {});

}  // namespace pjrun::cli
