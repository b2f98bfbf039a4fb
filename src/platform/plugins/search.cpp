#include "platform/plugins/search.h"

#include <algorithm>
#include <array>

#include "support/file.h"
#include "support/hash.h"
#include "support/host.h"
#include "support/paths.h"

namespace pjrun::plugins {
namespace {

namespace fs = std::filesystem;

void add_once(std::vector<fs::path>& paths, fs::path path) {
  if (!std::ranges::contains(paths, path)) paths.push_back(std::move(path));
}

}  // namespace

std::optional<fs::path> user_plugin_directory() {
  const auto data = user_directory("XDG_DATA_HOME", ".local/share");
  return data ? std::optional(*data / "plugins") : std::nullopt;
}

std::vector<fs::path> search_roots() {
  std::vector<fs::path> roots;
  for (const fs::path& support : support_directories()) {
    if (!is_present(support / ".")) continue;
    add_once(roots, support);
    add_once(roots, support.parent_path());
  }
  if (const auto installed = user_plugin_directory()) {
    for (const Backend& backend : backends()) add_once(roots, *installed / backend.name);
  }
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const auto prefix = environment_variable(variable);
    if (!prefix || !prefix->starts_with('/')) continue;
    for (const fs::path& python : children_of(fs::path(*prefix) / "lib", "python3")) {
      add_once(roots, python / "site-packages");
    }
  }
  add_once(roots, "/usr/local/lib");
  add_once(roots, "/usr/lib");
  return roots;
}

std::string fingerprint(const fs::path& plugin) {
  // Plugins have no build id. Their relocations start here, which any rebuild changes and stripping
  // does not.
  constexpr std::size_t offset = 4096;
  constexpr std::size_t size = std::size_t{256} << 10;
  const SharedBytes file = File::open(plugin).map();
  return digest(std::array{file.view().substr(std::min(offset, file.view().size()), size)});
}

bool is_tested_plugin(const fs::path& plugin) {
  return fingerprint(plugin) == (processor_name == "x86_64" ? "a8f3a6ee36b8ab6dc2a4f7c45cb7abcb"
                                                            : "ebbe1fb5425c5aa142af1769c6d3f7d8");
}

std::vector<fs::path> find_plugins(const Backend& backend, std::span<const fs::path> roots) {
  std::vector<fs::path> found;
  for (const fs::path& root : roots) {
    for (const fs::path library : backend.libraries) {
      for (const fs::path& path : {root / library, root / library.filename()}) {
        if (is_present(path)) add_once(found, path);
      }
    }
  }
  return found;
}

}  // namespace pjrun::plugins
