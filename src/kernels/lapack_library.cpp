#include "kernels/lapack_library.h"

#include "base/shared_library.h"

namespace pjrun::kernels {
namespace {

const SharedLibrary& lapack() {
  static const SharedLibrary library =
      while_doing("its linear algebra needs LAPACK (on Debian, install libopenblas0)",
                  [] { return SharedLibrary("liblapack.so.3"); });
  return library;
}

}  // namespace

void open_lapack() { lapack(); }

void* lapack_symbol(char prefix, const char* routine) {
  // The search covers the BLAS that it links to.
  return reinterpret_cast<void*>(
      lapack().get<void()>((prefix + std::string(routine) + '_').c_str()));
}

}  // namespace pjrun::kernels
