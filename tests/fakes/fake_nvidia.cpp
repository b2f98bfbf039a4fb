// Stands in for both the CUDA driver and NVML, on a machine with four GPUs.
//
//   GPU  PCI bus  ECC     peers
//   0    0x17     off     1, by two NVLinks
//   1    0x3B     on      0
//   2    0x86     absent  3, over PCIe
//   3    0xAF     off     2
//
// A GPU that CUDA_VISIBLE_DEVICES lists twice stands for two MIG instances. FAKE_CUDA_VERSION and
// FAKE_CUDA_MAJOR, a compute capability, make it older. It cannot wait for a stream, since nothing
// that runs here should.

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <numeric>
#include <set>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace {

constexpr std::array<unsigned, 4> pci_buses = {0x17, 0x3b, 0x86, 0xaf};
constexpr int not_supported = 3;
constexpr int invalid_device = 101;
constexpr int invalid_context = 201;
constexpr int not_found = 500;
constexpr int already_enabled = 704;
constexpr int capability_major = 75;

/// Handles of every kind point at a GPU's number.
std::array<int, 4> gpus = {0, 1, 2, 3};
thread_local std::vector<int*> contexts;

std::vector<int> visible_gpus() {
  const char* listed = std::getenv("CUDA_VISIBLE_DEVICES");
  std::istringstream items(listed == nullptr ? "0,1,2,3" : listed);
  std::vector<int> visible;
  for (std::string item; std::getline(items, item, ',');) visible.push_back(std::stoi(item));
  return visible;
}

int setting(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoi(text);
}

using Kernel = void(void** parameters);

template <class T>
T parameter(void** parameters, int index) {
  return *static_cast<T*>(parameters[index]);
}

void fill_pointers(void** parameters) {
  for (std::size_t i = 0; i < parameter<std::size_t>(parameters, 3); ++i) {
    parameter<char**>(parameters, 0)[i] =
        parameter<char*>(parameters, 1) + i * parameter<std::size_t>(parameters, 2);
  }
}

void pivots_to_permutations(void** parameters) {
  const auto steps = parameter<std::size_t>(parameters, 2);
  const auto size = parameter<std::size_t>(parameters, 3);
  for (std::size_t list = 0; list < parameter<std::size_t>(parameters, 4); ++list) {
    const int* pivots = parameter<const int*>(parameters, 0) + list * steps;
    int* rows = parameter<int*>(parameters, 1) + list * size;
    std::iota(rows, rows + size, 0);
    for (std::size_t step = 0; step < steps; ++step) std::swap(rows[step], rows[pivots[step]]);
  }
}

struct PciInfo {
  std::array<char, 16> legacy_text;
  unsigned domain;
  unsigned bus;
  unsigned device;
};

