#include "support/paths.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "support/file.h"
#include "support/text.h"

namespace pjrun {

namespace fs = std::filesystem;

bool is_present(const fs::path& path) { return access(path.c_str(), F_OK) == 0; }

std::vector<fs::path> children_of(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> children;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with(prefix)) children.push_back(entry->path());
  }
  std::ranges::sort(children);
  return children;
}

std::string read_setting(const fs::path& path) {
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 4096> text;
  const ssize_t size = read(file.descriptor(), text.data(), text.size());
  return std::string(trim({text.data(), size < 0 ? 0 : static_cast<std::size_t>(size)}));
}

}  // namespace pjrun
