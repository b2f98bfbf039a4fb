#include "stablehlo/rewrite/for_cpu.h"

#include "stablehlo/rewrite/complex_matmuls.h"
#include "stablehlo/rewrite/convolution.h"
#include "stablehlo/rewrite/denormals.h"
#include "stablehlo/rewrite/grouped_convolutions.h"
#include "stablehlo/rewrite/long_matmuls.h"
#include "stablehlo/rewrite/needed_simplifications.h"
#include "stablehlo/rewrite/replication.h"

namespace pjrun::bytecode {

void rewrite_for_cpu_plugin(Module& module, bool is_sharded) {
  rewrite_ops(module, drop_idle_bitcast);
  rewrite_ops(module, flush_before_library_call);
  rewrite_ops(module, split_complex_matmul);
  rewrite_ops(module, sum_narrow_matmul);
  rewrite_ops(module, split_long_window);
  if (is_sharded) rewrite_ops(module, order_grouped_convolution);
  // The rewrites above may pad too.
  rewrite_ops(module, crop_by_slicing);
  if (is_sharded) rewrite_ops(module, replicate_if_unsound);
}

}  // namespace pjrun::bytecode