template <class T, class Value>
int answer(T* out, Value value) {
  *out = static_cast<T>(value);
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

int cuInit(unsigned /*flags*/) { return 0; }
int cuGetErrorString(int /*status*/, const char** text) { return answer(text, "a fake failure"); }
int cuDeviceGetCount(int* count) { return answer(count, visible_gpus().size()); }
int cuDeviceGet(int* gpu, int ordinal) {
  const std::vector<int> visible = visible_gpus();
  return ordinal >= 0 && ordinal < std::ssize(visible) ? answer(gpu, visible[ordinal])
                                                       : invalid_device;
}
int cuDeviceGetName(char* text, int size, int gpu) {
  return std::snprintf(text, size, "Fake <GPU> %d", gpu) < 0 ? 1 : 0;
}
int cuDeviceGetPCIBusId(char* text, int size, int gpu) {
  return std::snprintf(text, size, "0000:%02X:00.0", pci_buses.at(gpu)) < 0 ? 1 : 0;
}
int cuDeviceCanAccessPeer(int* can, int from, int to) { return answer(can, (from ^ 1) == to); }
int cuDevicePrimaryCtxRetain(int** context, int gpu) { return answer(context, &gpus.at(gpu)); }
int cuCtxPushCurrent_v2(int* context) {
  contexts.push_back(context);
  return 0;
}
int cuCtxPopCurrent_v2(int** context) {
  *context = contexts.back();
  contexts.pop_back();
  return 0;
}
int cuCtxGetCurrent(int** context) {
  return answer(context, contexts.empty() ? nullptr : contexts.back());
}
int cuCtxEnablePeerAccess(const int* peer, unsigned /*flags*/) {
  static std::set<std::pair<int, int>> enabled;
  if (contexts.empty() || (*contexts.back() ^ 1) != *peer) return invalid_context;
  return enabled.emplace(*contexts.back(), *peer).second ? 0 : already_enabled;
}
int cuStreamCreate(int** stream, unsigned /*flags*/) {
  static std::list<int> streams;
  return contexts.empty() ? invalid_context
                          : answer(stream, &streams.emplace_back(*contexts.back()));
}

int cuMemcpyAsync(void* to, const void* from, std::size_t size, void* /*stream*/) {
  return std::memcpy(to, from, size) == to ? 0 : 1;
}
int cuDriverGetVersion(int* version) {
  return answer(version, setting("FAKE_CUDA_VERSION", 13000));
}
int cuDeviceGetAttribute(int* value, int attribute, int /*gpu*/) {
  return answer(value, attribute == capability_major ? setting("FAKE_CUDA_MAJOR", 9) : 0);
}

// A stream is a number. An event takes its stream's, and gives it to the stream that waits.
int cuEventCreate(int** event, unsigned /*flags*/) {
  return contexts.empty() ? invalid_context : answer(event, new int(0));
}
int cuEventRecord(int* event, const int* stream) { return answer(event, *stream); }
int cuStreamWaitEvent(int* stream, const int* event, unsigned /*flags*/) {
  return answer(stream, *event);
}
int cuEventDestroy_v2(const int* event) {
  delete event;
  return 0;
}

int cuLibraryLoadData(const char** library, const char* source, void* /*options*/, void* /*values*/,
                      unsigned /*count*/, void* /*library_options*/, void* /*library_values*/,
                      unsigned /*library_count*/) {
  return answer(library, source);
}
int cuLibraryGetKernel(Kernel** kernel, const char* source, const char* name) {
  *kernel = name == std::string("fill_pointers") ? fill_pointers : pivots_to_permutations;
  return std::string(source).contains(".entry " + std::string(name) + "(") ? 0 : not_found;
}
int cuLaunchKernel(Kernel* kernel, unsigned /*blocks*/, unsigned /*y*/, unsigned /*z*/,
                   unsigned /*threads*/, unsigned /*y*/, unsigned /*z*/, unsigned /*shared*/,
                   void* /*stream*/, void** parameters, void** /*extra*/) {
  kernel(parameters);
  return 0;
}

int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return answer(count, gpus.size()); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, int** gpu) {
  return answer(gpu, &gpus.at(index));
}
int nvmlDeviceGetName(const int* gpu, char* text, unsigned size) {
  return cuDeviceGetName(text, static_cast<int>(size), *gpu);
}
int nvmlDeviceGetPciInfo_v3(const int* gpu, PciInfo* pci) {
  return answer(&pci->bus, pci_buses.at(*gpu));
}
int nvmlDeviceGetEccMode(const int* gpu, int* current, int* /*pending*/) {
  return *gpu == 2 ? not_supported : answer(current, *gpu == 1);
}
int nvmlDeviceGetNvLinkState(const int* gpu, unsigned link, int* active) {
  return *gpu < 2 && link < 4 ? answer(active, link < 2) : not_supported;
}
int nvmlDeviceGetNvLinkVersion(const int* /*gpu*/, unsigned /*link*/, unsigned* version) {
  return answer(version, 2);
}
int nvmlDeviceGetNvLinkRemotePciInfo_v2(const int* gpu, unsigned /*link*/, PciInfo* pci) {
  return answer(&pci->bus, pci_buses.at(*gpu ^ 1));
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
