#include "kernels/lapack/lapack_job.h"

// Eigenvalues, singular values and Schur forms.

namespace pjrun::kernels {
namespace {

// What LAPACK would report of a matrix that is not finite, were it not to print or hang on one.
constexpr int not_finite = -4;

template <class T>
bool is_finite(const T* first, std::size_t count) {
  return std::all_of(first, first + count, [](T x) {
    return std::isfinite(std::real(x)) && std::isfinite(std::imag(x));
  });
}

/// LAPACK stores a conjugate pair of eigenvectors as their real and imaginary columns.
template <class R>
void unpack_eigenvectors(std::size_t order, const R* imaginary_parts, const R* packed,
                         std::complex<R>* vectors) {
  for (std::size_t j = 0; j < order; ++j) {
    const bool starts_pair =
        imaginary_parts[j] != 0 && !std::isnan(imaginary_parts[j]) && j + 1 < order;
    for (std::size_t i = j * order; i < (j + 1) * order; ++i) {
      vectors[i] = {packed[i], starts_pair ? packed[i + order] : 0};
      if (starts_pair) vectors[i + order] = std::conj(vectors[i]);
    }
    if (starts_pair) ++j;
  }
}

template <class T>
struct Spectral {
  using Job = LapackJob<T>;
  using R = Real<T>;

  static void symmetric_eigen(const CustomCall& call) {
    static const Fortran<T> syevd("syevd", "heevd");
    const Job job(call);
    const char mode = job.letter("mode", "VN");
    const char triangle = job.letter("uplo", "LU");
    const std::size_t order = job.order();
    const auto a = job.matrices();
    const auto values = job.template result<R>(1, order);
    const auto info = job.statuses();
    std::vector<int> integers(3 + 5 * order);
    std::vector<R> reals(is_complex<T> ? 1 + 5 * order + 2 * order * order : 0);
    const auto count = [](const auto& list) {
      return static_cast<int>(std::min<std::size_t>(list.size(), INT_MAX));
    };
    job.with_workspace([&](std::size_t i, T* work, int size) {
      if constexpr (is_complex<T>) {
        syevd(mode, triangle, job.rows, a[i], job.stride(), values[i], work, size, reals.data(),
              count(reals), integers.data(), count(integers), info[i]);
      } else {
        syevd(mode, triangle, job.rows, a[i], job.stride(), values[i], work, size, integers.data(),
              count(integers), info[i]);
      }
    });
  }

  template <bool DivideAndConquer>
  static void svd(const CustomCall& call) {
    static const Fortran<T> routine(DivideAndConquer ? "gesdd" : "gesvd");
    const Job job(call);
    const char mode = job.letter("mode", "ASN");
    const std::size_t rank = job.rank();
    const std::size_t u_columns = mode == 'A' ? job.rows : mode == 'S' ? rank : 0;
    const std::size_t vt_rows = mode == 'A' ? job.columns : mode == 'S' ? rank : 0;
    const auto a = job.matrices();
    const auto values = job.template result<R>(1, rank);
    const auto u = job.result(2, u_columns * job.rows);
    const auto vt = job.result(3, vt_rows * job.columns);
    const auto info = job.statuses();
    std::vector<int> integers(8 * rank);
    const std::size_t per_value =
        mode == 'N' || !DivideAndConquer
            ? 7
            : std::max(5 * rank + 7, 2 * (job.size() / std::max<std::size_t>(rank, 1) + rank) + 1);
    std::vector<R> reals(is_complex<T> ? rank * per_value : 0);
    job.with_workspace([&](std::size_t i, T* work, int size) {
      const auto solve = [&](auto... extra) {
        const int vt_stride = std::max(static_cast<int>(vt_rows), 1);
        if constexpr (DivideAndConquer) {
          routine(mode, job.rows, job.columns, a[i], job.stride(), values[i], u[i], job.stride(),
                  vt[i], vt_stride, work, size, extra..., integers.data(), info[i]);
        } else {
          routine(mode, mode, job.rows, job.columns, a[i], job.stride(), values[i], u[i],
                  job.stride(), vt[i], vt_stride, work, size, extra..., info[i]);
        }
      };
      if (size > 0 && !is_finite(a[i], job.size())) {
        *info[i] = not_finite;
      } else if constexpr (is_complex<T>) {
        solve(reals.data());
      } else {
        solve();
      }
    });
  }

