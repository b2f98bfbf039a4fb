// cuSOLVER's float32 routines, computed by LAPACK on host memory.

#include <algorithm>
#include <vector>

#include "kernels/lapack_library.h"

namespace {

using Routine = pjrun::kernels::Fortran<float>;

constexpr int work_size = 1 << 14;

int give_size(int* size) {
  *size = work_size;
  return 0;
}

char triangle(int fill_mode) { return fill_mode == 0 ? 'L' : 'U'; }

template <class... Arguments>
int run(const char* name, Arguments... arguments) {
  const Routine routine(name);
  routine(arguments...);
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter)
#pragma GCC visibility push(default)
extern "C" {

int cusolverDnCreate(void** handle) { return (*handle = handle) == nullptr ? 1 : 0; }
int cusolverDnCreateGesvdjInfo(void** options) { return cusolverDnCreate(options); }
int cusolverDnSetStream(void*, void* stream) { return stream == nullptr ? 1 : 0; }

int cusolverDnSpotrf_bufferSize(void*, int, int, float*, int, int* size) { return give_size(size); }
int cusolverDnSpotrf(void*, int fill, int n, float* a, int lda, float*, int, int* info) {
  return run("potrf", triangle(fill), n, a, lda, info);
}

int cusolverDnSgetrf_bufferSize(void*, int, int, float*, int, int* size) { return give_size(size); }
int cusolverDnSgetrf(void*, int m, int n, float* a, int lda, float*, int* pivots, int* info) {
  return run("getrf", m, n, a, lda, pivots, info);
}

int cusolverDnSgeqrf_bufferSize(void*, int, int, float*, int, int* size) { return give_size(size); }
int cusolverDnSgeqrf(void*, int m, int n, float* a, int lda, float* tau, float* work, int size,
                     int* info) {
  return run("geqrf", m, n, a, lda, tau, work, size, info);
}

int cusolverDnSorgqr_bufferSize(void*, int, int, int, const float*, int, const float*, int* size) {
  return give_size(size);
}
int cusolverDnSorgqr(void*, int m, int n, int k, float* a, int lda, const float* tau, float* work,
                     int size, int* info) {
  return run("orgqr", m, n, k, a, lda, tau, work, size, info);
}

int cusolverDnSsyevd_bufferSize(void*, int, int, int, const float*, int, const float*, int* size) {
  return give_size(size);
}
int cusolverDnSsyevd(void*, int vectors, int fill, int n, float* a, int lda, float* w, float* work,
                     int size, int* info) {
  return run("syev", vectors != 0 ? 'V' : 'N', triangle(fill), n, a, lda, w, work, size, info);
}

int cusolverDnSgesvd_bufferSize(void*, int, int, int* size) { return give_size(size); }
int cusolverDnSgesvd(void*, signed char job_u, signed char job_vt, int m, int n, float* a, int lda,
                     float* s, float* u, int ldu, float* vt, int ldvt, float* work, int size,
                     float*, int* info) {
  return m < n ? 1
               : run("gesvd", job_u, job_vt, m, n, a, lda, s, u, ldu, vt, ldvt, work, size, info);
}

int cusolverDnSgesvdj_bufferSize(void*, int, int, int, int, const float*, int, const float*,
                                 const float*, int, const float*, int, int* size, void*) {
  return give_size(size);
}
int cusolverDnSgesvdj(void*, int, int economy, int m, int n, float* a, int lda, float* s, float* u,
                      int ldu, float* v, int ldv, float* work, int size, int* info, void*) {
  const char job = economy != 0 ? 'S' : 'A';
  const int rows = economy != 0 ? std::min(m, n) : n;
  std::vector<float> vt(static_cast<std::size_t>(rows) * n);
  run("gesvd", job, job, m, n, a, lda, s, u, ldu, vt.data(), rows, work, size, info);
  for (int i = 0; i < rows * n; ++i) v[i / rows + i % rows * ldv] = vt[i];
  return 0;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming,readability-named-parameter)
