#pragma once

#include <string>

#include "base/shared_library.h"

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

  int device_count() const;
  std::string name(int ordinal) const;
  std::string pci_address(int ordinal) const;
  bool can_access_peer(int from, int to) const;
  void enable_peer_access(int from, int to) const;
  void* default_stream(int ordinal) const;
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
