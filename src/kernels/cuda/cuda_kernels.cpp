#include "kernels/cuda/cuda_kernels.h"

#include <array>

#include "platform/machine/cuda_driver.h"

namespace pjrun::kernels {
namespace {

constexpr unsigned threads_in_a_block = 256;

// NOLINTNEXTLINE(*-c-arrays): its size is the file's
constexpr char kernel_source[] = {
#embed "cuda_kernels.ptx" suffix(, 0)
};

/// The handle serves every device.
void* kernel_named(const char* name) {
  const CudaDriver& driver = CudaDriver::get();
  static void* const library = [&] {
    void* loaded = nullptr;
    void* const none = nullptr;
    driver.call("cuLibraryLoadData", &loaded, kernel_source, none, none, 0U, none, none, 0U);
    return loaded;
  }();
  void* kernel = nullptr;
  driver.call("cuLibraryGetKernel", &kernel, library, name);
  return kernel;
}

template <class... Parameters>
void launch_kernel(const char* name, void* stream, std::size_t threads, Parameters... parameters) {
  static_assert(((sizeof(Parameters) == 8) && ...));  // NOLINT(bugprone-sizeof-expression)
  if (threads == 0) return;
  std::array<void*, sizeof...(Parameters)> addresses = {static_cast<void*>(&parameters)...};
  const auto blocks =
      static_cast<unsigned>((threads + threads_in_a_block - 1) / threads_in_a_block);
  CudaDriver::get().call("cuLaunchKernel", kernel_named(name), blocks, 1U, 1U, threads_in_a_block,
                         1U, 1U, 0U, stream, addresses.data(), static_cast<void**>(nullptr));
}

}  // namespace

void fill_pointers(void* stream, void* pointers, const void* first, std::size_t stride,
                   std::size_t count) {
  launch_kernel("fill_pointers", stream, count, pointers, first, stride, count);
}

void pivots_to_permutations(void* stream, const std::int32_t* pivots, std::int32_t* permutations,
                            std::size_t steps, std::size_t size, std::size_t count) {
  launch_kernel("pivots_to_permutations", stream, count * size, pivots, permutations, steps, size,
                count);
}

}  // namespace pjrun::kernels
