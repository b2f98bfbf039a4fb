#include "kernels/builtins.h"

#include "kernels/matrix_product.h"

namespace pjrun::kernels {

std::optional<Builtin> find_builtin(std::string_view target, std::string_view platform) {
  if (platform == "cuda") return find_cusolver_target(target);
  if (platform != "cpu") return std::nullopt;
  if (target == matrix_product_target) return Builtin{multiply_on_pool};
  return target.starts_with("lapack_") ? find_lapack_target(target) : find_special_function(target);
}

}  // namespace pjrun::kernels
