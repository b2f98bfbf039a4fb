#include <map>
#include <mutex>
#include <numeric>

#include "base/shared_library.h"
#include "kernels/builtins.h"
#include "kernels/gpu_call.h"
#include "kernels/matrix_batch.h"

// JAX's linear algebra on NVIDIA GPUs. A batch is a loop of calls on one stream.

namespace pjrun::kernels {
namespace {

const SharedLibrary& cusolver() {
  // Those of CUDA 13 and 12. The plugin's set-up has already opened the one that matches it.
  static const SharedLibrary library = while_doing("its linear algebra needs cuSOLVER", [] {
    for (const char* name : {"libcusolver.so.12", "libcusolver.so.11"}) {
      if (SharedLibrary::is_open(name)) return SharedLibrary(name);
    }
    const std::optional<SharedLibrary> newer = SharedLibrary::try_open("libcusolver.so.12");
    return newer ? *newer : SharedLibrary("libcusolver.so.11");
  });
  return library;
}

template <class... Arguments>
void call_cusolver(const std::string& name, Arguments... arguments) {
  const int status = cusolver().get<int(Arguments...)>(("cusolverDn" + name).c_str())(arguments...);
  if (status != 0) fail(ErrorCode::internal, "cusolverDn{} failed with status {}", name, status);
}

/// A handle is costly to make and serves one caller at a time, so each stream keeps one.
struct Session {
  std::mutex mutex;
  void* handle = nullptr;
  void* jacobi_options = nullptr;

  static Session& of(void* stream) {
    static std::mutex all_mutex;
    static auto& all = *new std::map<void*, Session>;
    const std::scoped_lock lock(all_mutex);
    Session& session = all[stream];
    if (session.handle == nullptr) {
      call_cusolver("CreateGesvdjInfo", &session.jacobi_options);
      call_cusolver("Create", &session.handle);
      call_cusolver("SetStream", session.handle, stream);
    }
    return session;
  }
};

template <class T>
class SolverJob : public MatrixBatch, public GpuCall {
 public:
  explicit SolverJob(const CustomCall& call)
      : MatrixBatch(call.argument_buffer(0)),
        GpuCall(call),
        session(Session::of(stream())),
        lock_(session.mutex) {
    copy_unless_aliased(0, 0);
  }

  template <class Element = T>
  Pieces<Element> result(std::size_t index, std::size_t least_size) const {
    return {call().template result<Element>(index), count, least_size};
  }
  Pieces<T> matrices() const { return result(0, size()); }
  Pieces<int> statuses() const { return result<int>(call().result_count() - 1, 1); }
  /// cuBLAS numbers the lower triangle 0.
  int triangle() const { return call().template attribute<bool>("lower") ? 0 : 1; }

  template <class... Arguments>
  void solve(const std::string& routine, Arguments... arguments) const {
    call_cusolver(static_cast<char>(std::toupper(precision_prefix<T>)) + routine, session.handle,
                  arguments...);
  }

  /// Asks for the workspace's size, and allocates it.
  template <class... Arguments>
  void reserve(const std::string& routine, Arguments... arguments) {
    solve(routine + "_bufferSize", arguments..., &work_size);
    work = scratch<T>(work_size);
  }

  Session& session;
  T* work = nullptr;
  int work_size = 0;

 private:
  std::scoped_lock<std::mutex> lock_;
};

template <class T>
struct Solvers {
  using Job = SolverJob<T>;
  using R = Real<T>;

  static void cholesky(const CustomCall& call) {
    Job job(call);
    const auto a = job.matrices();
    job.reserve("potrf", job.triangle(), job.order(), a[0], job.stride());
    for (std::size_t i = 0; i < job.count; ++i)
      job.solve("potrf", job.triangle(), job.order(), a[i], job.stride(), job.work, job.work_size,
                job.statuses()[i]);
  }

  static void lu(const CustomCall& call) {
    Job job(call);
    const auto a = job.matrices();
    const auto pivots = job.template result<int>(1, job.rank());
    job.reserve("getrf", job.rows, job.columns, a[0], job.stride());
    for (std::size_t i = 0; i < job.count; ++i)
      job.solve("getrf", job.rows, job.columns, a[i], job.stride(), job.work, pivots[i],
                job.statuses()[i]);
  }

  static void qr(const CustomCall& call) {
    Job job(call);
    const auto a = job.matrices();
    const auto tau = job.result(1, job.rank());
    int* info = job.template scratch<int>(1);
    job.reserve("geqrf", job.rows, job.columns, a[0], job.stride());
    for (std::size_t i = 0; i < job.count; ++i)
      job.solve("geqrf", job.rows, job.columns, a[i], job.stride(), tau[i], job.work, job.work_size,
                info);
  }

