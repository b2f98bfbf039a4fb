#include "kernels/cuda/cuda_library.h"

namespace pjrun::kernels {
namespace {

/// The plugin's set-up has already opened the one that matches it, if it found any.
SharedLibrary open_either(std::array<const char*, 2> files) {
  for (const char* name : files) {
    if (SharedLibrary::is_open(name)) return SharedLibrary(name);
  }
  const std::optional<SharedLibrary> newer = SharedLibrary::try_open(files[0]);
  return newer ? *newer : SharedLibrary(files[1]);
}

}  // namespace

CudaLibrary::CudaLibrary(std::string_view title, std::array<const char*, 2> files,
                         std::string prefix, std::string handle_suffix)
    : library_(while_doing(std::format("its linear algebra needs {}", title),
                           [&] { return open_either(files); })),
      prefix_(std::move(prefix)),
      handle_suffix_(std::move(handle_suffix)) {}

// These are leaked, because a plugin's threads may call a handler while the process exits.

CudaLibrary& CudaLibrary::cusolver() {
  static auto& library =
      *new CudaLibrary("cuSOLVER", {"libcusolver.so.12", "libcusolver.so.11"}, "cusolverDn");
  return library;
}

CudaLibrary& CudaLibrary::cublas() {
  static auto& library =
      *new CudaLibrary("cuBLAS", {"libcublas.so.13", "libcublas.so.12"}, "cublas", "_v2");
  return library;
}

CudaLibrary& CudaLibrary::cusparse() {
  static auto& library =
      *new CudaLibrary("cuSPARSE", {"libcusparse.so.12", "libcusparse.so.12"}, "cusparse");
  return library;
}

CudaLibrary::Handle CudaLibrary::handle_for(void* stream) {
  std::unique_lock all(mutex_);
  Kept& kept = handles_[stream];
  all.unlock();
  std::unique_lock turn(kept.mutex);
  if (kept.raw == nullptr) {
    void* made = nullptr;
    call("Create" + handle_suffix_, &made);
    call("SetStream" + handle_suffix_, made, stream);
    kept.raw = made;
  }
  return {kept.raw, std::move(turn)};
}

}  // namespace pjrun::kernels
