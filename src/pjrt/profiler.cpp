#include "pjrt/profiler.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "pjrt/extensions.h"
#include "support/fail.h"

namespace pjrun::pjrt {
namespace {

std::string profile_options() {
  enum { host_tracer_level = 2, device_tracer_level = 3, version = 5, enable_hlo_proto = 7 };
  std::string bytes;
  protozero::pbf_writer options(bytes);
  options.add_uint32(host_tracer_level, 2);
  options.add_uint32(device_tracer_level, 1);
  options.add_uint32(version, 1);
  options.add_bool(enable_hlo_proto, true);
  return bytes;
}

/// The plugin counts a zero byte after the message, which is no field.
std::string_view whole_fields(std::string_view bytes) {
  protozero::pbf_reader reader(bytes.data(), bytes.size());
  while (reader.length() > 1 && reader.next()) reader.skip();
  return bytes.substr(0, bytes.size() - reader.length());
}

}  // namespace

Profiler::Profiler(const Plugin& plugin)
    : api_(*require_extension<ProfilerExtension>(plugin, "profiling").api) {
  const std::string options = profile_options();
  ProfilerCreateArgs create = {.options = options.data(), .options_size = options.size()};
  check(api_.create(&create), "create");
  session_.reset(create.profiler, [&api = api_](void* profiler) {
    ProfilerArgs args = {.profiler = profiler};
    ProfilerErrorArgs failure = {.error = api.destroy(&args)};
    if (failure.error != nullptr) api.destroy_error(&failure);
  });
  ProfilerArgs start = {.profiler = session_.get()};
  check(api_.start(&start), "start");
}

const std::string& Profiler::finish() {
  if (profile_) return *profile_;
  ProfilerArgs args = {.profiler = session_.get()};
  check(api_.stop(&args), "stop");
  check(api_.collect(&args), "collect");
  return profile_.emplace(whole_fields({args.data, args.size}));
}

void Profiler::check(void* error, std::string_view action) const {
  if (error == nullptr) return;
  ProfilerErrorArgs args = {.error = error};
  api_.error_message(&args);
  const std::string message(args.message, args.message_size);
  api_.destroy_error(&args);
  fail(ErrorCode::internal, "cannot {} the profile: {}", action, message);
}

}  // namespace pjrun::pjrt
