#include "kernels/cuda/gpu_call.h"

#include "kernels/ffi/registry.h"
#include "platform/machine/cuda_driver.h"
#include "support/fail.h"

namespace pjrun::kernels {

GpuCall::~GpuCall() {
  const CustomCall::Frame& frame = call_.frame();
  for (const auto& [size, data] : allocations_) {
    ffi::HandleArgs<ffi::Release> release = {.handle = frame.context, .value = {size, data}};
    ffi::HandleArgs<ffi::Details> failure = {.handle =
                                                 frame.api->functions[ffi::memory_free](&release)};
    if (failure.handle != nullptr) frame.api->functions[ffi::error_destroy](&failure);
  }
}

void* GpuCall::allocate(std::size_t size) {
  constexpr std::size_t alignment = 16;
  const CustomCall::Frame& frame = call_.frame();
  ffi::HandleArgs<ffi::Allocation> wanted = {.handle = frame.context,
                                             .value = {std::max(size, alignment), alignment}};
  if (ffi::Failure* failure = frame.api->functions[ffi::memory_allocate](&wanted))
    throw_failure(*frame.api, failure);
  return allocations_.emplace_back(wanted.value.size, wanted.value.data).second;
}

void GpuCall::copy_unless_aliased(std::size_t argument, std::size_t result) const {
  const std::span<std::byte> from = call_.argument_buffer(argument).bytes;
  const std::span<std::byte> to = call_.result_buffer(result).bytes;
  if (from.size() != to.size())
    reject("its result {} must have the size of its argument {}", result, argument);
  if (from.data() != to.data()) CudaDriver::get().copy(to.data(), from.data(), to.size(), stream_);
}

}  // namespace pjrun::kernels
