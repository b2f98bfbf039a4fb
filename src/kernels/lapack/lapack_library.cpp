#include "kernels/lapack/lapack_library.h"

#include <mutex>
#include <semaphore>

#include "support/shared_library.h"

namespace pjrun::kernels {
namespace {

const SharedLibrary& lapack() {
  static const SharedLibrary library =
      while_doing("its linear algebra needs LAPACK (on Debian, install libopenblas0)",
                  [] { return SharedLibrary("liblapack.so.3"); });
  return library;
}

// OpenBLAS has a fixed number of work buffers, and ends the process when they run out.
constexpr std::ptrdiff_t max_concurrent_calls = 64;

/// Keeps OpenBLAS to one thread while any of these lives. Its threads spin while they wait, so
/// several callers nearly stall, and its threaded routines need megabytes of stack. The setting is
/// the whole process's, so the host gets its own back.
class SerialBlas {
 public:
  SerialBlas() {
    Shared& all = shared();
    all.places.acquire();
    if (all.set_threads == nullptr) return;
    const std::scoped_lock lock(all.mutex);
    if (all.callers++ == 0) all.hosts_threads = all.get_threads();
    all.set_threads(1);
  }
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;
  ~SerialBlas() {
    Shared& all = shared();
    all.places.release();
    if (all.set_threads == nullptr) return;
    const std::scoped_lock lock(all.mutex);
    if (--all.callers == 0) all.set_threads(all.hosts_threads);
  }

 private:
  struct Shared {
    // Null in another maker's LAPACK.
    void (*set_threads)(int) =
        reinterpret_cast<void (*)(int)>(lapack().find("openblas_set_num_threads"));
    int (*get_threads)() = reinterpret_cast<int (*)()>(lapack().find("openblas_get_num_threads"));
    std::counting_semaphore<max_concurrent_calls> places{max_concurrent_calls};
    std::mutex mutex;
    int callers = 0;
    int hosts_threads = 1;
  };

  static Shared& shared() {
    static Shared one;
    return one;
  }
};

}  // namespace

void open_lapack() { lapack(); }

void call_lapack(void (*handler)(const CustomCall&), const CustomCall& call) {
  const SerialBlas serial;
  handler(call);
}

void* lapack_symbol(char prefix, const char* routine) {
  // The search covers the BLAS that it links to.
  return reinterpret_cast<void*>(
      lapack().get<void()>((prefix + std::string(routine) + '_').c_str()));
}

}  // namespace pjrun::kernels
