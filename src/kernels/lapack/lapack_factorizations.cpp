#include "kernels/lapack/lapack_job.h"

#include <functional>
#include <mdspan>

#include "kernels/ffi/host_api.h"
#include "kernels/thread_pool.h"

namespace pjrun::kernels {
namespace {

constexpr int least_shared_order = 64;
constexpr int sides_in_a_block = 128;
// Each needs one of OpenBLAS's work buffers, whose number is fixed.
constexpr int most_lapack_threads = 16;

template <class T>
struct Factorizations {
  using Job = LapackJob<T>;

  static void cholesky(const CustomCall& call) {
    static const Fortran<T> potrf("potrf");
    const Job job(call);
    const auto a = job.matrices();
    const auto info = job.statuses();
    const char triangle = job.letter("uplo", "LU");
    for (std::size_t i = 0; i < job.count; ++i) {
      potrf(triangle, job.order(), a[i], job.stride(), info[i]);
      // The reference LAPACK fails at a pivot that is NaN, and OpenBLAS may carry on.
      const std::mdspan factor(a[i], job.order(), job.order());
      for (int j = 0; j < job.order() && *info[i] == 0; ++j) {
        if (std::isnan(std::real(factor[j, j]))) *info[i] = j + 1;
      }
    }
  }

  static void lu(const CustomCall& call) {
    static const Fortran<T> getrf("getrf");
    const Job job(call);
    const auto a = job.matrices();
    const auto pivots = job.template result<int>(1, job.rank());
    const auto info = job.statuses();
    for (std::size_t i = 0; i < job.count; ++i)
      getrf(job.rows, job.columns, a[i], job.stride(), pivots[i], info[i]);
  }

  static void solve_triangular(const CustomCall& call) {
    static const Fortran<T> trsm("trsm");
    const Job job(call, 1);
    const char side = job.letter("side", "LR");
    const char triangle = job.letter("uplo", "LU");
    const char transpose = job.letter("trans_x", "NTC");
    const char diagonal = job.letter("diag", "NU");
    const int order = side == 'L' ? job.rows : job.columns;
    const auto a = job.argument(0, static_cast<std::size_t>(order) * order);
    const auto x = job.overwritten(1, 0, job.size());
    // The right-hand sides are solved apart. Their blocks do not depend on the count of threads.
    const bool is_left = side == 'L';
    const int sides = is_left ? job.columns : job.rows;
    const int blocks = order < least_shared_order ? 1 : std::max(sides / sides_in_a_block, 1);
    const int threads =
        order < least_shared_order ? 1 : std::min(threads_for(call), most_lapack_threads);
    run_parts(threads, static_cast<std::int64_t>(job.count) * blocks, [&](std::int64_t part) {
      const std::int64_t first = part % blocks * sides / blocks;
      const auto count = static_cast<int>((part % blocks + 1) * sides / blocks - first);
      trsm(side, triangle, transpose, diagonal, is_left ? order : count, is_left ? count : order,
           T(1), a[part / blocks], std::max(order, 1),
           x[part / blocks] + first * (is_left ? job.stride() : 1), job.stride());
    });
  }

  static void qr(const CustomCall& call) {
    static const Fortran<T> geqrf("geqrf");
    const Job job(call);
    const auto a = job.matrices();
    const auto tau = job.result(1, job.rank());
    job.with_workspace(
        [&](std::size_t i, T* work, int size) {
          geqrf(job.rows, job.columns, a[i], job.stride(), tau[i], work, size, /*info*/ 0);
        },
        job.columns + 1);
  }

  static void pivoted_qr(const CustomCall& call) {
    static const Fortran<T> geqp3("geqp3");
    const Job job(call);
    const auto a = job.matrices();
    const auto pivots = job.template overwritten<int>(1, 1, job.columns);
    const auto tau = job.result(2, job.rank());
    std::vector<Real<T>> norms(2 * static_cast<std::size_t>(job.columns));
    job.with_workspace([&](std::size_t i, T* work, int size) {
      if constexpr (is_complex<T>) {
        geqp3(job.rows, job.columns, a[i], job.stride(), pivots[i], tau[i], work, size,
              norms.data(), /*info*/ 0);
      } else {
        geqp3(job.rows, job.columns, a[i], job.stride(), pivots[i], tau[i], work, size, /*info*/ 0);
      }
    });
  }

  static void form_q(const CustomCall& call) {
    static const Fortran<T> orgqr("orgqr", "ungqr");
    const Job job(call);
    const auto a = job.matrices();
    const auto tau = job.argument(1, 0);
    if (job.rows < job.columns || std::cmp_greater(tau.size(), job.columns))
      reject("it needs rows >= columns >= reflectors");
    job.with_workspace([&](std::size_t i, T* work, int size) {
      orgqr(job.rows, job.columns, static_cast<int>(tau.size()), a[i], job.stride(), tau[i], work,
            size, /*info*/ 0);
    });
  }

