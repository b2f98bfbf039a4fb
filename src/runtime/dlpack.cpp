#include <dlpack/dlpack.h>

#include <algorithm>

#include "array/element_traits.h"
#include "base/code_table.h"
#include "base/fail.h"
#include "engine/value.h"
#include "pjrun/runtime.h"

namespace pjrun {
namespace {

constexpr std::uint8_t bool_code = 6;  // Newer than Debian's header.

constexpr auto device_types = std::to_array<std::pair<std::string_view, DLDeviceType>>(
    {{"cpu", kDLCPU}, {"cuda", kDLCUDA}, {"rocm", kDLROCM}});

std::optional<std::uint8_t> code_of(const ElementTraits& element) {
  if (element.is_packed() || (element.is_inexact() && element.bits == 8)) return std::nullopt;
  if (element.type == ElementType::bfloat16) return kDLBfloat;
  switch (element.kind) {
    case ElementKind::boolean: return bool_code;
    case ElementKind::signed_integer: return kDLInt;
    case ElementKind::unsigned_integer: return kDLUInt;
    case ElementKind::real: return kDLFloat;
    default: return kDLComplex;
  }
}

ArrayType type_of(const DLTensor& tensor) {
  const auto all = all_element_traits();
  const auto element = std::ranges::find_if(all, [&](const ElementTraits& candidate) {
    return code_of(candidate) == tensor.dtype.code &&
           8 * byte_size(candidate.type) == tensor.dtype.bits;
  });
  if (element == all.end() || tensor.dtype.lanes != 1 || tensor.ndim < 0)
    reject("the DLPack tensor has an element type that pjrun lacks");
  ArrayType type(element->type, Shape(tensor.shape, tensor.shape + tensor.ndim));
  std::int64_t stride = 1;
  for (int axis = tensor.ndim; tensor.strides != nullptr && type.element_count() != 0 && axis-- > 0;
       stride *= tensor.shape[axis]) {
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != stride)
      reject("the DLPack tensor is not contiguous and row-major; make it so first");
  }
  return type;
}

struct Lent {
  DeviceArray array;
  Shape shape;
  DLManagedTensor tensor;
};

}  // namespace

DLManagedTensor* DeviceArray::to_dlpack(void* stream) const {
  const std::optional<std::uint8_t> code = code_of(traits(type().element()));
  const engine::Placement& placement = value_->placement;
  const Device device = value_->host ? Device{.platform = "cpu"}
                                     : placement.client->devices().at(placement.ordinals.at(0));
  const auto device_type = second_for(device_types, device.platform);
  if (!code || !device_type)
    fail(ErrorCode::unimplemented, "DLPack has no {} on {}", to_string(type().element()),
         device.platform);
  auto lent = std::make_unique<Lent>(Lent{*this, type().shape()});
  lent->tensor = {
      .dl_tensor = {.data = const_cast<void*>(data(stream)),
                    .device = {*device_type, *device_type == kDLCPU
                                                 ? 0
                                                 : device.hardware_id.value_or(device.ordinal)},
                    .ndim = static_cast<int>(lent->shape.size()),
                    .dtype = {*code, static_cast<std::uint8_t>(8 * byte_size(type().element())), 1},
                    .shape = lent->shape.data()},
      .manager_ctx = lent.get(),
      .deleter = [](DLManagedTensor* self) { delete static_cast<Lent*>(self->manager_ctx); }};
  return &lent.release()->tensor;
}

DeviceArray Runtime::from_dlpack(DLManagedTensor* managed, void* stream) const {
  if (managed == nullptr) reject("the DLPack tensor is null");
  const std::shared_ptr<DLManagedTensor> owner(managed, [](DLManagedTensor* tensor) {
    if (tensor->deleter != nullptr) tensor->deleter(tensor);
  });
  const DLTensor& tensor = managed->dl_tensor;
  const auto platform = first_for(
      device_types, tensor.device.device_type == kDLCUDAHost ? kDLCPU : tensor.device.device_type);
  std::string name = platform == "cpu" ? "cpu" : "";
  for (const Device& candidate : name.empty() ? devices() : std::vector<Device>()) {
    if (candidate.platform == platform &&
        candidate.hardware_id.value_or(candidate.ordinal) == tensor.device.device_id)
      name = candidate.name();
  }
  if (name.empty())
    fail(ErrorCode::not_found, "the DLPack tensor is on a device that this runtime has not opened");
  return view(type_of(tensor),
              {owner, static_cast<const std::byte*>(tensor.data) + tensor.byte_offset}, name,
              stream);
}

}  // namespace pjrun
