#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "support/fail.h"
#include "support/shared_library.h"

namespace pjrun::kernels {

/// One of NVIDIA's libraries of linear algebra, opened on first use.
class CudaLibrary {
 public:
  static CudaLibrary& cusolver();
  static CudaLibrary& cublas();
  static CudaLibrary& cusparse();

  /// `name` leaves out the library's prefix. The parameters must be exactly the arguments' types.
  template <class... Arguments>
  int try_call(std::string_view name, Arguments... arguments) const {
    return library_.get<int(Arguments...)>((prefix_ + std::string(name)).c_str())(arguments...);
  }
  template <class... Arguments>
  void call(std::string_view name, Arguments... arguments) const {
    if (const int status = try_call(name, arguments...); status != 0)
      fail(ErrorCode::internal, "{}{} failed with status {}", prefix_, name, status);
  }
  bool has(std::string_view name) const {
    return library_.find((prefix_ + std::string(name)).c_str()) != nullptr;
  }

  /// A handle is costly to make, so each stream keeps one. It serves one caller at a time.
  struct Handle {
    void* raw;
    std::unique_lock<std::mutex> turn;
  };
  Handle handle_for(void* stream);

 private:
  struct Kept {
    std::mutex mutex;
    void* raw = nullptr;
  };

  /// `files` are its names in CUDA 13 and 12.
  CudaLibrary(std::string_view title, std::array<const char*, 2> files, std::string prefix,
              std::string handle_suffix = {});

  SharedLibrary library_;
  std::string prefix_;
  std::string handle_suffix_;
  std::mutex mutex_;
  std::map<void*, Kept> handles_;
};

}  // namespace pjrun::kernels
