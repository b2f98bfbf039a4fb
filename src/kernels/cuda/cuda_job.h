#pragma once

#include <cctype>
#include <memory>
#include <vector>

#include "kernels/cuda/cuda_kernels.h"
#include "kernels/cuda/cuda_library.h"
#include "kernels/cuda/gpu_call.h"
#include "kernels/matrix_batch.h"

namespace pjrun::kernels {

/// One call of a routine of NVIDIA's on a batch of matrices, which it overwrites in the first
/// result. Nothing here waits for the stream.
template <class T>
class CudaJob : public MatrixBatch, public GpuCall {
 public:
  /// cudaDataType's numbers for the elements, and for their real parts.
  static constexpr int real_code = sizeof(Real<T>) == 4 ? 0 : 1;
  static constexpr int element_code = is_complex<T> ? real_code + 4 : real_code;

  CudaJob(const CustomCall& call, CudaLibrary& library, std::size_t matrices_argument = 0)
      : MatrixBatch(call.argument_buffer(matrices_argument)),
        GpuCall(call),
        library_(library),
        handle_(library.handle_for(stream())) {
    if (count > INT_MAX) reject("its batch is too large for 32-bit sizes");
    copy_unless_aliased(matrices_argument, 0);
  }

  int batch() const { return static_cast<int>(count); }
  template <class Element = T>
  Pieces<Element> result(std::size_t index, std::size_t least_size) const {
    return {call().template result<Element>(index), count, least_size};
  }
  Pieces<T> matrices() const { return result(0, size()); }
  Pieces<int> statuses() const { return result<int>(call().result_count() - 1, 1); }
  /// cuBLAS numbers the lower triangle 0.
  int triangle() const { return call().template attribute<bool>("lower") ? 0 : 1; }

  /// A list on the device, with the address of each piece.
  T** pointers_to(const Pieces<T>& pieces) {
    T** list = scratch<T*>(count);
    fill_pointers(stream(), static_cast<void*>(list), pieces[0], pieces.size() * sizeof(T), count);
    return list;
  }

  /// The routine in this precision.
  template <class... Arguments>
  void solve(const std::string& routine, Arguments... arguments) const {
    solve_any(static_cast<char>(std::toupper(precision_prefix<T>)) + routine, arguments...);
  }
  /// A routine that is told the types of its arrays.
  template <class... Arguments>
  void solve_any(const std::string& routine, Arguments... arguments) const {
    library_.call(routine, handle_.raw, arguments...);
  }

  /// Asks for the workspace's size, and allocates it.
  template <class... Arguments>
  void reserve(const std::string& routine, Arguments... arguments) {
    solve(routine + "_bufferSize", arguments..., &work_size);
    reserve();
  }
  /// Once `work_size` is known.
  void reserve() { work = scratch<T>(work_size); }

  /// One of cuSOLVER's objects with options, at its defaults. It lasts as long as the job.
  void* options(const std::string& kind) {
    void* made = nullptr;
    library_.call("Create" + kind, &made);
    options_.emplace_back(
        made, [&library = library_, kind](void* raw) { library.try_call("Destroy" + kind, raw); });
    return made;
  }

  T* work = nullptr;
  int work_size = 0;

 private:
  CudaLibrary& library_;
  CudaLibrary::Handle handle_;
  std::vector<std::shared_ptr<void>> options_;
};

}  // namespace pjrun::kernels