  static void eigen(const CustomCall& call) {
    static const Fortran<T> geev("geev");
    const Job job(call);
    const int order = job.order();
    const char want_left = job.letter("compute_left", "VN");
    const char want_right = job.letter("compute_right", "VN");
    const auto a = job.argument(0, job.size());
    const auto values = job.result(0, order);
    const auto imaginary_parts = job.result(is_complex<T> ? 0 : 1, order);
    const auto left = job.template result<std::complex<R>>(call.result_count() - 3, job.size());
    const auto right = job.template result<std::complex<R>>(call.result_count() - 2, job.size());
    const auto info = job.statuses();
    std::vector<T> copy;
    std::vector<R> reals(2 * (is_complex<T> ? order : job.size()));
    job.with_workspace([&](std::size_t i, T* work, int size) {
      copy.assign(a[i], a[i + 1]);
      const int stride = job.stride();
      if (size > 0 && !is_finite(a[i], job.size())) {
        *info[i] = not_finite;
      } else if constexpr (is_complex<T>) {
        geev(want_left, want_right, order, copy.data(), stride, values[i], left[i], stride,
             right[i], stride, work, size, reals.data(), info[i]);
      } else {
        R* packed_right = reals.data() + job.size();
        geev(want_left, want_right, order, copy.data(), stride, values[i], imaginary_parts[i],
             reals.data(), stride, packed_right, stride, work, size, info[i]);
        if (size < 0 || *info[i] != 0) return;
        if (want_left == 'V') unpack_eigenvectors(order, imaginary_parts[i], reals.data(), left[i]);
        if (want_right == 'V')
          unpack_eigenvectors(order, imaginary_parts[i], packed_right, right[i]);
      }
    });
  }

  static void schur(const CustomCall& call) {
    static const Fortran<T> gees("gees");
    const Job job(call);
    const int order = job.order();
    const char mode = job.letter("mode", "VN");
    const char sort = job.letter("sort", "N");
    const auto a = job.matrices();
    const auto vectors = job.result(1, job.size());
    const auto values = job.result(2, order);
    const auto imaginary_parts = job.result(is_complex<T> ? 2 : 3, order);
    const auto selected = job.template result<int>(call.result_count() - 2, 1);
    const auto info = job.statuses();
    std::vector<R> reals(order);
    void* const unused = nullptr;
    job.with_workspace([&](std::size_t i, T* work, int size) {
      const int stride = job.stride();
      if (size > 0 && !is_finite(a[i], job.size())) {
        *info[i] = not_finite;
      } else if constexpr (is_complex<T>) {
        gees(mode, sort, unused, order, a[i], stride, selected[i], values[i], vectors[i], stride,
             work, size, reals.data(), unused, info[i]);
      } else {
        gees(mode, sort, unused, order, a[i], stride, selected[i], values[i], imaginary_parts[i],
             vectors[i], stride, work, size, unused, info[i]);
      }
    });
  }

  static BuiltinFunction find(std::string_view routine) {
    if (routine == (is_complex<T> ? "heevd" : "syevd")) return symmetric_eigen;
    if (routine == "gesdd") return svd<true>;
    if (routine == "gesvd") return svd<false>;
    if (routine == "geev") return eigen;
    if (routine == "gees") return schur;
    return nullptr;
  }
};

}  // namespace

BuiltinFunction find_lapack_spectral(char prefix, std::string_view routine) {
  return in_precision<Spectral>(prefix, routine);
}

}  // namespace pjrun::kernels
