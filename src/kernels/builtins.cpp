#include "kernels/builtins.h"

#include <algorithm>
#include <atomic>

#include "kernels/sort_order.h"
#include "plan/runtime_calls.h"
#include "support/fail.h"
#include "support/text.h"

namespace pjrun::kernels {
namespace {

void give_next_seed(const CustomCall& call) {
  static std::atomic<std::uint64_t> keys = 0;
  std::ranges::fill(call.result<std::uint64_t>(0), ++keys);
}

void fail_if(const CustomCall& call) {
  if (call.argument<bool>(0)[0]) reject("{}", as_text(call.argument_buffer(1).bytes));
}

}  // namespace

std::optional<Builtin> find_builtin(std::string_view target, std::string_view platform) {
  if (platform == "cuda") return find_cusolver_target(target);
  if (platform != "cpu") return std::nullopt;
  if (target == sort_order_target) return Builtin{find_sort_order};
  if (target == least_indices_target) return Builtin{find_least_indices};
  if (target == fail_if_target) return Builtin{fail_if};
  if (target == next_seed_target) return Builtin{give_next_seed};
  return target.starts_with("lapack_") ? find_lapack_target(target) : find_special_function(target);
}

}  // namespace pjrun::kernels
