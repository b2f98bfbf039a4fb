#include "program/rewrite/one_kernel.h"

#include "program/rewrite/call_sites.h"
#include "program/rewrite/fourier.h"
#include "program/rewrite/small_linear_algebra.h"
#include "program/rewrite/sorting.h"

namespace pjrun::bytecode {

std::vector<CallSite> prepare_for_one_kernel(Module& module) {
  for (const auto rewrite : {inline_small_linear_algebra, inline_sorting, inline_fft})
    rewrite_ops(module, rewrite);
  return extract_call_sites(module);
}

}  // namespace pjrun::bytecode
