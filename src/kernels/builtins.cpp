#include "kernels/builtins.h"

namespace pjrun::kernels {

std::optional<Builtin> find_builtin(std::string_view target, std::string_view platform) {
  if (platform == "cuda") return find_cusolver_target(target);
  if (platform != "cpu") return std::nullopt;
  return target.starts_with("lapack_") ? find_lapack_target(target) : find_special_function(target);
}

}  // namespace pjrun::kernels
