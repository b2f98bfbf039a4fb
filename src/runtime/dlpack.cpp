#include <algorithm>

#include "array/element_traits.h"
#include "engines/value.h"
#include "pjrun/runtime.h"
#include "runtime/dlpack_abi.h"
#include "support/code_table.h"
#include "support/fail.h"

namespace pjrun {
namespace {

/// Where a platform has several, the first is the one that pjrun gives.
constexpr auto device_types =
    std::to_array<std::pair<std::string_view, DLDeviceType>>({{"cpu", kDLCPU},
                                                              {"cpu", kDLCUDAHost},
                                                              {"cpu", kDLROCMHost},
                                                              {"cuda", kDLCUDA},
                                                              {"cuda", kDLCUDAManaged},
                                                              {"rocm", kDLROCM}});

constexpr auto codes_of_their_own = std::to_array<std::pair<ElementType, std::uint8_t>>({
    {ElementType::boolean, dlpack::boolean},
    {ElementType::bfloat16, kDLBfloat},
    {ElementType::float8_e3m4, dlpack::float8_e3m4},
    {ElementType::float8_e4m3, dlpack::float8_e4m3},
    {ElementType::float8_e4m3b11fnuz, dlpack::float8_e4m3b11fnuz},
    {ElementType::float8_e4m3fn, dlpack::float8_e4m3fn},
    {ElementType::float8_e4m3fnuz, dlpack::float8_e4m3fnuz},
    {ElementType::float8_e5m2, dlpack::float8_e5m2},
    {ElementType::float8_e5m2fnuz, dlpack::float8_e5m2fnuz},
    {ElementType::float8_e8m0fnu, dlpack::float8_e8m0fnu},
    {ElementType::float4_e2m1fn, dlpack::float4_e2m1fn},
});

std::optional<DLDataType> dlpack_type_of(const ElementTraits& element) {
  const auto bits = static_cast<std::uint8_t>(
      element.type == ElementType::float4_e2m1fn ? 4 : 8 * byte_size(element.type));
  if (const auto code = second_for(codes_of_their_own, element.type)) return {{*code, bits, 1}};
  if (element.is_packed()) return std::nullopt;
  switch (element.kind) {
    case ElementKind::signed_integer: return {{kDLInt, bits, 1}};
    case ElementKind::unsigned_integer: return {{kDLUInt, bits, 1}};
    case ElementKind::real: return {{kDLFloat, bits, 1}};
    default: return {{kDLComplex, bits, 1}};
  }
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * std::max<std::int64_t>(shape[axis], 1);
  return strides;
}

ArrayType type_of(const DLTensor& tensor) {
  const auto all = all_element_traits();
  const auto element = std::ranges::find_if(all, [&](const ElementTraits& candidate) {
    const std::optional<DLDataType> type = dlpack_type_of(candidate);
    return type && type->code == tensor.dtype.code && type->bits == tensor.dtype.bits;
  });
  if (element == all.end() || tensor.dtype.lanes != 1 || tensor.ndim < 0)
    reject("the DLPack tensor has an element type that pjrun lacks");
  ArrayType type(element->type, Shape(tensor.shape, tensor.shape + tensor.ndim));
  if (tensor.strides == nullptr || type.element_count() == 0) return type;
  const Shape strides = row_major_strides(type.shape());
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != strides[axis])
      reject("the DLPack tensor is not contiguous and row-major; make it so first");
  }
  return type;
}

DLDevice dlpack_device_of(const engine::Value& value) {
  if (value.host) return {kDLCPU, 0};
  const engine::Placement& placement = value.placement;
  const Device& device = placement.client->devices().at(placement.ordinals.at(0));
  const std::optional<DLDeviceType> type = second_for(device_types, device.platform);
  if (!type) fail(ErrorCode::unimplemented, "DLPack has no {} devices", device.platform);
  if (*type == kDLCPU) return {kDLCPU, 0};
  if (!placement.memory_kind.empty()) return {*type == kDLCUDA ? kDLCUDAHost : kDLROCMHost, 0};
  return {*type, device.hardware_id.value_or(device.ordinal)};
}

