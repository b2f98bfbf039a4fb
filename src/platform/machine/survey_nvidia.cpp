#include <array>

#include "platform/machine/cuda_driver.h"
#include "platform/machine/survey.h"
#include "support/fail.h"

namespace pjrun {
namespace {

// NVML's nvmlPciInfo_t.
struct PciInfo {
  std::array<char, 16> legacy_text;
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_id;
  unsigned subsystem_id;
  std::array<char, 32> text;

  std::string address() const { return format_pci_address(domain, bus, device, 0); }
};

constexpr int nvml_not_supported = 3;
constexpr int remote_is_switch = 2;
constexpr unsigned max_nvlinks = 64;

/// One way, for one link. NVML's code 7 is NVLink 5.
double nvlink_bandwidth(unsigned version) {
  return version <= 1 ? 20e9 : version < 7 ? 25e9 : 50e9;
}

class Nvml {
 public:
  explicit Nvml(SharedLibrary library)
      : library_(std::move(library)), started_(status_of("nvmlInit_v2") == 0) {}
  Nvml(const Nvml&) = delete;
  Nvml& operator=(const Nvml&) = delete;
  ~Nvml() {
    if (started_) status_of("nvmlShutdown");
  }

  void survey(Survey& survey) const {
    unsigned count = 0;
    if (!started_ || status_of("nvmlDeviceGetCount_v2", &count) != 0) return;
    // These replace what hwloc's own NVML back end may have found.
    std::erase_if(survey.links, [count](const auto& entry) {
      return count != 0 && entry.second.kind == LinkKind::nvlink;
    });
    for (unsigned index = 0; index < count; ++index) {
      void* handle = nullptr;
      PciInfo pci = {};
      if (status_of("nvmlDeviceGetHandleByIndex_v2", index, &handle) != 0 ||
          status_of("nvmlDeviceGetPciInfo_v3", handle, &pci) != 0)
        continue;
      describe(handle, survey.devices[pci.address()]);
      for (unsigned link = 0; link < max_nvlinks; ++link)
        add_link(handle, pci.address(), link, survey);
    }
  }

 private:
  /// An older driver lacks some functions.
  template <class... Arguments>
  int status_of(const char* name, Arguments... arguments) const noexcept {
    auto* function = reinterpret_cast<int (*)(Arguments...)>(library_.find(name));
    return function == nullptr ? -1 : function(arguments...);
  }

  void describe(void* handle, Accelerator& device) const {
    device.platform = "cuda";
    std::array<char, 256> name = {};
    if (status_of("nvmlDeviceGetName", handle, name.data(), unsigned{name.size() - 1}) == 0)
      device.name = name.data();
    int current = 0;
    int pending = 0;
    const int status = status_of("nvmlDeviceGetEccMode", handle, &current, &pending);
    if (status == nvml_not_supported) device.ecc = Ecc::absent;
    if (status == 0) device.ecc = current != 0 ? Ecc::on : Ecc::off;
  }

  void add_link(void* handle, const std::string& address, unsigned link, Survey& survey) const {
    int active = 0;
    if (status_of("nvmlDeviceGetNvLinkState", handle, link, &active) != 0 || active == 0) return;
    unsigned version = 0;
    status_of("nvmlDeviceGetNvLinkVersion", handle, link, &version);
    int remote_type = 0;
    status_of("nvmlDeviceGetNvLinkRemoteDeviceType", handle, link, &remote_type);
    PciInfo remote = {};
    if (remote_type == remote_is_switch) {
      survey.add_link({address, Survey::switch_fabric}, LinkKind::nvlink,
                      nvlink_bandwidth(version));
    } else if (status_of("nvmlDeviceGetNvLinkRemotePciInfo_v2", handle, link, &remote) == 0) {
      survey.add_link({address, remote.address()}, LinkKind::nvlink, nvlink_bandwidth(version));
    }
  }

  SharedLibrary library_;
  bool started_;
};

void survey_cuda(const CudaDriver& driver, Survey& survey) {
  std::vector<std::string> keys;
  for (int ordinal = 0; ordinal < driver.device_count(); ++ordinal) {
    const std::string address = driver.pci_address(ordinal);
    Accelerator device = survey.devices[address];
    // The MIG instances of one GPU all have its address.
    keys.push_back(device.cuda_ordinal
                       ? std::format("{}{}{:04}", address, Survey::instance_mark, ordinal)
                       : address);
    device.platform = "cuda";
    device.name = driver.name(ordinal);
    device.cuda_ordinal = ordinal;
    survey.devices[keys.back()] = std::move(device);
  }
  for (int from = 0; from < std::ssize(keys); ++from) {
    for (int to = 0; to < std::ssize(keys); ++to) {
      if (to != from) survey.peer_access[{keys[from], keys[to]}] = driver.can_access_peer(from, to);
    }
  }
}

}  // namespace

void survey_nvidia(Survey& survey) {
  if (auto library = SharedLibrary::try_open("libnvidia-ml.so.1"))
    Nvml(std::move(*library)).survey(survey);
  try {
    survey_cuda(CudaDriver::get(), survey);
  } catch (const Error&) {
    // With no working driver, the map has what the PCI bus shows.
  }
}

}  // namespace pjrun
