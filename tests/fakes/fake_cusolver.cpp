// The float32 routines of cuSOLVER, cuBLAS and cuSPARSE, computed by LAPACK on host memory. Each
// call adds its name to the file that FAKE_CUDA_LOG names.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "kernels/lapack/lapack_library.h"

namespace {

using Routine = pjrun::kernels::Fortran<float>;
using Wide = std::int64_t;

constexpr int work_size = 1 << 14;

int give_size(int* size) {
  *size = work_size;
  return 0;
}

int give_bytes(std::size_t* on_device, std::size_t* on_host = nullptr) {
  *on_device = work_size * sizeof(float);
  if (on_host != nullptr) *on_host = 0;
  return 0;
}

int make_handle(void** handle) {
  *handle = static_cast<void*>(handle);
  return 0;
}

char triangle(int fill_mode) { return fill_mode == 0 ? 'L' : 'U'; }
int narrow(Wide size) { return static_cast<int>(size); }

template <class... Arguments>
void lapack(const char* name, Arguments... arguments) {
  const Routine routine(name);
  routine(arguments...);
}

/// One call of a routine, which does `work` for each matrix.
template <class Work>
int serve(const char* routine, Wide count, const Work& work) {
  std::ofstream(std::getenv("FAKE_CUDA_LOG"), std::ios::app) << routine << '\n';
  for (Wide i = 0; i < count; ++i) work(i);
  return 0;
}

/// It gives V, where LAPACK gives its transpose.
void jacobi_svd(int economy, int m, int n, float* a, int lda, float* s, float* u, int ldu, float* v,
                int ldv, float* work, int size, int* info) {
  const char job = economy != 0 ? 'S' : 'A';
  const int rows = economy != 0 ? std::min(m, n) : n;
  std::vector<float> vt(static_cast<std::size_t>(rows) * n);
  lapack("gesvd", job, job, m, n, a, lda, s, u, ldu, vt.data(), rows, work, size, info);
  for (int i = 0; i < rows * n; ++i) v[i / rows + i % rows * ldv] = vt[i];
}

void solve_bands(int m, int n, const float* below, const float* diagonal, const float* above,
                 float* b, int ldb) {
  int info = 0;
  lapack("gtsv", m, n, std::vector(below + 1, below + m).data(),
         std::vector(diagonal, diagonal + m).data(), std::vector(above, above + m).data(), b, ldb,
         &info);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter)
#pragma GCC visibility push(default)
extern "C" {

int cusolverDnCreate(void** handle) { return make_handle(handle); }
int cublasCreate_v2(void** handle) { return make_handle(handle); }
int cusparseCreate(void** handle) { return make_handle(handle); }
int cusolverDnSetStream(void*, void* stream) { return stream == nullptr ? 1 : 0; }
int cublasSetStream_v2(void*, void* stream) { return stream == nullptr ? 1 : 0; }
int cusparseSetStream(void*, void* stream) { return stream == nullptr ? 1 : 0; }
int cusolverDnCreateParams(void** options) { return make_handle(options); }
int cusolverDnCreateSyevjInfo(void** options) { return make_handle(options); }
int cusolverDnCreateGesvdjInfo(void** options) { return make_handle(options); }
int cusolverDnDestroyParams(void*) { return 0; }
int cusolverDnDestroySyevjInfo(void*) { return 0; }
int cusolverDnDestroyGesvdjInfo(void*) { return 0; }

int cusolverDnSpotrf_bufferSize(void*, int, int, float*, int, int* size) { return give_size(size); }
int cusolverDnSpotrf(void*, int fill, int n, float* a, int lda, float*, int, int* info) {
  return serve(__func__, 1, [&](Wide) { lapack("potrf", triangle(fill), n, a, lda, info); });
}
int cusolverDnSpotrfBatched(void*, int fill, int n, float** a, int lda, int* info, int count) {
  return serve(__func__, count,
               [&](Wide i) { lapack("potrf", triangle(fill), n, a[i], lda, info + i); });
}

int cusolverDnSgetrf_bufferSize(void*, int, int, float*, int, int* size) { return give_size(size); }
int cusolverDnSgetrf(void*, int m, int n, float* a, int lda, float*, int* pivots, int* info) {
  return serve(__func__, 1, [&](Wide) { lapack("getrf", m, n, a, lda, pivots, info); });
}
int cublasSgetrfBatched(void*, int n, float** a, int lda, int* pivots, int* info, int count) {
  return serve(__func__, count,
               [&](Wide i) { lapack("getrf", n, n, a[i], lda, pivots + i * n, info + i); });
}

int cusolverDnSgeqrf_bufferSize(void*, int, int, float*, int, int* size) { return give_size(size); }
int cusolverDnSgeqrf(void*, int m, int n, float* a, int lda, float* tau, float* work, int size,
                     int* info) {
  return serve(__func__, 1, [&](Wide) { lapack("geqrf", m, n, a, lda, tau, work, size, info); });
}
int cublasSgeqrfBatched(void*, int m, int n, float** a, int lda, float** tau, int* info,
                        int count) {
  std::vector<float> work(work_size);
  return serve(__func__, count, [&](Wide i) {
    lapack("geqrf", m, n, a[i], lda, tau[i], work.data(), work_size, info);
  });
}

int cusolverDnSorgqr_bufferSize(void*, int, int, int, const float*, int, const float*, int* size) {
  return give_size(size);
}
int cusolverDnSorgqr(void*, int m, int n, int k, float* a, int lda, const float* tau, float* work,
                     int size, int* info) {
  return serve(__func__, 1, [&](Wide) { lapack("orgqr", m, n, k, a, lda, tau, work, size, info); });
}

int cusolverDnSsyevj_bufferSize(void*, int, int, int, const float*, int, const float*, int* size,
                                void*) {
  return give_size(size);
}
int cusolverDnSsyevj(void*, int, int fill, int n, float* a, int lda, float* w, float* work,
                     int size, int* info, void*) {
  return serve(__func__, 1,
               [&](Wide) { lapack("syev", 'V', triangle(fill), n, a, lda, w, work, size, info); });
}
int cusolverDnSsyevjBatched_bufferSize(void*, int, int, int, const float*, int, const float*,
                                       int* size, void*, int) {
  return give_size(size);
}
int cusolverDnSsyevjBatched(void*, int, int fill, int n, float* a, int lda, float* w, float* work,
                            int size, int* info, void*, int count) {
  return serve(__func__, count, [&](Wide i) {
    lapack("syev", 'V', triangle(fill), n, a + i * n * lda, lda, w + i * n, work, size, info + i);
  });
}
int cusolverDnXsyevBatched_bufferSize(void*, void*, int, int, Wide, int, const void*, Wide, int,
                                      const void*, int, std::size_t* on_device,
                                      std::size_t* on_host, Wide) {
  return give_bytes(on_device, on_host);
}
int cusolverDnXsyevBatched(void*, void*, int, int fill, Wide n, int, float* a, Wide lda, int,
                           float* w, int, float* work, std::size_t bytes, void*, std::size_t,
                           int* info, Wide count) {
  return serve(__func__, count, [&](Wide i) {
    lapack("syev", 'V', triangle(fill), narrow(n), a + i * n * lda, narrow(lda), w + i * n, work,
           static_cast<int>(bytes / sizeof(float)), info + i);
  });
}

int cusolverDnXgesvd_bufferSize(void*, void*, signed char, signed char, Wide m, Wide n, int,
                                const void*, Wide, int, const void*, int, const void*, Wide, int,
                                const void*, Wide, int, std::size_t* on_device,
                                std::size_t* on_host) {
  return m < n ? 1 : give_bytes(on_device, on_host);
}
int cusolverDnXgesvd(void*, void*, signed char job_u, signed char job_vt, Wide m, Wide n, int,
                     float* a, Wide lda, int, float* s, int, float* u, Wide ldu, int, float* vt,
                     Wide ldvt, int, float* work, std::size_t bytes, void*, std::size_t,
                     int* info) {
  return serve(__func__, 1, [&](Wide) {
    lapack("gesvd", job_u, job_vt, narrow(m), narrow(n), a, narrow(lda), s, u, narrow(ldu), vt,
           narrow(ldvt), work, static_cast<int>(bytes / sizeof(float)), info);
  });
}

int cusolverDnSgesvdj_bufferSize(void*, int, int, int, int, const float*, int, const float*,
                                 const float*, int, const float*, int, int* size, void*) {
  return give_size(size);
}
int cusolverDnSgesvdj(void*, int, int economy, int m, int n, float* a, int lda, float* s, float* u,
                      int ldu, float* v, int ldv, float* work, int size, int* info, void*) {
  return serve(__func__, 1, [&](Wide) {
    jacobi_svd(economy, m, n, a, lda, s, u, ldu, v, ldv, work, size, info);
  });
}
int cusolverDnSgesvdjBatched_bufferSize(void*, int, int m, int n, const float*, int, const float*,
                                        const float*, int, const float*, int, int* size, void*,
                                        int) {
  return std::max(m, n) > 32 ? 1 : give_size(size);
}
int cusolverDnSgesvdjBatched(void*, int, int m, int n, float* a, int lda, float* s, float* u,
                             int ldu, float* v, int ldv, float* work, int size, int* info, void*,
                             int count) {
  return serve(__func__, count, [&](Wide i) {
    jacobi_svd(0, m, n, a + i * n * lda, lda, s + i * std::min(m, n), u + i * m * ldu, ldu,
               v + i * n * ldv, ldv, work, size, info + i);
  });
}

int cusolverDnSsytrd_bufferSize(void*, int, int, const float*, int, const float*, const float*,
                                const float*, int* size) {
  return give_size(size);
}
int cusolverDnSsytrd(void*, int fill, int n, float* a, int lda, float* d, float* e, float* tau,
                     float* work, int size, int* info) {
  return serve(__func__, 1, [&](Wide) {
    lapack("sytrd", triangle(fill), n, a, lda, d, e, tau, work, size, info);
  });
}

int cusparseSgtsv2_bufferSizeExt(void*, int, int, const float*, const float*, const float*,
                                 const float*, int, std::size_t* bytes) {
  return give_bytes(bytes);
}
int cusparseSgtsv2(void*, int m, int n, const float* below, const float* diagonal,
                   const float* above, float* b, int ldb, void*) {
  return serve(__func__, 1, [&](Wide) { solve_bands(m, n, below, diagonal, above, b, ldb); });
}
int cusparseSgtsv2StridedBatch_bufferSizeExt(void*, int, const float*, const float*, const float*,
                                             const float*, int, int, std::size_t* bytes) {
  return give_bytes(bytes);
}
int cusparseSgtsv2StridedBatch(void*, int m, const float* below, const float* diagonal,
                               const float* above, float* b, int count, int stride, void*) {
  return serve(__func__, count, [&](Wide i) {
    const Wide at = i * stride;
    solve_bands(m, 1, below + at, diagonal + at, above + at, b + at, m);
  });
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming,readability-named-parameter)
