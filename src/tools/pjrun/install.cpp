#include "pjrun/install.h"

#include <print>

#include "tools/pjrun/commands.h"
#include "tools/pjrun/output.h"

namespace pjrun::cli {
namespace {

std::filesystem::path install_with_progress(const CommandLine& line) {
  const ProgressEraser eraser;
  const bool is_wheel = !line.wheel && line.backend.ends_with(".whl");
  return install_plugin(
      is_wheel ? "" : line.backend,
      {.wheel = is_wheel ? line.backend : line.wheel, .on_progress = show_progress});
}

}  // namespace

void install(const CommandLine& line) {
  const std::filesystem::path plugin = install_with_progress(line);
  line.json ? print_json({{"path", plugin}}) : std::println("installed {}", plugin.native());
}

}  // namespace pjrun::cli
