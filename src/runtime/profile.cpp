#include "pjrun/profile.h"

#include "pjrt/profiler.h"
#include "runtime/runtime_state.h"
#include "support/fail.h"
#include "support/file.h"

namespace pjrun {

struct Profile::State : pjrt::Profiler {
  using Profiler::Profiler;
};

Profile::Profile(const Runtime& runtime, std::string_view device)
    : state_(std::make_shared<State>(
          runtime.state().registry.select(device).provider->client()->plugin())) {}

void Profile::save(const std::filesystem::path& path) {
  while_doing("cannot write " + path.native(),
              [&] { replace_file(path, [&](const File& file) { file.write(state_->finish()); }); });
}

}  // namespace pjrun
