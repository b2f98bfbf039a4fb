#include "stablehlo/rewrite/graph.h"

#include <ranges>
#include <unordered_map>

#include "stablehlo/rewrite/tensor_ops.h"
#include "support/text.h"

namespace pjrun::bytecode {
namespace {

std::vector<ValueId> ids_of(const Tensors& tensors) {
  return tensors | std::views::transform(&Tensor::id) | std::ranges::to<std::vector>();
}

class Rewriter {
 public:
  Rewriter(Module& module, const Rewrite& rewrite) : module_(module), rewrite_(rewrite) {}

  void run(Region& region) {
    std::vector<Op> ops;
    for (Op& op : region.ops) {
      for (ValueId& operand : op.operands) {
        if (const auto entry = replacements_.find(operand); entry != replacements_.end())
          operand = entry->second;
      }
      for (Region& inner : op.regions) run(inner);
      Graph graph(module_, ops, op.location);
      const std::optional<Tensors> results = rewrite_(graph, op);
      if (!results) {
        ops.push_back(std::move(op));
        continue;
      }
      if (results->size() != op.results.size())
        reject("the bytecode is damaged: {} has {} results", printable(op.name), op.results.size());
      for (const auto& [old, result] : std::views::zip(op.results, *results))
        replacements_[old] = result.id();
    }
    region.ops = std::move(ops);
  }

 private:
  Module& module_;
  const Rewrite& rewrite_;
  std::unordered_map<ValueId, ValueId> replacements_;
};

}  // namespace

TensorType Tensor::type() const {
  std::optional<TensorType> type = tensor_type(graph_->module(), graph_->module().values[id_].type);
  if (!type)
    fail(ErrorCode::unimplemented, "it has a value that is not a tensor of JAX's element types");
  return std::move(*type);
}

std::vector<TensorType> types_of(const Tensors& tensors) {
  return tensors | std::views::transform(&Tensor::type) | std::ranges::to<std::vector>();
}

Tensors Graph::tensors(const std::vector<ValueId>& values) {
  Tensors list;
  for (const ValueId value : values) list.emplace_back(*this, value);
  return list;
}

Tensors Graph::add(std::string_view name, const Tensors& operands,
                   const std::vector<TensorType>& results,
                   const std::vector<AttributeId>& properties, std::vector<Region> regions) {
  std::vector<TypeId> types;
  for (const TensorType& result : results) types.push_back(make_tensor_type(module_, result));
  Op& op = builder().add(name, ids_of(operands), types, properties);
  op.regions = std::move(regions);
  return tensors(op.results);
}

Tensors Graph::keep(Op& op) {
  Op& kept = ops_->emplace_back(without_regions(op));
  kept.regions = std::move(op.regions);
  for (ValueId& result : kept.results) result = module_.add_value(module_.values[result].type);
  return tensors(kept.results);
}

Tensor Graph::full(const TensorType& type, double value) {
  if (type.element == ElementType::boolean)
    return convert(full({type.shape, ElementType::int8}, value), type.element);
  return {*this, builder().splat(make_tensor_type(module_, type), value)};
}

Tensor Graph::constant(const Array& values) {
  const TensorType type = {values.shape(), values.type().element()};
  return value("constant_v1", {}, type,
               {make_tensor(module_, make_tensor_type(module_, type), as_text(values.bytes()))});
}

Tensor Graph::iota(const Shape& shape, std::size_t axis) {
  return value("iota_v1", {}, {shape, ElementType::int32},
               {make_int64(module_, static_cast<std::int64_t>(axis))});
}

Region Graph::region(const std::vector<TensorType>& arguments,
                     const std::function<Tensors(const Tensors&)>& body) {
  Region region;
  for (const TensorType& type : arguments)
    region.arguments.push_back(module_.add_value(make_tensor_type(module_, type)));
  std::vector<Op>* outer = std::exchange(ops_, &region.ops);
  add("return_v1", body(tensors(region.arguments)), {});
  ops_ = outer;
  return region;
}

Tensors Graph::loop(std::int64_t count, Tensors state, const LoopBody& body,
                    std::int64_t max_unrolled) {
  if (count <= max_unrolled) {
    for (std::int64_t round = 0; round < count; ++round) state = body(index(round), state);
    return state;
  }
  state.push_back(index(0));
  const std::vector<TensorType> types = types_of(state);
  std::vector<Region> regions;
  regions.push_back(
      region(types, [&](const Tensors& now) { return Tensors{now.back() < index(count)}; }));
  regions.push_back(region(types, [&](const Tensors& now) {
    Tensors next = body(now.back(), {now.begin(), now.end() - 1});
    next.push_back(now.back() + 1);
    return next;
  }));
  state = add("while_v1", state, types, {}, std::move(regions));
  state.pop_back();
  return state;
}

void rewrite_ops(Module& module, const Rewrite& rewrite) {
  Rewriter rewriter(module, rewrite);
  // A rewrite may look up functions, so their list stays in place.
  for (Op& function : module.body()) {
    for (Region& region : function.regions) rewriter.run(region);
  }
}

}  // namespace pjrun::bytecode
