#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "compiler/codegen/loop_nest.h"

// Follows each result back through the ops that are fused into it, carrying the index of the
// element that is wanted. Where that index would cross from one part of a concatenation into the
// next, the box of loops is cut there, and each piece becomes a nest of its own.

namespace pjrun::codegen {
namespace {

using ir::Op;
using ir::Opcode;
using ir::Value;

/// An index along one axis: a function of the loops' indices, plus nodes times factors.
struct Index {
  Affine affine;
  std::map<NodeId, std::int64_t> terms;

  void add(const Index& other, std::int64_t factor) {
    affine.add(other.affine, factor);
    for (const auto& [node, own] : other.terms) terms[node] += factor * own;
  }
  auto operator<=>(const Index&) const = default;
};

using Indices = std::vector<Index>;

struct Box {
  Shape starts;
  Shape extents;
};

struct Cut {
  std::size_t axis;
  /// Counted from the box's start.
  std::set<std::int64_t> points;
};

/// Where each part of a concatenation starts, and where the last ends.
using Boundaries = std::map<const Op*, Shape>;

class NestBuilder {
 public:
  NestBuilder(std::span<const Op* const> ops, const Box& box, Boundaries& boundaries)
      : leader_(ops[0]->stored_with), boundaries_(boundaries) {
    nest_.extents = box.extents;
    nest_.kept_axes = box.extents.size();
    Indices step;
    for (const Affine& axis : ir::normalized(ir::identity_map(box.extents.size()), box.extents))
      step.push_back({{box.starts[step.size()], axis.strides}});
    for (const Op* op : ops) {
      if (op->opcode == Opcode::scatter) {
        add_scatter(*op, step);
      } else if (op->opcode == Opcode::reduce || op->opcode == Opcode::dot) {
        add_reduction(*op, step);
      } else {
        nest_.results.push_back(
            {access(Node::Kind::target, op->result(), step), element(op->result(), step)});
      }
    }
  }

  const std::optional<Cut>& cut() const { return cut_; }

  BoundNest finish() && {
    nest_.buffer_count = buffers_.size();
    add_lanes();
    collapse_axes(nest_);
    return {std::move(nest_), std::move(buffers_)};
  }

 private:
  NodeId add(Node node) {
    const auto [entry, is_new] = known_nodes_.try_emplace(node, nest_.nodes.size());
    if (is_new) nest_.nodes.push_back(std::move(node));
    return entry->second;
  }

  /// They become the last of the kept axes.
  void add_lanes() {
    int lanes = 1;
    for (Node& node : nest_.nodes) {
      if (!node.has_position()) continue;
      const int own = node.is_access() ? buffers_[node.number].value->lanes : 1;
      node.position.offset *= own;
      for (Shape* steps : {&node.position.strides, &node.factors}) {
        for (std::int64_t& step : *steps) step *= own;
      }
      node.position.strides.insert(node.position.strides.begin() + nest_.kept_axes,
                                   own > 1 ? 1 : 0);
      lanes = std::max(lanes, own);
    }
    for (BufferReference& buffer : buffers_) buffer.bytes *= buffer.value->lanes;
    nest_.extents.insert(nest_.extents.begin() + nest_.kept_axes++, lanes);
  }

  NodeId constant(ir::Scalar value) { return add({Node::Kind::constant, value.type, value.bits}); }
  NodeId apply(ScalarOp op, ElementType type, std::vector<NodeId> operands) {
    return add({Node::Kind::arithmetic, type, 0, op, std::move(operands)});
  }

  std::vector<NodeId> combine(const ir::Function& combiner, const std::vector<NodeId>& arguments) {
    return ir::apply_combiner(
        combiner, arguments,
        ir::Overloaded{[&](ir::Scalar value) { return constant(value); },
                       [&](ScalarOp op, ElementType type, std::vector<NodeId> x) {
                         return apply(op, type, std::move(x));
                       }});
  }

  NodeId at_position(Node node, const Index& position) {
    node.position = position.affine;
    for (const auto& [term, factor] : position.terms) {
      node.operands.push_back(term);
      node.factors.push_back(factor);
    }
    return add(std::move(node));
  }

  Index origin(std::int64_t offset = 0) const { return {{offset, Shape(nest_.rank())}}; }

  NodeId access(Node::Kind kind, Value value, std::span<const Index> indices) {
    Index position = origin();
    for (const auto& [index, stride] :
         std::views::zip(indices, ir::row_major_strides(value->shape())))
      position.add(index, stride);
    // The buffer's address takes in the first offset, so that nests that differ only there are
    // equal.
    const auto [entry, is_new] = buffer_numbers_.try_emplace(value->id, buffers_.size());
    if (is_new) buffers_.push_back({value, position.affine.offset * value->type.element_bytes()});
    position.affine.offset -= buffers_[entry->second].bytes / value->type.element_bytes();
    return at_position({kind, value->element(), entry->second}, position);
  }

  /// The indices into the source of a view or a gather, or into the target of a scatter.
  Indices mapped(const Op& op, const Indices& indices) {
    Indices inner;
    for (const Affine& axis : op.map) {
      Index& index = inner.emplace_back(origin(axis.offset));
      for (const auto& [outer, stride] : std::views::zip(indices, axis.strides)) {
        if (stride != 0) index.add(outer, stride);
      }
    }
    for (const auto [offset, axis] : std::views::zip(op.offsets(), op.offset_axes))
      ++inner[axis].terms[element(offset, indices)];
    return inner;
  }

