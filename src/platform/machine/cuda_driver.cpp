#include "platform/machine/cuda_driver.h"

#include <array>
#include <map>
#include <memory>
#include <mutex>

#include "support/fail.h"
#include "support/text.h"

namespace pjrun {
namespace {

constexpr int peer_access_already_enabled = 704;
constexpr unsigned non_blocking_stream = 1;
constexpr unsigned untimed_event = 2;
constexpr int capability_major = 75;
constexpr int capability_minor = 76;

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

int CudaDriver::cuda_version() const {
  int version = 0;
  call("cuDriverGetVersion", &version);
  return version;
}

int CudaDriver::compute_capability(int ordinal) const {
  int major = 0;
  int minor = 0;
  call("cuDeviceGetAttribute", &major, capability_major, handle(ordinal));
  call("cuDeviceGetAttribute", &minor, capability_minor, handle(ordinal));
  return 10 * major + minor;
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

void CudaDriver::order_streams(int ordinal, void* stream, void* waiting) const {
  const Scope scope(*this, ordinal);
  void* event = nullptr;
  call("cuEventCreate", &event, untimed_event);
  // The driver keeps it for as long as the wait needs it.
  const std::unique_ptr<void, int (*)(void*)> owner(event,
                                                    library_.get<int(void*)>("cuEventDestroy_v2"));
  call("cuEventRecord", event, stream);
  call("cuStreamWaitEvent", waiting, event, 0U);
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
