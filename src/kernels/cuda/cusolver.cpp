#include "kernels/builtins.h"
#include "kernels/cuda/cuda_job.h"

// JAX's linear algebra on NVIDIA GPUs. Each target picks the routine that jaxlib picks, since
// routines differ in their rounding and in the signs of their vectors.

namespace pjrun::kernels {
namespace {

constexpr int max_jacobi_order = 32;
constexpr int with_vectors = 1;

/// cuBLAS gives each matrix a few threads, which pays unless the matrices are few and large.
bool suits_cublas(const MatrixBatch& shape) {
  return shape.count > 1 && std::max(shape.rows, shape.columns) / shape.count <= 128;
}

/// That of cuSOLVER's routines with 64-bit sizes, which is on both sides.
struct WideWorkspace {
  std::size_t device_bytes = 0;
  std::size_t host_bytes = 0;
  std::byte* device = nullptr;
  std::vector<std::byte> host;

  void allocate(GpuCall& gpu) {
    device = gpu.scratch<std::byte>(device_bytes);
    host.resize(host_bytes);
  }
};

template <class T>
struct Solvers {
  using Job = CudaJob<T>;
  using R = Real<T>;

  static void cholesky(const CustomCall& call) {
    Job job(call, CudaLibrary::cusolver());
    const auto a = job.matrices();
    if (job.count > 1) {
      return job.solve("potrfBatched", job.triangle(), job.order(), job.pointers_to(a),
                       job.stride(), job.statuses()[0], job.batch());
    }
    job.reserve("potrf", job.triangle(), job.order(), a[0], job.stride());
    job.solve("potrf", job.triangle(), job.order(), a[0], job.stride(), job.work, job.work_size,
              job.statuses()[0]);
  }

  static void lu(const CustomCall& call) {
    const MatrixBatch shape(call.argument_buffer(0));
    const bool at_once = suits_cublas(shape) && shape.rows == shape.columns;
    Job job(call, at_once ? CudaLibrary::cublas() : CudaLibrary::cusolver());
    const auto a = job.matrices();
    const auto pivots = job.template result<int>(1, job.rank());
    if (at_once) {
      return job.solve("getrfBatched", job.order(), job.pointers_to(a), job.stride(), pivots[0],
                       job.statuses()[0], job.batch());
    }
    job.reserve("getrf", job.rows, job.columns, a[0], job.stride());
    for (std::size_t i = 0; i < job.count; ++i)
      job.solve("getrf", job.rows, job.columns, a[i], job.stride(), job.work, pivots[i],
                job.statuses()[i]);
  }

  static void qr(const CustomCall& call) {
    const bool at_once = suits_cublas(MatrixBatch(call.argument_buffer(0)));
    Job job(call, at_once ? CudaLibrary::cublas() : CudaLibrary::cusolver());
    const auto a = job.matrices();
    const auto tau = job.result(1, job.rank());
    if (at_once) {
      int info_on_host = 0;
      return job.solve("geqrfBatched", job.rows, job.columns, job.pointers_to(a), job.stride(),
                       job.pointers_to(tau), &info_on_host, job.batch());
    }
    int* info = job.template scratch<int>(1);
    job.reserve("geqrf", job.rows, job.columns, a[0], job.stride());
    for (std::size_t i = 0; i < job.count; ++i)
      job.solve("geqrf", job.rows, job.columns, a[i], job.stride(), tau[i], job.work, job.work_size,
                info);
  }

  static void form_q(const CustomCall& call) {
    const std::string routine = is_complex<T> ? "ungqr" : "orgqr";
    Job job(call, CudaLibrary::cusolver());
    const auto a = job.matrices();
    const Pieces tau(call.argument<T>(1), job.count, 0);
    const auto reflectors = static_cast<int>(tau.size());
    int* info = job.template scratch<int>(1);
    job.reserve(routine, job.rows, job.columns, reflectors, a[0], job.stride(), tau[0]);
    for (std::size_t i = 0; i < job.count; ++i)
      job.solve(routine, job.rows, job.columns, reflectors, a[i], job.stride(), tau[i], job.work,
                job.work_size, info);
  }

  static void symmetric_eigen(const CustomCall& call) {
    enum Algorithm : std::uint8_t { by_size, by_qr, by_jacobi };
    const auto algorithm = call.attribute<std::uint8_t>("algorithm");
    Job job(call, CudaLibrary::cusolver());
    algorithm == by_jacobi || (algorithm == by_size && job.order() <= max_jacobi_order)
        ? jacobi_eigen(job)
        : divided_eigen(job);
  }

