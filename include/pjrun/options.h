#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pjrun/attribute.h"
#include "pjrun/cluster.h"
#include "pjrun/executable_info.h"
#include "pjrun/signature.h"

namespace pjrun {

struct CpuOptions {
  /// A sharded program gets as many as it needs in any case.
  int device_count = 1;
  /// How many threads share a large program's work. By default, the cores that the process may use.
  std::optional<int> thread_count;
};

enum class GpuAllocator { bfc, platform, cuda_async };

/// For CUDA, ROCm and oneAPI. Memory is taken as it is needed, never reserved in advance.
struct GpuOptions {
  /// The driver's ordinals. By default, all.
  std::optional<std::vector<int>> visible_devices;
  /// The most of a device's memory to use, above 0 and up to 1. By default, all of it.
  std::optional<double> memory_fraction;
  std::optional<GpuAllocator> allocator;
};

struct CacheOptions {
  bool enabled = true;
  /// By default $PJRUN_CACHE_DIR, or pjrun under $XDG_CACHE_HOME or ~/.cache.
  std::filesystem::path directory;
  /// Past this, the entries used longest ago are removed.
  std::uint64_t max_bytes = std::uint64_t{2} << 30;
};

struct RuntimeOptions {
  /// If any are given, here or else in $PJRT_PLUGIN_PATH, no others are searched for.
  std::vector<std::filesystem::path> plugins;
  /// The default device, such as "cuda" or "cuda:1". By default $PJRUN_DEVICE, or the best.
  std::string device;
  CpuOptions cpu;
  GpuOptions gpu;
  CacheOptions cache;
  ClusterOptions cluster;

  /// The pjrun-worker program, if it is not beside the library.
  std::filesystem::path worker;
  std::chrono::duration<double> compile_timeout = std::chrono::minutes(10);
  /// How long a plugin may take to start when it is tried.
  std::chrono::duration<double> probe_timeout = std::chrono::seconds(60);

  /// Plugins read a few settings only from the environment. pjrun sets those that are unset,
  /// which is unsafe while another thread reads the environment. False leaves it alone.
  bool set_environment = true;

  /// Called on the loading thread a few times a second while it waits for a compile. Throwing
  /// from it cancels the compile.
  std::function<void(std::chrono::duration<double> elapsed)> on_compile_progress;
  /// Told of each compile, and of the engine that each load takes and why. By default, no one is.
  std::function<void(std::string_view message)> on_info;
  /// By default, warnings go to stderr.
  std::function<void(std::string_view message)> on_warning;
};

struct LoadOptions {
  Engine engine = Engine::automatic;
  /// By default the runtime's, or the best that the program was exported for.
  std::string device;
  /// XLA's flags by name, such as {"xla_cpu_prefer_vector_width", 512}. $XLA_FLAGS wins.
  Attributes compile_flags;
  /// Lets the PJRT engine use oneDNN on x86-64.
  bool onednn = false;

  /// 1 loads the VJP that was exported with the function, 2 the VJP of that, and so on. A VJP takes
  /// the flat inputs and then a cotangent for each output, and gives one for each input.
  int vjp_order = 0;

  /// For symbolic shapes: values to compile for now, such as {{{"batch", 1}}, {{"batch", 8}}}.
  std::vector<Dimensions> shapes;
  /// False makes any other shape an error, so that no call ever waits for a compile.
  bool compile_new_shapes = true;
  /// How many other shapes stay loaded. The one used longest ago is dropped.
  std::size_t max_cached_shapes = 64;

  /// Whether a call on a GPU compiles the program once more on its first run, for the way that it
  /// moves its arrays. By default a prepared Call does, unless the model is a bundle or
  /// `compile_new_shapes` is off, and a one-line call does not.
  std::optional<bool> compile_calls;

  /// A folder for the direct engine's compiler to write the program to after each of its steps. The
  /// load then always compiles.
  std::filesystem::path dump_directory;

  // Each of these four needs the direct engine, and the load fails where that cannot be had.

  /// Runs stay on the caller's thread, and a program that could allocate, lock or loop without a
  /// bound is refused.
  bool real_time = false;
  /// Loops watch for `Call::cancel`.
  bool cancellable = false;
  /// A run fails at the first op that makes a NaN, and names its source line. It is much slower.
  bool check_nan = false;
  /// The code shows which step it is at, for `profile_lines`.
  bool profile_lines = false;

  /// For `compile_to_c`: the function takes one struct of arguments and one of results.
  bool c_structs = false;
};

}  // namespace pjrun
