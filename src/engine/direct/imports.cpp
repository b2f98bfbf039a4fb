#include "engine/direct/imports.h"

#include <dlfcn.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <string>

#include "array/small_float.h"
#include "base/text.h"
#include "engine/direct/host_calls.h"
#include "kernels/matrix_product.h"

namespace pjrun::direct {
namespace {

// Each also has a float version, ending in f.
constexpr std::string_view math_functions =
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 "
    "expm1 fabs floor fma fmax fmin fmod frexp hypot ldexp log log10 log1p log2 nearbyint "
    "nextafter pow remainder rint round roundeven sin sincos sinh sqrt tan tanh trunc";
constexpr std::string_view memory_functions = "memcpy memmove memset";
constexpr std::string_view compiler_helpers =
    "__extendhfsf2 __truncsfhf2 __truncdfhf2 __powisf2 __powidf2";

// A loop with a custom call asks after each round whether all is well. It always is, since a failed
// handler does not return. Stored bundles may ask by the second name.
constexpr std::string_view status_checks = "__xla_cpu_runtime_StatusIsSuccess remquof";

const void* symbol_in(const char* library, std::string_view name) {
  // The library is already loaded, as one that pjrun links to.
  return dlsym(dlopen(library, RTLD_LAZY), std::string(name).c_str());
}

/// libgcc has these only from version 13. The result goes in the low bits of a float register.
template <class Wide>
float to_bfloat16(Wide value) {
  constexpr std::uint16_t infinity = 0x7f80;
  constexpr std::uint16_t sign = 0x8000;
  const std::uint32_t bits = encode_small_float(traits(ElementType::bfloat16).format, value)
                                 .value_or(std::signbit(value) ? sign | infinity : infinity);
  return std::bit_cast<float>(bits);
}

}  // namespace

const void* find_import(std::string_view name) {
  if (is_listed(math_functions, name) ||
      (name.ends_with('f') && is_listed(math_functions, name.substr(0, name.size() - 1)))) {
    return symbol_in("libm.so.6", name);
  }
  if (name == call_site_symbol) return reinterpret_cast<const void*>(&HostCalls::dispatch);
  if (name == matrix_product_symbol)
    return reinterpret_cast<const void*>(&kernels::multiply_in_line);
  if (is_listed(status_checks, name)) return reinterpret_cast<const void*>(+[] { return true; });
  if (is_listed(memory_functions, name)) return symbol_in("libc.so.6", name);
  if (is_listed(compiler_helpers, name)) return symbol_in("libgcc_s.so.1", name);
  if (name == "__truncsfbf2") return reinterpret_cast<const void*>(&to_bfloat16<float>);
  if (name == "__truncdfbf2") return reinterpret_cast<const void*>(&to_bfloat16<double>);
  return nullptr;
}

}  // namespace pjrun::direct