  static void jacobi_eigen(Job& job) {
    const std::string routine = is_complex<T> ? "heevj" : "syevj";
    void* options = job.options("SyevjInfo");
    const auto run = [&](const std::string& name, auto... batch) {
      const auto solve = [&](const std::string& step, auto... rest) {
        job.solve(step, with_vectors, job.triangle(), job.order(), job.matrices()[0], job.stride(),
                  job.template result<R>(1, job.order())[0], rest..., options, batch...);
      };
      solve(name + "_bufferSize", &job.work_size);
      job.reserve();
      solve(name, job.work, job.work_size, job.statuses()[0]);
    };
    job.count == 1 ? run(routine) : run(routine + "Batched", job.batch());
  }

  static void divided_eigen(Job& job) {
    const std::int64_t order = job.order();
    const auto a = job.matrices();
    const auto values = job.template result<R>(1, order);
    void* options = job.options("Params");
    const auto solve = [&](const std::string& routine, std::size_t i, auto... rest) {
      job.solve_any(routine, options, with_vectors, job.triangle(), order, Job::element_code, a[i],
                    order, Job::real_code, values[i], Job::element_code, rest...);
    };
    // The batched routine came with CUDA 12.6, and takes only so many matrices and bytes at a time.
    const std::size_t most = std::min<std::size_t>(INT_MAX / (job.size() * sizeof(T)), 1 << 15);
    const bool at_once = most > 1 && CudaLibrary::cusolver().has("XsyevBatched");
    const auto count_from = [&](std::size_t i) {
      return static_cast<std::int64_t>(std::min(most, job.count - i));
    };
    WideWorkspace work;
    at_once
        ? solve("XsyevBatched_bufferSize", 0, &work.device_bytes, &work.host_bytes, count_from(0))
        : solve("Xsyevd_bufferSize", 0, &work.device_bytes, &work.host_bytes);
    work.allocate(job);
    for (std::size_t i = 0; i < job.count; i += at_once ? most : 1) {
      const auto run = [&](const char* routine, auto... batch) {
        solve(routine, i, work.device, work.device_bytes, work.host.data(), work.host_bytes,
              job.statuses()[i], batch...);
      };
      at_once ? run("XsyevBatched", count_from(i)) : run("Xsyevd");
    }
  }

  static void svd(const CustomCall& call) {
    Job job(call, CudaLibrary::cusolver());
    // cuSOLVER takes only tall matrices, so JAX passes a wide one in row-major order.
    if (call.attribute<bool>("transposed")) std::swap(job.rows, job.columns);
    const signed char mode = !call.attribute<bool>("compute_uv")     ? 'N'
                             : call.attribute<bool>("full_matrices") ? 'A'
                                                                     : 'S';
    const auto vectors = [&](std::size_t index, std::size_t i) {
      return mode == 'N' ? nullptr : job.result(index, 1)[i];
    };
    const std::int64_t rows = job.rows;
    const std::int64_t columns = job.columns;
    void* options = job.options("Params");
    const auto solve = [&](const char* routine, std::size_t i, auto... rest) {
      constexpr int element = Job::element_code;
      job.solve_any(routine, options, mode, mode, rows, columns, element, job.matrices()[i], rows,
                    Job::real_code, job.template result<R>(1, job.rank())[i], element,
                    vectors(2, i), rows, element, vectors(3, i), columns, element, rest...);
    };
    WideWorkspace work;
    solve("Xgesvd_bufferSize", 0, &work.device_bytes, &work.host_bytes);
    work.allocate(job);
    for (std::size_t i = 0; i < job.count; ++i)
      solve("Xgesvd", i, work.device, work.device_bytes, work.host.data(), work.host_bytes,
            job.statuses()[i]);
  }

  static void jacobi_svd(const CustomCall& call) {
    Job job(call, CudaLibrary::cusolver());
    const int vectors = call.attribute<bool>("compute_uv") ? with_vectors : 0;
    const int economy = call.attribute<bool>("full_matrices") ? 0 : 1;
    // The batched routine gives whole square factors, which a square matrix has in any case.
    const bool at_once = job.count > 1 && std::max(job.rows, job.columns) <= max_jacobi_order &&
                         (economy == 0 || job.rows == job.columns);
    void* options = job.options("GesvdjInfo");
    const auto solve = [&](const std::string& suffix, std::size_t i, auto... rest) {
      const auto a = job.matrices()[i];
      const auto values = job.template result<R>(1, job.rank())[i];
      const auto u = job.result(2, 1)[i];
      const auto v = job.result(3, 1)[i];
      at_once ? job.solve("gesvdjBatched" + suffix, vectors, job.rows, job.columns, a, job.stride(),
                          values, u, job.stride(), v, job.columns, rest..., options, job.batch())
              : job.solve("gesvdj" + suffix, vectors, economy, job.rows, job.columns, a,
                          job.stride(), values, u, job.stride(), v, job.columns, rest..., options);
    };
    solve("_bufferSize", 0, &job.work_size);
    job.reserve();
    for (std::size_t i = 0; i < (at_once ? 1 : job.count); ++i)
      solve("", i, job.work, job.work_size, job.statuses()[i]);
  }

