#include "machine/cuda_driver.h"

#include <array>
#include <map>
#include <mutex>

#include "base/fail.h"
#include "base/text.h"

namespace pjrun {
namespace {

constexpr int peer_access_already_enabled = 704;
constexpr unsigned non_blocking_stream = 1;

/// One handle for each device, made on first use and kept for the life of the process.
class PerDevice {
 public:
  template <class Make>
  void* get(int ordinal, const Make& make) {
    const std::scoped_lock lock(mutex_);
    void*& handle = handles_[ordinal];
    if (handle == nullptr) make(&handle);
    return handle;
  }

 private:
  std::mutex mutex_;
  std::map<int, void*> handles_;
};

}  // namespace

CudaDriver::CudaDriver() { call("cuInit", 0U); }

const CudaDriver& CudaDriver::get() {
  static const CudaDriver driver;
  return driver;
}

void CudaDriver::check(const char* function, int status) const {
  if (status == 0) return;
  const char* reason = nullptr;
  try_call("cuGetErrorString", status, &reason);
  fail(ErrorCode::failed_precondition, "{} failed with error {}: {}", function, status,
       reason == nullptr ? "unknown" : reason);
}

int CudaDriver::handle(int ordinal) const {
  int device = 0;
  call("cuDeviceGet", &device, ordinal);
  return device;
}

int CudaDriver::device_count() const {
  int count = 0;
  call("cuDeviceGetCount", &count);
  return count;
}

std::string CudaDriver::name(int ordinal) const {
  std::array<char, 256> text = {};
  call("cuDeviceGetName", text.data(), int{text.size() - 1}, handle(ordinal));
  return text.data();
}

std::string CudaDriver::pci_address(int ordinal) const {
  std::array<char, 32> text = {};
  call("cuDeviceGetPCIBusId", text.data(), int{text.size() - 1}, handle(ordinal));
  return lowercase(text.data());
}

bool CudaDriver::can_access_peer(int from, int to) const {
  int can = 0;
  call("cuDeviceCanAccessPeer", &can, handle(from), handle(to));
  return can != 0;
}

void* CudaDriver::primary_context(int ordinal) const {
  static PerDevice contexts;
  return contexts.get(
      ordinal, [&](void** context) { call("cuDevicePrimaryCtxRetain", context, handle(ordinal)); });
}

void CudaDriver::enable_peer_access(int from, int to) const {
  const Scope scope(*this, from);
  const int status = try_call("cuCtxEnablePeerAccess", primary_context(to), 0U);
  if (status != peer_access_already_enabled) check("cuCtxEnablePeerAccess", status);
}

void* CudaDriver::default_stream(int ordinal) const {
  static PerDevice streams;
  return streams.get(ordinal, [&](void** stream) {
    const Scope scope(*this, ordinal);
    call("cuStreamCreate", stream, non_blocking_stream);
  });
}

CudaDriver::Scope::Scope(const CudaDriver& driver, int ordinal)
    : pop_(driver.library_.get<int(void**)>("cuCtxPopCurrent_v2")) {
  driver.call("cuCtxPushCurrent_v2", driver.primary_context(ordinal));
}

CudaDriver::Scope::~Scope() {
  void* popped = nullptr;
  pop_(&popped);
}

}  // namespace pjrun