  void request_cut(const Affine& index, std::span<const std::int64_t> boundaries) {
    const auto stride = std::ranges::find_if(index.strides, [](std::int64_t s) { return s != 0; });
    Cut cut = {static_cast<std::size_t>(stride - index.strides.begin())};
    for (const std::int64_t boundary : boundaries) {
      cut.points.insert(*stride > 0 ? (boundary - index.offset + *stride - 1) / *stride
                                    : (index.offset - boundary) / -*stride + 1);
    }
    if (!cut_) cut_ = std::move(cut);
  }

  NodeId element_of_part(const Op& op, Indices indices) {
    const auto [entry, is_new] = boundaries_.try_emplace(&op, Shape{0});
    Shape& starts = entry->second;
    for (std::size_t i = 0; is_new && i < op.operands.size(); ++i)
      starts.push_back(starts.back() + op.operands[i]->shape()[op.axis]);
    Affine& index = indices[op.axis].affine;
    const auto [least, greatest] = ir::bounds_of(index, nest_.extents);
    const auto after_first = std::ranges::upper_bound(starts, least);
    const auto after_last = std::ranges::upper_bound(starts, greatest);
    if (after_first != after_last) {
      request_cut(index, {after_first, after_last});
      return constant({op.result()->element(), 0});
    }
    index.offset -= after_first[-1];
    return element(op.operands[after_first - starts.begin() - 1], indices);
  }

  NodeId compute(Value value, const Indices& indices) {
    const Op* op = value->definition;
    const bool is_computed_here = op != nullptr && op->stored_with == leader_;
    if (is_table(value) || (value->home != ir::Home::fused && !is_computed_here))
      return access(Node::Kind::load, value, indices);
    switch (op->opcode) {
      case Opcode::constant: return constant(element_of(value, 0));
      case Opcode::iota:
        return at_position({Node::Kind::index, value->element()}, indices[op->axis]);
      case Opcode::concatenate: return element_of_part(*op, indices);
      case Opcode::copy: return element(op->operands[0], indices);
      case Opcode::elementwise:
        return apply(op->scalar_op, value->element(), elements(op->operands, indices));
      default: return element(op->operands[0], mapped(*op, indices));
    }
  }

  NodeId element(Value value, const Indices& indices) {
    std::map<std::uint32_t, NodeId>& known = known_elements_[indices];
    if (const auto entry = known.find(value->id); entry != known.end()) return entry->second;
    return known[value->id] = compute(value, indices);
  }

  std::vector<NodeId> elements(std::span<const Value> values, const Indices& indices) {
    std::vector<NodeId> nodes;
    for (const Value value : values) nodes.push_back(element(value, indices));
    return nodes;
  }

  void add_scatter(const Op& op, const Indices& step) {
    const std::size_t count = op.results.size();
    const Indices indices = mapped(op, step);
    std::vector<NodeId> targets;
    for (const Value result : op.results)
      targets.push_back(access(Node::Kind::target, result, indices));
    std::vector<NodeId> values = elements(std::span(op.operands).subspan(count, count), step);
    if (op.combiner) {
      values.insert_range(values.begin(), targets);
      values = combine(*op.combiner, values);
    }
    const Value mask = op.operands[2 * count];
    for (std::size_t i = 0; i < count; ++i) {
      // A mask that is one constant is true, or the op would be gone.
      if (!splat_of(mask))
        values[i] = apply(ScalarOp::select, op.results[i]->element(),
                          {element(mask, step), values[i], targets[i]});
      nest_.results.push_back({targets[i], values[i]});
    }
  }

  void add_reduction(const Op& op, const Indices& step) {
    const bool is_dot = op.opcode == Opcode::dot;
    const std::size_t count = op.results.size();
    const ElementType type = op.result()->element();
    nest_.kept_axes = op.result()->rank();
    nest_.is_reduction = true;
    nest_.combine = is_dot ? ScalarOp::add : reorderable_op(*op.combiner);
    std::vector<NodeId> values = elements(std::span(op.operands).first(is_dot ? 2 : count), step);
    if (is_dot) values = {apply(ScalarOp::multiply, type, values)};
    if (!nest_.combine) {
      for (std::size_t i = 0; i < count; ++i)
        values.insert(values.begin() + i,
                      add({Node::Kind::accumulator, op.results[i]->element(), i}));
      values = combine(*op.combiner, values);
    }
    for (std::size_t i = 0; i < count; ++i) {
      nest_.results.push_back({access(Node::Kind::target, op.results[i], step), values[i],
                               is_dot ? constant({type, 0}) : element(op.operands[count + i], {})});
    }
  }

  const Op* leader_;
  Boundaries& boundaries_;
  LoopNest nest_;
  std::vector<BufferReference> buffers_;
  std::map<std::uint32_t, std::size_t> buffer_numbers_;
  std::map<Node, NodeId> known_nodes_;
  std::map<Indices, std::map<std::uint32_t, NodeId>> known_elements_;
  std::optional<Cut> cut_;
};

}  // namespace

std::vector<BoundNest> build_nests(std::span<const Op* const> ops) {
  const Shape& domain = ops[0]->domain()->shape();
  std::vector<Box> boxes = {{Shape(domain.size()), domain}};
  std::vector<BoundNest> nests;
  Boundaries boundaries;
  for (std::size_t next = 0; next < boxes.size(); ++next) {
    const Box box = boxes[next];
    NestBuilder builder(ops, box, boundaries);
    if (!builder.cut()) {
      nests.push_back(std::move(builder).finish());
      continue;
    }
    auto [axis, points] = *builder.cut();
    points.insert({0, box.extents[axis]});
    for (const auto [start, end] : points | std::views::pairwise) {
      Box& piece = boxes.emplace_back(box);
      piece.starts[axis] += start;
      piece.extents[axis] = end - start;
    }
  }
  return nests;
}

}  // namespace pjrun::codegen
