#include "stablehlo/rewrite/replication.h"

#include <algorithm>

#include "stablehlo/bytecode/xla_targets.h"
#include "stablehlo/rewrite/tensor_ops.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

Tensor replicated(const Tensor& x) {
  Module& module = x.graph().module();
  const Tensor result = custom_call("Sharding", {x}, {x.type()})[0];
  Op& call = x.graph().last_op();
  const AttributeId none = make_array(module, {});
  become(module, call, call.name,
         {{"api_version", make_enum(module, AttributeCode::api_version, original_call_version)},
          {"backend_config", make_string(module, "")},
          {"operand_layouts", none},
          {"result_layouts", none}});
  // Shardy takes a call with this attribute as a constraint that gives every device the whole
  // array.
  const std::string sharding =
      std::format("#sdy.sharding_per_value<[<mesh<[]>, [{}]>]>",
                  join(std::vector<std::string>(x.shape().size(), "{}"), ", "));
  set_frontend_attributes(module, call, {{{"xla.sdy.sharding", sharding}}});
  return result;
}

}  // namespace

std::optional<Tensors> replicate_if_unsound(Graph& graph, Op& op) {
  const auto has_gaps = [&] {
    return std::ranges::any_of(Properties(graph.module(), op).integers("interior_padding"),
                               [](std::int64_t gap) { return gap != 0; });
  };
  if (!op.is("select_and_scatter_v1") && !(op.is("pad_v1") && has_gaps())) return std::nullopt;
  return Tensors{replicated(graph.keep(op).at(0))};
}

}  // namespace pjrun::bytecode
