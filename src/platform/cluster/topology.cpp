#include "pjrun/topology.h"

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "array/element_traits.h"
#include "array/strided_copy.h"
#include "support/code_table.h"
#include "support/fail.h"
#include "support/file.h"
#include "support/paths.h"
#include "support/proto.h"
#include "support/text.h"

namespace pjrun {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{4} << 20;
constexpr std::string_view payload_type = "type.googleapis.com/xla.GpuTopologyProto";

// XLA's fingerprints of the names.
constexpr auto platform_ids = std::to_array<std::pair<std::string_view, std::uint64_t>>(
    {{"cuda", 4229621006002192545U}, {"rocm", 3769358217057550861U}});

namespace outer {
enum { platform_id = 1, platform_name = 2, platform_version = 3, is_subslice = 4, payload = 9 };
}
namespace gpu {
enum { kind = 3, first_count = 4, target = 8, host_options = 9, devices_per_process = 10 };
}

bool looks_like_counts(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789xX*+- ") == std::string_view::npos;
}

std::array<int, 3> parse_counts(std::string_view text) {
  const std::vector<std::string_view> pieces = split(text, "xX*");
  std::array<int, 3> counts = {};
  if (pieces.size() != counts.size())
    reject("the size must be PARTITIONSxHOSTSxDEVICES, such as 1x1x8");
  for (std::size_t i = 0; i < counts.size(); ++i) {
    counts[i] = parse_number<int>(trim(pieces[i])).value_or(0);
    if (counts[i] < 1)
      reject("each count must be from 1 to {}, and one is {}", Topology::max_devices,
             printable(pieces[i], 30));
  }
  return counts;
}

Topology read_topology(const std::filesystem::path& path) {
  const SharedBytes file = File::open(path).read(max_file_bytes);
  if (file.view().contains("type.googleapis.com/")) return Topology::from_proto(file.view());
  return {Target::from_text(file.view()), 1, 1, 1};
}

}  // namespace

Topology::Topology(const Target& target, int partitions, int hosts_per_partition,
                   int devices_per_host, bool is_subslice)
    : platform_(target.platform()),
      kind_(target.kind()),
      target_(target),
      counts_{partitions, hosts_per_partition, devices_per_host},
      is_subslice_(is_subslice),
      platform_version_(kind_) {
  check_counts();
}

void Topology::check_counts() const {
  std::int64_t total = 1;
  for (const int count : counts_) {
    if (count < 1 && count != unknown)
      reject("each count must be at least 1, and one is {}", count);
    total *= std::max(count, 1);
    if (total > max_devices)
      fail(ErrorCode::resource_exhausted, "a topology may have at most {} devices", max_devices);
  }
  if (devices_per_process_ > 0 && devices_per_host() > 0 &&
      devices_per_host() % devices_per_process_ != 0) {
    reject("a host's {} devices do not divide among processes of {}", devices_per_host(),
           devices_per_process_);
  }
}

Topology Topology::parse(std::string_view text) {
  return while_doing(std::format("cannot use the topology '{}'", printable(text)), [&] {
    const std::size_t colon = text.rfind(':');
    const bool has_counts =
        colon != std::string_view::npos && looks_like_counts(text.substr(colon + 1));
    const std::string head(has_counts ? text.substr(0, colon) : text);
    const bool is_file =
        !std::ranges::contains(Target::names(), lowercase(head)) && is_present(head);
    Topology topology =
        is_file ? read_topology(head) : Topology(Target::named(trim(head)), 1, 1, 1);
    if (has_counts) topology.counts_ = parse_counts(text.substr(colon + 1));
    topology.check_counts();
    return topology;
  });
}

