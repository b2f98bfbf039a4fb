#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <string_view>

namespace pjrun::cli {

/// A script that completes the commands and options of `app`, for bash, zsh or fish.
std::string completion_script(const CLI::App& app, std::string_view shell);

}  // namespace pjrun::cli