  static void apply_q(const CustomCall& call) {
    static const Fortran<T> ormqr("ormqr", "unmqr");
    const Job job(call, 2);
    const bool left = call.attribute<bool>("left");
    const char transpose = !call.attribute<bool>("transpose") ? 'N' : is_complex<T> ? 'C' : 'T';
    const int order = left ? job.rows : job.columns;
    const auto tau = job.argument(1, 0);
    if (std::cmp_greater(tau.size(), order)) reject("it has more reflectors than rows");
    const auto a = job.argument(0, order * tau.size());
    const auto c = job.overwritten(2, 0, job.size());
    // LAPACK writes to the reflectors, and then restores them.
    std::vector<T> reflectors;
    job.with_workspace([&](std::size_t i, T* work, int size) {
      reflectors.assign(a[i], a[i + 1]);
      ormqr(left ? 'L' : 'R', transpose, job.rows, job.columns, static_cast<int>(tau.size()),
            reflectors.data(), std::max(order, 1), tau[i], c[i], job.stride(), work, size,
            /*info*/ 0);
    });
  }

  static void hessenberg(const CustomCall& call) {
    static const Fortran<T> gehrd("gehrd");
    const Job job(call);
    const int low = call.attribute<int>("low");
    const int high = call.attribute<int>("high");
    if (low != 1 || high != job.order()) reject("it takes only whole matrices");
    const auto a = job.matrices();
    const auto tau = job.result(1, job.stride() - 1);
    const auto info = job.statuses();
    job.with_workspace(
        [&](std::size_t i, T* work, int size) {
          gehrd(job.order(), low, high, a[i], job.stride(), tau[i], work, size, info[i]);
        },
        job.stride());
  }

  static void tridiagonal(const CustomCall& call) {
    static const Fortran<T> sytrd("sytrd", "hetrd");
    const Job job(call);
    const char triangle = job.letter("uplo", "LU");
    const auto a = job.matrices();
    const auto diagonal = job.template result<Real<T>>(1, job.order());
    const auto beside = job.template result<Real<T>>(2, job.stride() - 1);
    const auto tau = job.result(3, job.stride() - 1);
    const auto info = job.statuses();
    job.with_workspace([&](std::size_t i, T* work, int size) {
      sytrd(triangle, job.order(), a[i], job.stride(), diagonal[i], beside[i], tau[i], work, size,
            info[i]);
    });
  }

  static void solve_tridiagonal(const CustomCall& call) {
    static const Fortran<T> gtsv("gtsv");
    const Job job(call, 3);
    const auto below = job.overwritten(0, 0, job.rows);
    const auto diagonal = job.overwritten(1, 1, job.rows);
    const auto above = job.overwritten(2, 2, job.rows);
    const auto x = job.overwritten(3, 3, job.size());
    const auto info = job.statuses();
    // The first element below the diagonal is only padding.
    for (std::size_t i = 0; i < job.count; ++i)
      gtsv(job.rows, job.columns, below[i] + 1, diagonal[i], above[i], x[i], job.stride(), info[i]);
  }

  static BuiltinFunction find(std::string_view routine) {
    if (routine == "potrf") return cholesky;
    if (routine == "getrf") return lu;
    if (routine == "trsm") return solve_triangular;
    if (routine == "geqrf") return qr;
    if (routine == "geqp3") return pivoted_qr;
    if (routine == (is_complex<T> ? "ungqr" : "orgqr")) return form_q;
    if (routine == (is_complex<T> ? "unmqr" : "ormqr")) return apply_q;
    if (routine == "gehrd") return hessenberg;
    if (routine == (is_complex<T> ? "hetrd" : "sytrd")) return tridiagonal;
    if (routine == "gtsv") return solve_tridiagonal;
    return nullptr;
  }
};

}  // namespace

std::optional<Builtin> find_lapack_target(std::string_view target) {
  constexpr std::string_view head = "lapack_";
  constexpr std::string_view tail = "_ffi";
  if (!target.ends_with(tail) || target.size() <= head.size() + tail.size()) return std::nullopt;
  const char prefix = target[head.size()];
  const std::string_view routine =
      target.substr(head.size() + 1, target.size() - head.size() - 1 - tail.size());
  BuiltinFunction function = in_precision<Factorizations>(prefix, routine);
  if (function == nullptr) function = find_lapack_spectral(prefix, routine);
  if (function == nullptr) return std::nullopt;
  return Builtin{std::bind_front(call_lapack, function), open_lapack};
}

}  // namespace pjrun::kernels
