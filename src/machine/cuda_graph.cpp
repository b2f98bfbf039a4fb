#include "machine/cuda_graph.h"

#include <utility>

#include "machine/cuda_driver.h"

namespace pjrun {
namespace {

/// The stricter modes would forbid every thread to allocate meanwhile.
constexpr int relaxed_capture = 2;

std::shared_ptr<void> owned_handle(void* handle, const char* destroy) {
  return {handle, [destroy](void* raw) { CudaDriver::get().try_call(destroy, raw); }};
}

}  // namespace

CudaGraph::Capture::Capture(void* stream) : stream_(stream) {
  CudaDriver::get().call("cuStreamBeginCapture_v2", stream, relaxed_capture);
}

CudaGraph::Capture::~Capture() {
  try {
    if (stream_ != nullptr) finish();
  } catch (const std::exception&) {
    // Whatever cut the capture short is being reported.
  }
}

CudaGraph CudaGraph::Capture::finish() {
  const CudaDriver& driver = CudaDriver::get();
  void* handle = nullptr;
  driver.call("cuStreamEndCapture", std::exchange(stream_, nullptr), &handle);
  const std::shared_ptr<void> nodes = owned_handle(handle, "cuGraphDestroy");
  driver.call("cuGraphInstantiateWithFlags", &handle, nodes.get(), 0ULL);
  CudaGraph graph;
  graph.executable_ = owned_handle(handle, "cuGraphExecDestroy");
  return graph;
}

void CudaGraph::launch(void* stream) const {
  CudaDriver::get().call("cuGraphLaunch", executable_.get(), stream);
}

}  // namespace pjrun
