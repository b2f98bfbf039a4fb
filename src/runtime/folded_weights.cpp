#include "runtime/folded_weights.h"

#include <array>
#include <limits>
#include <ranges>

#include "engines/with_constants.h"
#include "runtime/loader.h"
#include "support/hash.h"
#include "support/text.h"

namespace pjrun {

engine::SharedValue FoldedWeights::shared_with_other_shapes(const engine::SharedValue& value) {
  const std::string type = to_string(value->type);
  std::weak_ptr<const engine::Value>& known = computed_[digest(
      std::array<std::string_view, 2>{type, engine::to_constant(value).bytes.view()})];
  if (engine::SharedValue same = known.lock()) return same;
  known = value;
  return value;
}

Program FoldedWeights::fold(const CompileRequest& request, bool has_other_shapes) {
  const Leaves& inputs = request.program.info().signature.inputs;
  std::vector<std::optional<LiftedConstant>> constants(weights_.size());
  for (std::size_t i = 0; i < weights_.size(); ++i) {
    if (!weights_[i]) continue;
    require_exact_weight(inputs, i, *weights_[i]);
    constants[i] = engine::to_constant(weights_[i]);
  }

  const bool is_direct = reason_for_pjrt(request).empty();
  const bool is_self_contained = request.target && request.target->is_self_contained;
  Folding folding = {.may_widen = request.device.platform() == "cpu",
                     .lays_out_matmuls = is_direct && !is_self_contained};
  if (is_self_contained) folding.largest_constant_bytes = std::numeric_limits<std::size_t>::max();
  folding.evaluate = [&](std::string code, std::span<const LiftedConstant> arguments) {
    const Program program{SharedBytes(std::move(code))};
    const auto values =
        arguments | std::views::transform(engine::to_value) | std::ranges::to<std::vector>();
    const LoadOptions options = {.engine = is_direct ? Engine::automatic : Engine::pjrt};
    const LoadedCode loaded =
        load_code({program, request.device, options, request.runtime, request.cache}, nullptr);
    std::vector<LiftedConstant> results;
    for (const engine::SharedValue& result : loaded.executable->launch(values)) {
      const engine::SharedValue on_host = engine::moved_to(result, {});
      results.push_back(
          engine::to_constant(has_other_shapes ? shared_with_other_shapes(on_host) : on_host));
    }
    return results;
  };
  return request.program.fold(constants, folding);
}

}  // namespace pjrun
