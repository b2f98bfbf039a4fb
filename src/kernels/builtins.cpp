#include "kernels/builtins.h"

#include "kernels/matrix_product.h"
#include "kernels/sort_order.h"
#include "kernels/transpose.h"

namespace pjrun::kernels {

std::optional<Builtin> find_builtin(std::string_view target, std::string_view platform) {
  if (platform == "cuda") return find_cusolver_target(target);
  if (platform != "cpu") return std::nullopt;
  if (target == matrix_product_target) return Builtin{multiply_on_pool};
  if (target == sort_order_target) return Builtin{find_sort_order};
  if (target == least_places_target) return Builtin{find_least_places};
  if (target == transpose_target) return Builtin{transpose_matrices};
  return target.starts_with("lapack_") ? find_lapack_target(target) : find_special_function(target);
}

}  // namespace pjrun::kernels
