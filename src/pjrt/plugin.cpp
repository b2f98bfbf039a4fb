#include "pjrt/plugin.h"

#include <dlfcn.h>

#include <map>
#include <mutex>

#include "pjrt/named_values.h"
#include "support/fail.h"
#include "support/memory.h"

namespace pjrun::pjrt {
namespace {

constexpr std::size_t max_extensions = 1000;  // The chain could be a loop.

// By type number.
constexpr std::array extension_types = {"GpuCustomCall",
                                        "Profiler",
                                        "CustomPartitioner",
                                        "Stream",
                                        "Layouts",
                                        "FFI",
                                        "MemoryDescriptions",
                                        "Triton",
                                        "RawBuffer",
                                        "PhaseCompile",
                                        "Example",
                                        "Unknown",
                                        "CrossHostTransfers",
                                        "ExecutableMetadata",
                                        "Callback",
                                        "HostAllocator",
                                        "TpuTopology",
                                        "TpuExecutable",
                                        "Megascale",
                                        "Shardings",
                                        "AbiVersion",
                                        "Collectives",
                                        "MultiSlice",
                                        "HostMemoryAllocator",
                                        "XlaTransform"};

const PJRT_Api& load_table(const std::filesystem::path& path) {
  // Code that a plugin compiles looks for half-precision helpers among the global symbols.
  dlopen("libgcc_s.so.1", RTLD_LAZY | RTLD_GLOBAL);
  // Local, because every plugin carries its own copy of XLA and LLVM.
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) fail(ErrorCode::failed_precondition, "it does not load: {}", dlerror());
  const auto entry = reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"));
  if (entry == nullptr) reject("it is not a PJRT plugin: it has no GetPjrtApi");
  const PJRT_Api* table = entry();
  if (table == nullptr || table->struct_size < offsetof(PJRT_Api, PJRT_Error_Destroy)) {
    reject("it is not a PJRT plugin: GetPjrtApi gave no table");
  }
  if (table->pjrt_api_version.major_version != PJRT_API_MAJOR) {
    fail(ErrorCode::unimplemented, "it has PJRT API {}.x, and pjrun knows {}.x",
         table->pjrt_api_version.major_version, PJRT_API_MAJOR);
  }
  return *table;
}

}  // namespace

const Plugin& Plugin::open(const std::filesystem::path& path) {
  // Leaked, because a host's static objects may use a plugin as they are destroyed.
  static auto& plugins = *new std::map<const PJRT_Api*, Plugin>;
  static std::mutex mutex;
  const PJRT_Api& table = load_table(path);
  const std::scoped_lock lock(mutex);
  auto known = plugins.find(&table);
  if (known == plugins.end()) known = plugins.emplace(&table, Plugin(path, table)).first;
  return known->second;
}

Plugin::Plugin(std::filesystem::path path, const PJRT_Api& table)
    : path_(std::move(path)), api_(table) {
  if (api_.find(PJRUN_SLOT(Plugin_Initialize)) != nullptr)
    api_.call(PJRUN_SLOT(Plugin_Initialize), {});
  if (const auto reply = api_.try_call(PJRUN_SLOT(Plugin_Attributes), {})) {
    attributes_ = to_attributes(reply->attributes, reply->num_attributes);
  }
}

std::string Plugin::api_version() const {
  const PJRT_Api_Version& version = api_.table().pjrt_api_version;
  return std::format("{}.{}", version.major_version, version.minor_version);
}

std::optional<Version> Plugin::version(std::string_view attribute) const {
  const auto* list = find_attribute<std::vector<std::int64_t>>(attributes_, attribute);
  if (list == nullptr || list->size() != 3) return std::nullopt;
  return Version{(*list)[0], (*list)[1], (*list)[2]};
}

std::vector<const PJRT_Extension_Base*> Plugin::extensions() const {
  std::vector<const PJRT_Extension_Base*> chain;
  for (const PJRT_Extension_Base* next = api_.table().extension_start;
       next != nullptr && chain.size() < max_extensions; next = next->next) {
    chain.push_back(next);
  }
  return chain;
}

std::vector<std::string> Plugin::extension_names() const {
  std::vector<std::string> names;
  for (const PJRT_Extension_Base* extension : extensions()) {
    // Read as a number: a newer plugin's type is outside the header's enum.
    const auto type = load_unaligned<std::uint32_t>(&extension->type);
    names.push_back(type < extension_types.size() ? extension_types[type] : std::to_string(type));
  }
  return names;
}

}  // namespace pjrun::pjrt
