#include "program/rewrite/for_cpu.h"

#include "program/rewrite/complex_products.h"
#include "program/rewrite/convolution.h"
#include "program/rewrite/grouped_convolutions.h"
#include "program/rewrite/long_products.h"
#include "program/rewrite/needed_simplifications.h"
#include "program/rewrite/replication.h"

namespace pjrun::bytecode {

void rewrite_for_cpu_plugin(Module& module, bool is_sharded) {
  rewrite_ops(module, drop_idle_bitcast);
  rewrite_ops(module, split_complex_product);
  rewrite_ops(module, sum_narrow_product);
  rewrite_ops(module, split_long_window);
  if (is_sharded) rewrite_ops(module, order_grouped_convolution);
  // The rewrites above may pad too.
  rewrite_ops(module, crop_by_slicing);
  if (is_sharded) rewrite_ops(module, replicate_if_unsound);
}

}  // namespace pjrun::bytecode
