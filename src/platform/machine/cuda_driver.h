#pragma once

#include <string>

#include "support/shared_library.h"

namespace pjrun {

/// NVIDIA's driver, opened and initialised on first use. Devices are CUDA ordinals.
class CudaDriver {
 public:
  /// Throws if there is no driver, or it does not start.
  static const CudaDriver& get();

  /// Calls a function of the driver, whose parameters must be exactly the arguments' types.
  template <class... Arguments>
  int try_call(const char* function, Arguments... arguments) const {
    return library_.get<int(Arguments...)>(function)(arguments...);
  }
  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const {
    check(function, try_call(function, arguments...));
  }

  /// The newest CUDA that it runs, as 12080 for 12.8.
  int cuda_version() const;
  int device_count() const;
  /// As 75 for 7.5.
  int compute_capability(int ordinal) const;
  std::string name(int ordinal) const;
  std::string pci_address(int ordinal) const;
  bool can_access_peer(int from, int to) const;
  void enable_peer_access(int from, int to) const;
  void* default_stream(int ordinal) const;
  /// Later work on `waiting` starts only after the work that is now on `stream`.
  void order_streams(int ordinal, void* stream, void* waiting) const;
  /// Between any two of host and device memory.
  void copy(void* to, const void* from, std::size_t size, void* stream) const {
    call("cuMemcpyAsync", to, from, size, stream);
  }

  /// Makes a device's primary context current on this thread, while it lives.
  class Scope {
   public:
    Scope(const CudaDriver& driver, int ordinal);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    int (*pop_)(void**);
  };

 private:
  CudaDriver();
  void check(const char* function, int status) const;
  int handle(int ordinal) const;
  void* primary_context(int ordinal) const;

  SharedLibrary library_{"libcuda.so.1"};
};

}  // namespace pjrun
