#include "kernels/ffi/registry.h"

#include <map>
#include <mutex>

#include "kernels/builtins.h"
#include "kernels/ffi/host_api.h"
#include "plan/runtime_calls.h"
#include "stablehlo/bytecode/xla_targets.h"
#include "support/code_table.h"
#include "support/fail.h"
#include "support/shared_library.h"
#include "support/text.h"

namespace pjrun {
namespace kernels {
namespace {

using Key = std::pair<std::string, std::string>;

struct Registry {
  std::mutex mutex;
  std::map<Key, Handler> handlers;
};

Registry& registry() {
  // Leaked, because a plugin's threads may call a handler while the process exits.
  static auto& instance = *new Registry;
  return instance;
}

const Handler* find_registered(const Key& key) {
  const std::scoped_lock lock(registry().mutex);
  const auto entry = registry().handlers.find(key);
  return entry == registry().handlers.end() ? nullptr : &entry->second;
}

bool try_add(const Key& key, Handler::Body&& body) {
  const std::scoped_lock lock(registry().mutex);
  return registry().handlers.try_emplace(key, key.first, std::move(body)).second;
}

void add(const Key& key, Handler::Body body) {
  if (key.first.empty()) reject("a custom call's target needs a name");
  if (try_add(key, std::move(body))) return;
  fail(ErrorCode::failed_precondition, "the custom call '{}' already has a handler on {}",
       printable(key.first), key.second);
}

Handler::Body body_for(CustomCallHandler handler) {
  return [handler = std::move(handler)](CustomCall::Frame& frame) { handler(CustomCall(frame)); };
}

/// Other plugins bring targets of their own, which only they know.
bool must_be_registered(std::string_view target, std::string_view platform) {
  return !bytecode::is_xla_target(target) &&
         (platform == "cpu" || (platform == "cuda" && target.starts_with("cu")) ||
          (platform == "rocm" && target.starts_with("hip")) ||
          (platform == "oneapi" && target.starts_with("oneapi")));
}

}  // namespace

void Handler::operator()(CustomCall::Frame& frame) const {
  try {
    body_(frame);
  } catch (const std::exception&) {
    if (target_ == fail_if_target) throw;
    const Error error = current_error();
    fail(error.code(), "the custom call '{}' failed: {}", printable(target_), error.what());
  } catch (...) {
    fail(ErrorCode::internal, "the custom call '{}' threw something that is not a std::exception",
         printable(target_));
  }
}

const Handler* find_handler(std::string_view target, std::string_view platform) {
  const Key key(target, platform);
  if (const Handler* handler = find_registered(key)) return handler;
  if (const std::optional<Builtin> builtin = find_builtin(target, platform)) {
    builtin->prepare();
    try_add(key, body_for(builtin->run));
  }
  return find_registered(key);
}

std::vector<std::string> missing_handlers(std::span<const std::string> targets,
                                          std::string_view platform) {
  std::vector<std::string> missing;
  for (const std::string& target : targets) {
    if (must_be_registered(target, platform) &&
        find_registered({target, std::string(platform)}) == nullptr &&
        !find_builtin(target, platform)) {
      missing.push_back(target);
    }
  }
  return missing;
}

void require_handlers(std::span<const std::string> targets, std::string_view platform) {
  const std::vector<std::string> missing = missing_handlers(targets, platform);
  if (missing.empty()) return;
  fail(ErrorCode::not_found,
       "it makes custom calls that have no handler on {}: {}. Give each with --ffi "
       "NAME=LIBRARY:SYMBOL, or pjrun::register_custom_call",
       platform, list_of(missing, 50));
}

void stand_in_for(std::span<const std::string> targets, std::string_view platform) {
  for (const std::string& target : targets) {
    if (must_be_registered(target, platform))
      try_add({target, std::string(platform)}, [](CustomCall::Frame&) {});
  }
}

void throw_failure(const ffi::Api& api, ffi::Failure* failure) {
  ffi::HandleArgs<ffi::Details> details = {.handle = failure, .value = {"", ffi::internal}};
  api.functions[ffi::error_details](&details);
  const Error error(first_for(status_codes, details.value.code).value_or(ErrorCode::internal),
                    printable(details.value.message, 2000));
  api.functions[ffi::error_destroy](&details);
  throw Error(error);
}

}  // namespace kernels

void register_custom_call(std::string target, CustomCallHandler handler, std::string platform) {
  if (!handler) reject("the handler for '{}' is empty", printable(target));
  kernels::add({std::move(target), std::move(platform)}, kernels::body_for(std::move(handler)));
}

void register_ffi_handler(std::string target, void* handler, std::string platform) {
  if (handler == nullptr) reject("the handler for '{}' is null", printable(target));
  const auto function = reinterpret_cast<ffi::Failure* (*)(CustomCall::Frame*)>(handler);
  const bool on_cpu = platform == "cpu";
  kernels::add({std::move(target), std::move(platform)},
               [function, on_cpu](CustomCall::Frame& frame) {
                 if (on_cpu) return kernels::run_on_host(function, frame);
                 if (ffi::Failure* failure = function(&frame))
                   kernels::throw_failure(*frame.api, failure);
               });
}

void register_ffi_handler(std::string target, const std::filesystem::path& library,
                          const std::string& symbol, std::string platform) {
  void* handler =
      while_doing(std::format("cannot register the custom call '{}'", printable(target)), [&] {
        return reinterpret_cast<void*>(
            SharedLibrary(std::filesystem::absolute(library)).get<void()>(symbol.c_str()));
      });
  register_ffi_handler(std::move(target), handler, std::move(platform));
}

}  // namespace pjrun
