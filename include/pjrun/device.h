#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "pjrun/attribute.h"

namespace pjrun {

struct Device {
  /// "cpu", "cuda", "rocm", "oneapi", "tpu", or whatever another plugin calls itself.
  std::string platform;
  /// Its place among this process's devices of that platform.
  int ordinal = 0;
  int id = 0;
  int process_index = 0;
  /// The driver's number for it, such as the CUDA ordinal.
  std::optional<int> hardware_id;
  std::string kind;
  std::string debug_string;
  Attributes attributes;
  std::vector<std::string> memory_kinds;

  /// Such as "cuda:1", which `LoadOptions::device` takes.
  std::string name() const { return platform + ":" + std::to_string(ordinal); }
};

/// In bytes. Empty where the plugin does not report it.
struct MemoryUsage {
  std::optional<std::int64_t> in_use;
  std::optional<std::int64_t> peak;
  std::optional<std::int64_t> limit;
};

struct PluginInfo {
  std::filesystem::path path;
  std::string platform;
  std::string platform_version;
  std::string api_version;
  std::optional<std::string> stablehlo_version;
  std::optional<std::string> oldest_stablehlo_version;
  /// By type, such as "FFI". A type that pjrun has no name for appears as its number.
  std::vector<std::string> extensions;
  Attributes attributes;
};

}  // namespace pjrun
