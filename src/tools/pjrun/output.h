#pragma once

#include <chrono>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pjrun/array_file.h"
#include "support/attribute_json.h"

namespace pjrun::cli {

/// Bytes that are not UTF-8 are replaced.
void print_json(const Json& value);

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

enum class Colour { red = 31, yellow = 33 };

/// Plain unless the stream is a terminal, and $NO_COLOR is unset.
std::string coloured(std::FILE* stream, Colour colour, std::string_view text);

std::string size_or_dash(std::optional<std::int64_t> bytes);

using Table = std::vector<std::vector<std::string>>;

/// Aligns the columns, and escapes control characters.
void print_table(const Table& rows, std::string_view indent = "");

/// From here on the command ignores signals to stop, which would leave the temporary file behind.
void write_output(const std::string& path, std::span<const NamedArray> arrays);

/// A line on stderr that says what takes so long. It shows only on a terminal, after a second.
void show_progress(std::string_view doing, std::chrono::duration<double> elapsed);

/// Erases that line on destruction.
struct ProgressEraser {
  ~ProgressEraser();
};

/// On stderr.
void warn(std::string_view message);

}  // namespace pjrun::cli