/// A device's narrow elements are packed, and the host's are not.
bool is_padded(const engine::Value& value) {
  return value.host && traits(value.type.element()).is_packed();
}

/// Either of DLPack's two managed tensors.
template <class Managed>
Managed* lend(const DeviceArray& array, void* stream) {
  struct Lent {
    DeviceArray array;
    Shape shape;
    Shape strides;
    Managed tensor;
  };
  const ArrayType& type = array.type();
  const std::optional<DLDataType> element = dlpack_type_of(traits(type.element()));
  if (!element) fail(ErrorCode::unimplemented, "DLPack has no {}", to_string(type.element()));
  auto lent = std::make_unique<Lent>(Lent{array, type.shape(), row_major_strides(type.shape())});
  lent->tensor.dl_tensor = {.data = const_cast<void*>(array.data(stream)),
                            .device = dlpack_device_of(*array.value()),
                            .ndim = static_cast<int>(lent->shape.size()),
                            .dtype = *element,
                            .shape = lent->shape.data(),
                            .strides = lent->strides.data()};
  lent->tensor.manager_ctx = lent.get();
  lent->tensor.deleter = [](Managed* self) { delete static_cast<Lent*>(self->manager_ctx); };
  return &lent.release()->tensor;
}

template <class Managed>
std::shared_ptr<const Managed> take_over(Managed* managed) {
  if (managed == nullptr) reject("the DLPack tensor is null");
  return {managed, [](Managed* tensor) {
            if (tensor->deleter != nullptr) tensor->deleter(tensor);
          }};
}

DeviceArray view_of_tensor(const Runtime& runtime, const std::shared_ptr<const void>& owner,
                           const DLTensor& tensor, bool is_padded, void* stream) {
  const auto platform = first_for(device_types, tensor.device.device_type);
  std::string name = platform == "cpu" ? "cpu" : "";
  for (const Device& candidate : name.empty() ? runtime.devices() : std::vector<Device>()) {
    if (candidate.platform == platform &&
        candidate.hardware_id.value_or(candidate.ordinal) == tensor.device.device_id)
      name = candidate.name();
  }
  if (name.empty())
    fail(ErrorCode::not_found, "the DLPack tensor is on a device that this runtime has not opened");
  const ArrayType type = type_of(tensor);
  if (traits(type.element()).is_packed() && is_padded != (platform == "cpu")) {
    reject("{} must be packed on a GPU, and padded to a byte each on the host",
           to_string(type.element()));
  }
  return runtime.view(
      type, {owner, static_cast<const std::byte*>(tensor.data) + tensor.byte_offset}, name, stream);
}

}  // namespace

DLManagedTensor* DeviceArray::to_dlpack(void* stream) const {
  if (is_padded(*value_)) {
    fail(ErrorCode::unimplemented, "only to_dlpack_versioned can describe {} on the host",
         to_string(type().element()));
  }
  return lend<DLManagedTensor>(*this, stream);
}

DLManagedTensorVersioned* DeviceArray::to_dlpack_versioned(void* stream) const {
  auto* tensor = lend<dlpack::VersionedTensor>(*this, stream);
  tensor->major = dlpack::major_version;
  tensor->minor = dlpack::minor_version;
  tensor->flags = dlpack::read_only_flag | (is_padded(*value_) ? dlpack::padded_flag : 0);
  return reinterpret_cast<DLManagedTensorVersioned*>(tensor);
}

DeviceArray Runtime::from_dlpack(DLManagedTensor* managed, void* stream) const {
  const auto owner = take_over(managed);
  return view_of_tensor(*this, owner, owner->dl_tensor, /*is_padded=*/false, stream);
}

DeviceArray Runtime::from_dlpack_versioned(DLManagedTensorVersioned* managed, void* stream) const {
  const auto owner = take_over(reinterpret_cast<dlpack::VersionedTensor*>(managed));
  if (owner->major != dlpack::major_version) {
    fail(ErrorCode::unimplemented, "the tensor is of DLPack {}, and pjrun knows {}", owner->major,
         dlpack::major_version);
  }
  return view_of_tensor(*this, owner, owner->dl_tensor, (owner->flags & dlpack::padded_flag) != 0,
                        stream);
}

}  // namespace pjrun
