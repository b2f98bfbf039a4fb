#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "pjrun/custom_call.h"

namespace pjrun::kernels {

/// What a handler on a CUDA device needs beside its buffers. All of it is ordered on the stream.
class GpuCall {
 public:
  explicit GpuCall(const CustomCall& call) : call_(call), stream_(call.stream()) {}
  GpuCall(const GpuCall&) = delete;
  GpuCall& operator=(const GpuCall&) = delete;
  ~GpuCall();

  const CustomCall& call() const noexcept { return call_; }
  void* stream() const noexcept { return stream_; }

  /// From XLA's allocator, until this is destroyed.
  template <class T>
  T* scratch(std::size_t count) {
    return static_cast<T*>(allocate(count * sizeof(T)));
  }

  void copy_unless_aliased(std::size_t argument, std::size_t result) const;

 private:
  void* allocate(std::size_t size);

  const CustomCall& call_;
  void* stream_;
  std::vector<std::pair<std::size_t, void*>> allocations_;
};

}  // namespace pjrun::kernels
