#include "tools/pjrun/output.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <format>
#include <print>

#include "support/host.h"
#include "support/text.h"

namespace pjrun::cli {
namespace {

constexpr const char* erase_line = "\r\x1b[K";
constexpr std::size_t max_cell_length = 4096;

bool progress_is_shown = false;

}  // namespace

void print_json(const Json& value) {
  std::println("{}", value.dump(2, ' ', false, Json::error_handler_t::replace));
}

std::string coloured(std::FILE* stream, Colour colour, std::string_view text) {
  if (isatty(fileno(stream)) == 0 || environment_variable("NO_COLOR") ||
      environment_variable("TERM") == "dumb")
    return std::string(text);
  return std::format("\x1b[1;{}m{}\x1b[0m", static_cast<int>(colour), text);
}

std::string size_or_dash(std::optional<std::int64_t> bytes) {
  return bytes ? format_bytes(*bytes) : "-";
}

void print_table(const Table& rows, std::string_view indent) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i + 1 < row.size(); ++i)
      widths[i] = std::max(widths[i], row[i].size() + 2);
  }
  for (const auto& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i)
      line += std::format("{:<{}}", printable(row[i], max_cell_length), widths[i]);
    std::println("{}", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

ProgressEraser::~ProgressEraser() {
  if (std::exchange(progress_is_shown, false)) std::fputs(erase_line, stderr);
}

void write_output(const std::string& path, std::span<const NamedArray> arrays) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGXFSZ}) std::signal(signal, SIG_IGN);
  write_arrays(path, arrays);
}

void warn(std::string_view message) {
  std::println(stderr, "{} {}", coloured(stderr, Colour::yellow, "pjrun: warning:"), message);
}

void show_progress(std::string_view doing, std::chrono::duration<double> elapsed) {
  if (elapsed.count() < 1 || isatty(STDERR_FILENO) == 0) return;
  progress_is_shown = true;
  std::print(stderr, "{}{} ({:.0f} s)", erase_line, printable(doing, 65), elapsed.count());
}

}  // namespace pjrun::cli
