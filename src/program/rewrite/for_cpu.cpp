#include "program/rewrite/for_cpu.h"

#include "base/host.h"
#include "program/rewrite/argmax.h"
#include "program/rewrite/call_sites.h"
#include "program/rewrite/complex_products.h"
#include "program/rewrite/convolution.h"
#include "program/rewrite/extremes.h"
#include "program/rewrite/fourier.h"
#include "program/rewrite/fusion_limits.h"
#include "program/rewrite/grouped_convolutions.h"
#include "program/rewrite/logarithms.h"
#include "program/rewrite/long_products.h"
#include "program/rewrite/needed_simplifications.h"
#include "program/rewrite/pooling.h"
#include "program/rewrite/powers.h"
#include "program/rewrite/products.h"
#include "program/rewrite/reductions.h"
#include "program/rewrite/replication.h"
#include "program/rewrite/small_linear_algebra.h"
#include "program/rewrite/sorting.h"
#include "program/rewrite/stored.h"
#include "program/rewrite/transposes.h"
#include "program/rewrite/trigonometry.h"

namespace pjrun::bytecode {
namespace {

void rewrite_for_speed(Module& module, const WrapOptions& options) {
  const bool may_call_pjrun = options.products != Products::by_rows;
  rewrite_sorts(module, {.in_loops = options.one_kernel, .by_kernel = may_call_pjrun});
  if (options.one_kernel) {
    rewrite_ops(module, inline_small_linear_algebra);
    rewrite_ops(module, inline_fft);
  }
  rewrite_products(module, options.products);
  rewrite_argmax(module);
  rewrite_ops(module, reduce_in_stages);
  rewrite_ops(module, pool_by_slices);
  if (options.one_kernel) limit_fusion(module);
  if (options.one_kernel && processor_name == "x86_64") rewrite_extremes(module);
  rewrite_powers(module);
  // With Arm's two float64 lanes, the C library should be as fast.
  if (processor_name == "x86_64") {
    rewrite_ops(module, vectorize_trigonometry);
    rewrite_ops(module, vectorize_logarithms);
  }
  if (may_call_pjrun) rewrite_transposes(module);
  lower_stored_values(module);
}

}  // namespace

std::vector<CallSite> rewrite_for_cpu(Module& module, const WrapOptions& options) {
  if (!options.for_cpu) return {};
  rewrite_ops(module, drop_idle_bitcast);
  rewrite_ops(module, split_complex_product);
  rewrite_ops(module, sum_narrow_product);
  rewrite_ops(module, [&](Graph& graph, Op& op) {
    return split_long_window(graph, op, options.products != Products::by_rows);
  });
  if (options.is_sharded) rewrite_ops(module, order_grouped_convolution);
  if (options.products != Products::by_xla) rewrite_for_speed(module, options);
  // The rewrites above may pad too.
  rewrite_ops(module, crop_by_slicing);
  if (options.is_sharded) rewrite_ops(module, replicate_if_unsound);
  return options.one_kernel ? extract_call_sites(module) : std::vector<CallSite>();
}

}  // namespace pjrun::bytecode
