#pragma once

#include <filesystem>

#include "pjrun/diagnosis.h"
#include "pjrun/options.h"

namespace pjrun::plugins {

/// Repeats the registry's search with nothing remembered, and records each step.
Diagnosis diagnose(const RuntimeOptions& options, const std::filesystem::path& system_root = "/");

}  // namespace pjrun::plugins
