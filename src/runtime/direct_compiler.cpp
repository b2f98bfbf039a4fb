#include "runtime/direct_compiler.h"

#include "engines/direct/direct_engine.h"
#include "engines/direct/hazards.h"
#include "runtime/compile_settings.h"
#include "support/fail.h"
#include "support/text.h"
#include "support/worker.h"

namespace pjrun {
namespace {

/// Each file is a name and its contents.
void write_dump(const std::filesystem::path& folder, std::span<const SharedBytes> files) {
  while_doing("cannot write to " + folder.native(), [&] {
    std::filesystem::create_directories(folder);
    for (; files.size() >= 2; files = files.subspan(2))
      replace_file(folder / files[0].view(),
                   [&](const File& file) { file.write(files[1].view()); });
  });
}

SharedBytes find_or_compile(const CompileRequest& request) {
  const std::string_view module = request.program.module().view();
  const std::string target = direct_target(request).encode();
  const std::filesystem::path& dump = request.options.dump_directory;
  const std::string key = DiskCache::key_for({direct_compile_task_name, module, target});
  // An entry has a plan, or else nothing and then why the compiler cannot make one.
  if (const std::optional<Message> entry = dump.empty() ? request.cache.find(key) : std::nullopt) {
    if (entry->size() == 1) return entry->front();
    throw TaskFailure(ErrorCode::unimplemented, std::string(entry->back().view()));
  }
  try {
    const Message reply =
        run_compile_task(request, direct_compile_task_name, {module, target, dump.native()});
    request.cache.store(key, {reply.at(0).view()});
    if (!dump.empty()) write_dump(dump, std::span(reply).subspan(1));
    return reply[0];
  } catch (const TaskFailure& failure) {
    if (failure.code() == ErrorCode::unimplemented) request.cache.store(key, {"", failure.what()});
    throw;
  }
}

}  // namespace

Code compile_direct(const CompileRequest& request) {
  for (const auto& [name, value] : request.options.compile_flags) {
    if (!is_listed("pjrun_lanes xla_cpu_max_isa xla_cpu_prefer_vector_width", name))
      request.runtime.on_warning(
          std::format("the flag {} has no effect on the direct engine, which XLA does not compile "
                      "for; ask for the PJRT engine to use it",
                      printable(name)));
  }
  Code code = {.engine = Engine::direct, .bytes = find_or_compile(request)};
  if (request.options.real_time) direct::require_real_time(read_plan(code.bytes.view()));
  if (!request.runs_here)
    code.bytes_needed = direct::bytes_needed(
        read_plan(code.bytes.view()), engine::Interface(request.program), direct_threads(request));
  return code;
}

}  // namespace pjrun
