#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pjrun/attribute.h"

namespace pjrun::plugins {

/// The parts of CUDA that a plugin needs beside the driver.
struct CudaSetup {
  std::optional<std::filesystem::path> ptxas;
  std::optional<std::filesystem::path> libdevice;
  /// What the kernels of Pallas call. It comes in the wheel that goes with the plugin's.
  std::optional<std::filesystem::path> mosaic_runtime;
  /// In the order in which they must be opened.
  std::vector<std::filesystem::path> libraries;
  std::vector<std::string> missing_libraries;
  /// What points XLA at ptxas and libdevice, or at the driver's compiler.
  Attributes compile_flags;

  /// What the plugin reads from nowhere else.
  Attributes environment() const;
  /// What is missing that compiling needs, and what follows from that.
  std::vector<std::string> warnings() const;
  /// Everything found or missing.
  std::vector<std::string> notes() const;
  /// Changes with the driver, and with any of these files.
  std::string identity() const;
};

/// As the kernel reports it. Empty if there is no driver.
std::string nvidia_driver_version();

/// Looks for CUDA `major` in the folders that the environment names, among NVIDIA's wheels in
/// `package_roots`, and in the toolkits of the machine under `system_root`. The first package root
/// is the plugin's own.
CudaSetup find_cuda(int major, std::span<const std::filesystem::path> package_roots,
                    const std::filesystem::path& system_root);

}  // namespace pjrun::plugins
