#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "runtime/compiler.h"

// The settings that `pjrun tune` tries, and the cache's memory of which won.

namespace pjrun {

struct TuningCandidate {
  std::string_view name;
  Engine engine;
  Attributes flags;
};

/// The first is the default, which the others' results are checked against.
std::span<const TuningCandidate> tuning_candidates(std::string_view platform);

/// With no winner, it forgets.
void remember_tuning(const CompileRequest& request, std::optional<std::size_t> winner);

/// The request's options with the remembered winner's, unless they ask for something else.
std::optional<LoadOptions> tuned_options(const CompileRequest& request);

}  // namespace pjrun