  static void tridiagonalize(const CustomCall& call) {
    const std::string routine = is_complex<T> ? "hetrd" : "sytrd";
    Job job(call, CudaLibrary::cusolver());
    const auto a = job.matrices();
    const auto diagonal = job.template result<R>(1, job.order());
    const auto off_diagonal = job.template result<R>(2, job.order() - 1);
    const auto tau = job.result(3, job.order() - 1);
    job.reserve(routine, job.triangle(), job.order(), a[0], job.stride(), diagonal[0],
                off_diagonal[0], tau[0]);
    for (std::size_t i = 0; i < job.count; ++i)
      job.solve(routine, job.triangle(), job.order(), a[i], job.stride(), diagonal[i],
                off_diagonal[i], tau[i], job.work, job.work_size, job.statuses()[i]);
  }

  static void solve_tridiagonal(const CustomCall& call) {
    Job job(call, CudaLibrary::cusparse(), /*matrices_argument=*/3);
    const auto b = job.matrices();
    const Pieces below(call.argument<T>(0), job.count, job.rows);
    const Pieces diagonal(call.argument<T>(1), job.count, job.rows);
    const Pieces above(call.argument<T>(2), job.count, job.rows);
    const bool at_once = job.count > 1 && job.columns == 1;
    const auto solve = [&](const std::string& suffix, std::size_t i, auto last) {
      at_once ? job.solve("gtsv2StridedBatch" + suffix, job.rows, below[i], diagonal[i], above[i],
                          b[i], job.batch(), job.rows, last)
              : job.solve("gtsv2" + suffix, job.rows, job.columns, below[i], diagonal[i], above[i],
                          b[i], job.rows, last);
    };
    std::size_t bytes = 0;
    solve("_bufferSizeExt", 0, &bytes);
    auto* work = job.template scratch<std::byte>(bytes);
    for (std::size_t i = 0; i < (at_once ? 1 : job.count); ++i) solve("", i, work);
  }

  static BuiltinFunction find(std::string_view target) {
    if (target == "cusolver_potrf_ffi") return cholesky;
    if (target == "cusolver_getrf_ffi") return lu;
    if (target == "cusolver_geqrf_ffi") return qr;
    if (target == "cusolver_orgqr_ffi") return form_q;
    if (target == "cusolver_syevd_ffi") return symmetric_eigen;
    if (target == "cusolver_gesvd_ffi") return svd;
    if (target == "cusolver_gesvdj_ffi") return jacobi_svd;
    if (target == "cusolver_sytrd_ffi") return tridiagonalize;
    if (target == "cusparse_gtsv2_ffi") return solve_tridiagonal;
    return nullptr;
  }
};

void permute_by_pivots(const CustomCall& call) {
  const std::span<const int> pivots = call.argument<int>(0);
  const std::span<int> permutations = call.result<int>(0);
  if (permutations.empty()) return;
  const std::span<const std::int64_t> shape = call.result_buffer(0).shape;
  const std::size_t size = shape.empty() ? 1 : shape.back();
  const std::size_t count = permutations.size() / size;
  pivots_to_permutations(call.stream(), pivots.data(), permutations.data(), pivots.size() / count,
                         size, count);
}

char prefix_for(ElementType element) {
  using enum ElementType;
  return element == float32      ? 's'
         : element == float64    ? 'd'
         : element == complex64  ? 'c'
         : element == complex128 ? 'z'
                                 : '?';
}

}  // namespace

std::optional<Builtin> find_cusolver_target(std::string_view target) {
  if (target == "cu_lu_pivots_to_permutation") return Builtin{permute_by_pivots};
  if (Solvers<float>::find(target) == nullptr) return std::nullopt;
  const auto run = [name = std::string(target)](const CustomCall& call) {
    const CallBuffer matrices = call.result_buffer(0);
    const BuiltinFunction solver = in_precision<Solvers>(prefix_for(matrices.element), name);
    if (solver == nullptr) reject("it does not take {}", to_string(matrices.element));
    if (!matrices.bytes.empty()) solver(call);
  };
  if (target.starts_with("cusparse")) return Builtin{run, [] { CudaLibrary::cusparse(); }};
  return Builtin{run, [] { CudaLibrary::cusolver(); }};
}

}  // namespace pjrun::kernels