  static void form_q(const CustomCall& call) {
    const std::string routine = is_complex<T> ? "ungqr" : "orgqr";
    Job job(call);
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
    constexpr int with_vectors = 1;
    const std::string routine = is_complex<T> ? "heevd" : "syevd";
    Job job(call);
    const auto a = job.matrices();
    const auto values = job.template result<R>(1, job.order());
    job.reserve(routine, with_vectors, job.triangle(), job.order(), a[0], job.stride(), values[0]);
    for (std::size_t i = 0; i < job.count; ++i) {
      job.solve(routine, with_vectors, job.triangle(), job.order(), a[i], job.stride(), values[i],
                job.work, job.work_size, job.statuses()[i]);
    }
  }

  static void svd(const CustomCall& call) {
    Job job(call);
    // cuSOLVER takes only tall matrices, so JAX passes a wide one in row-major order.
    if (call.attribute<bool>("transposed")) std::swap(job.rows, job.columns);
    const signed char mode = !call.attribute<bool>("compute_uv")     ? 'N'
                             : call.attribute<bool>("full_matrices") ? 'A'
                                                                     : 'S';
    const auto vectors = [&](std::size_t index, std::size_t i) {
      return mode == 'N' ? nullptr : job.result(index, 1)[i];
    };
    const auto a = job.matrices();
    const auto values = job.template result<R>(1, job.rank());
    job.reserve("gesvd", job.rows, job.columns);
    for (std::size_t i = 0; i < job.count; ++i) {
      job.solve("gesvd", mode, mode, job.rows, job.columns, a[i], job.stride(), values[i],
                vectors(2, i), job.stride(), vectors(3, i), job.columns, job.work, job.work_size,
                static_cast<R*>(nullptr), job.statuses()[i]);
    }
  }

  static void jacobi_svd(const CustomCall& call) {
    Job job(call);
    const int with_vectors = call.attribute<bool>("compute_uv") ? 1 : 0;
    const int economy = call.attribute<bool>("full_matrices") ? 0 : 1;
    const auto a = job.matrices();
    const auto values = job.template result<R>(1, job.rank());
    const auto u = job.result(2, 1);
    const auto v = job.result(3, 1);
    const auto solve = [&](const char* routine, std::size_t i, auto... rest) {
      job.solve(routine, with_vectors, economy, job.rows, job.columns, a[i], job.stride(),
                values[i], u[i], job.stride(), v[i], job.columns, rest...,
                job.session.jacobi_options);
    };
    solve("gesvdj_bufferSize", 0, &job.work_size);
    T* work = job.template scratch<T>(job.work_size);
    for (std::size_t i = 0; i < job.count; ++i)
      solve("gesvdj", i, work, job.work_size, job.statuses()[i]);
  }

  static BuiltinFunction find(std::string_view target) {
    if (target == "cusolver_potrf_ffi") return cholesky;
    if (target == "cusolver_getrf_ffi") return lu;
    if (target == "cusolver_geqrf_ffi") return qr;
    if (target == "cusolver_orgqr_ffi") return form_q;
    if (target == "cusolver_syevd_ffi") return symmetric_eigen;
    if (target == "cusolver_gesvd_ffi") return svd;
    if (target == "cusolver_gesvdj_ffi") return jacobi_svd;
    return nullptr;
  }
};

/// It is a few integers and inherently serial, so the host does it.
void pivots_to_permutation(const CustomCall& call) {
  const GpuCall gpu(call);
  const CallBuffer result = call.result_buffer(0, ElementType::int32);
  std::vector<int> pivots(call.argument<int>(0).size());
  std::vector<int> permutations(call.result<int>(0).size());
  if (permutations.empty()) return;
  gpu.read(0, std::as_writable_bytes(std::span(pivots)));
  const auto size = static_cast<std::size_t>(result.shape.back());
  const std::size_t steps = pivots.size() / (permutations.size() / size);
  for (std::size_t first = 0; first < permutations.size(); first += size) {
    const std::span order(&permutations[first], size);
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t i = 0; i < std::min(steps, size); ++i) {
      const auto pivot = static_cast<std::size_t>(pivots[first / size * steps + i]);
      if (pivot < size) std::swap(order[i], order[pivot]);
    }
  }
  gpu.write(0, std::as_bytes(std::span(permutations)));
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
  if (target == "cu_lu_pivots_to_permutation") return Builtin{pivots_to_permutation};
  if (Solvers<float>::find(target) == nullptr) return std::nullopt;
  const auto run = [name = std::string(target)](const CustomCall& call) {
    const CallBuffer matrices = call.argument_buffer(0);
    const BuiltinFunction solver = in_precision<Solvers>(prefix_for(matrices.element), name);
    if (solver == nullptr) reject("it does not take {}", to_string(matrices.element));
    if (!matrices.bytes.empty()) solver(call);
  };
  return Builtin{run, [] { cusolver(); }};
}

}  // namespace pjrun::kernels
