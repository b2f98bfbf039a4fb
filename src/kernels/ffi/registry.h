#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/ffi/ffi_abi.h"
#include "pjrt/plugin.h"

namespace pjrun::kernels {

/// A target's code. It lives as long as the process.
class Handler {
 public:
  using Body = std::function<void(CustomCall::Frame&)>;
  Handler(std::string target, Body body) : target_(std::move(target)), body_(std::move(body)) {}

  /// Any failure is an Error that names the target.
  void operator()(CustomCall::Frame& frame) const;

 private:
  std::string target_;
  Body body_;
};

/// The user's, or else one of pjrun's own. Throws if that needs a library that is missing.
const Handler* find_handler(std::string_view target, std::string_view platform);

/// Those of the targets that nothing is known to implement.
std::vector<std::string> missing_handlers(std::span<const std::string> targets,
                                          std::string_view platform);
/// Throws if there are any.
void require_handlers(std::span<const std::string> targets, std::string_view platform);

/// Hands the plugin those of the targets that have a handler here.
void register_with_plugin(const pjrt::Plugin& plugin, std::span<const std::string> targets,
                          std::string_view platform);

/// For a process that compiles and never runs: gives each target a handler that does nothing.
void stand_in_for(std::span<const std::string> targets, std::string_view platform);

/// Frees the failure, and throws its code and text.
[[noreturn]] void throw_failure(const ffi::Api& api, ffi::Failure* failure);

}  // namespace pjrun::kernels