Topology Topology::from_proto(std::string_view bytes) {
  const Proto whole(bytes);
  const std::string_view name = whole.bytes(outer::platform_name);
  Topology topology;
  topology.platform_ =
      first_for(platform_ids, static_cast<std::uint64_t>(whole.integer(outer::platform_id)))
          .value_or(name);
  if (!second_for(platform_ids, topology.platform_) ||
      (!name.empty() && name != topology.platform_)) {
    fail(ErrorCode::unimplemented, "the topology is for '{}', and pjrun describes cuda and rocm",
         printable(name));
  }
  const Proto any = whole.message(outer::payload);
  if (any.bytes(1) != payload_type)
    reject("the topology holds '{}', and not a GpuTopologyProto", printable(any.bytes(1)));

  const Proto payload = any.message(2);
  topology.platform_version_ = whole.bytes(outer::platform_version);
  topology.is_subslice_ = whole.integer(outer::is_subslice) != 0;
  topology.kind_ = payload.bytes(gpu::kind);
  topology.host_options_ = payload.bytes(gpu::host_options);
  const auto count_in = [&](std::uint32_t field) {
    return static_cast<int>(std::clamp<std::int64_t>(payload.integer(field), INT32_MIN, INT32_MAX));
  };
  for (std::uint32_t i = 0; i < topology.counts_.size(); ++i)
    topology.counts_[i] = count_in(gpu::first_count + i);
  topology.devices_per_process_ = count_in(gpu::devices_per_process);
  if (!payload.bytes(gpu::target).empty())
    topology.target_ = Target::from_proto(payload.bytes(gpu::target));
  if (topology.target_ && topology.target_->platform() != topology.platform_)
    reject("the topology and its target name different platforms");
  topology.check_counts();
  return topology;
}

std::string Topology::to_proto() const {
  std::string bytes;
  protozero::pbf_writer whole(bytes);
  whole.add_uint64(outer::platform_id, second_for(platform_ids, platform_).value());
  whole.add_string(outer::platform_name, platform_);
  if (!platform_version_.empty()) whole.add_string(outer::platform_version, platform_version_);
  if (is_subslice_) whole.add_bool(outer::is_subslice, true);
  {
    protozero::pbf_writer any(whole, outer::payload);
    any.add_string(1, std::string(payload_type));
    protozero::pbf_writer payload(any, 2);
    if (!kind_.empty()) payload.add_string(gpu::kind, kind_);
    for (std::uint32_t i = 0; i < counts_.size(); ++i)
      payload.add_int64(gpu::first_count + i, counts_[i]);
    if (target_) payload.add_message(gpu::target, target_->proto());
    if (!host_options_.empty()) payload.add_message(gpu::host_options, host_options_);
    if (devices_per_process_ != 0)
      payload.add_int64(gpu::devices_per_process, devices_per_process_);
  }
  return bytes;
}

int Topology::device_count() const noexcept {
  return std::ranges::contains(counts_, unknown) ? 0 : counts_[0] * counts_[1] * counts_[2];
}

DescribedDevice Topology::device(int id) const {
  if (id < 0 || id >= device_count())
    fail(ErrorCode::not_found, "there is no device {}: the topology has {}", id,
         count_of(device_count(), "device"));
  const int host = id / devices_per_host();
  const int per_process = devices_per_process_ > 0 ? devices_per_process_ : devices_per_host();
  DescribedDevice device = {.id = id,
                            .local_id = id % per_process,
                            .process_index = id / per_process,
                            .partition_index = host / hosts_per_partition(),
                            .coords = {host / hosts_per_partition(), host % hosts_per_partition(),
                                       id % devices_per_host()},
                            .kind = kind_};
  // As XLA spells them, its stray bracket included.
  device.display_string = std::format(
      "StreamExecutorGpuDevice(device_kind={}, id={}, process_index={}, partition_index={}))",
      kind_, id, device.process_index, device.partition_index);
  device.debug_string = std::format("{}_{}(process={},({}))", kind_, id, device.process_index,
                                    device.partition_index);
  if (target_) {
    device.vendor = target_->vendor();
    device.compute_capability = target_->compute_capability();
    device.core_count = target_->core_count();
    device.shared_memory_bytes = target_->shared_memory_bytes();
  }
  return device;
}

Layout Topology::default_layout(const ArrayType& type) {
  const ElementTraits& element = traits(type.element());
  return {row_major_layout(type.shape().size()), element.is_packed() ? element.bits : 0};
}

}  // namespace pjrun
