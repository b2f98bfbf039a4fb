#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string_view>

namespace pjrun {

enum class ArrayFormat { npy, npz, safetensors };

std::optional<ArrayFormat> recognise_array_format(std::string_view bytes);

/// Throws, naming the cause, for what users commonly have in place of the file that they meant.
void reject_known_foreign(std::string_view bytes);

/// The format that the extension names. Throws if there is none, or it cannot hold `array_count`.
ArrayFormat format_for_writing(const std::filesystem::path& path, std::size_t array_count);

}  // namespace pjrun
