#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/index_map.h"
#include "compiler/ir/scalar.h"
#include "plan/call_site.h"
#include "stablehlo/source_origin.h"
#include "support/file.h"

// The array IR. A program is one function, in SSA form, of arrays with fixed shapes. It has no
// calls, tuples, tokens or complex numbers, and only the few ops below.

namespace pjrun::ir {

struct Type {
  ElementType element;
  Shape shape;

  std::int64_t count() const { return count_elements(shape); }
  std::int64_t element_bytes() const { return static_cast<std::int64_t>(byte_size(element)); }
  std::int64_t bytes() const { return count() * element_bytes(); }
  bool operator==(const Type&) const = default;
};

enum class Opcode : std::uint8_t {
  /// `literal` has every element, or one for all of them.
  constant,
  /// Counts along `axis`.
  iota,
  /// Applies `scalar_op` to operands of one shape.
  elementwise,
  /// result[i] = operand[map(i)].
  view,
  /// The same elements in the same order.
  reshape,
  /// Joins its operands along `axis`.
  concatenate,
  /// (source, offsets...). Like a view, but offsets[k][i] is added to the index along axis
  /// `offset_axes[k]`. Whoever makes the op keeps that index in range.
  gather,
  /// (targets..., updates..., mask, offsets...). In row-major order, each update whose mask is set
  /// goes to the element that a gather would read. `combiner` joins the two, if there is one.
  scatter,
  /// (inputs..., initial values...). Removes the last axes with `combiner`.
  reduce,
  /// (a, b). Multiplies operands of one shape, and sums the last axes.
  dot,
  /// The same value in a buffer of its own.
  copy,
  /// Its region starts with the operands as arguments, and repeats with its own results. The
  /// loop's results are the arguments of the round that stops.
  loop,
  /// (condition). Stops the loop that it is in, if the condition is false.
  continue_if,
  /// (index). Runs one region. An index that is out of range picks the last.
  branch,
  custom_call,
  /// Applies the function of its `batch` to each entry of a batch.
  map,
  /// An array whose elements are all written before any is read.
  uninitialized,
};

/// Where a value is while the program runs.
enum class Home : std::uint8_t {
  /// Nowhere: each reader computes the elements that it needs.
  fused,
  /// Each element is a value of the low-level IR.
  registers,
  memory,
  registers_and_memory,
};

struct Buffer {
  enum class Area : std::uint8_t { workspace, argument, result };
  Area area = Area::workspace;
  /// In the workspace, the offset in bytes. Otherwise, which argument or result.
  std::int64_t place = 0;

  bool operator==(const Buffer&) const = default;
};

struct Op;
class Function;

struct ValueNode {
  /// Dense within a function, for tables.
  std::uint32_t id;
  Type type;
  /// Null for a region's argument.
  Op* definition = nullptr;
  Home home = Home::fused;
  Buffer buffer;
  /// In a map's function, how many entries it holds at once, as a last axis that its type leaves
  /// out. One, if it is the same for all of them.
  int lanes = 1;

  std::int64_t stored_bytes() const { return type.bytes() * lanes; }
  bool is(Opcode opcode) const;
  bool in_registers() const {
    return home == Home::registers || home == Home::registers_and_memory;
  }
  bool in_memory() const { return home == Home::memory || home == Home::registers_and_memory; }
  const Shape& shape() const { return type.shape; }
  std::size_t rank() const { return type.shape.size(); }
  std::int64_t count() const { return type.count(); }
  ElementType element() const { return type.element; }
};

using Value = ValueNode*;
using Values = std::vector<Value>;

/// It may use the values that are defined before it in the regions around it.
struct Region {
  Values arguments;
  std::vector<Op*> ops;
  Values results;
};

struct CustomCall {
  CallSite site;
  bool has_side_effect = false;
  /// For each result, the operand whose buffer the handler expects it to be.
  std::vector<std::optional<std::size_t>> aliases;
};

struct Batch;

/// Null for an op that a pass made from no other.
using Origin = std::shared_ptr<const SourceOrigin>;

struct Op {
  Opcode opcode;
  Values operands;
  ScalarOp scalar_op = ScalarOp::add;
  std::int64_t axis = 0;
  IndexMap map;
  Shape offset_axes;
  SharedBytes literal;
  /// Takes the values so far and then the new ones. It only has constants, views and
  /// elementwise ops, each of one element.
  std::shared_ptr<const Function> combiner;
  std::shared_ptr<const CustomCall> call;
  std::shared_ptr<Batch> batch;
  std::vector<Region> regions;
  Values results;

  /// Whether it is written out element by element, and not as a loop nest.
  bool is_unrolled = false;
  /// Where several values are stored by one loop nest, each of their ops names the last of them.
  Op* stored_with = nullptr;
  Origin origin;

  Value result() const { return results[0]; }
  /// A value that has an element for each step of its work.
  Value domain() const {
    if (opcode == Opcode::scatter) return operands[results.size()];
    return opcode == Opcode::reduce || opcode == Opcode::dot ? operands[0] : result();
  }
  /// Of a gather or a scatter.
  std::span<const Value> offsets() const { return std::span(operands).last(offset_axes.size()); }
};

inline bool ValueNode::is(Opcode opcode) const {
  return definition != nullptr && definition->opcode == opcode;
}

/// Owns its ops and values, which never move.
class Function {
 public:
  Function() = default;
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): a deque's may throw
  Function(Function&&) = default;
  Function& operator=(Function&&) = default;

  Value add_value(Type type, Op* definition = nullptr);
  /// The caller puts it in a region.
  Op& add_op(Op op, std::vector<Type> results);
  std::size_t value_count() const { return values_.size(); }

  Region body;
  /// How many entries of a batch it computes at once.
  int lanes = 1;

 private:
  std::deque<ValueNode> values_;
  std::deque<Op> ops_;
};

/// In place of a batch's axis, for an array that all the entries read whole.
inline constexpr std::int64_t shared_by_all = -1;

struct Batch {
  /// Its arguments and results lack the batch's axis. Where the test of one of its loops differs
  /// among the entries, a round changes nothing for those that fail it.
  Function function;
  std::int64_t size;
  /// How many entries are computed at once. No more than `size`.
  int lanes;
  /// Whether it takes long enough for threads to share it.
  bool is_long;
  Shape operand_axes;
  Shape result_axes;
};

/// The same list with one item left out, unless the index is `shared_by_all`.
template <class List>
List without(List list, std::int64_t index) {
  if (index != shared_by_all) list.erase(list.begin() + index);
  return list;
}

std::vector<Type> types_of(std::span<const Value> values);

/// The `continue_if` of a loop.
const Op& test_of(const Op& loop);

/// What a view looks at, or else the value itself. No view looks at another.
inline Value source_of(Value value) {
  return value->is(Opcode::view) ? value->definition->operands[0] : value;
}
/// The same, through reshapes too.
Value underlying(Value value);
/// Where each of a value's elements is among those of `source_of` it.
Affine positions_in_source(Value value);

/// The one element of a constant that is the same throughout.
std::optional<Scalar> splat_of(Value value);
/// Whether it is a constant whose elements differ, and which so has an address.
inline bool is_table(Value value) { return value->is(Opcode::constant) && !splat_of(value); }
/// The narrow type that the value was widened from, or else its own.
ElementType type_before_widening(Value value);
/// Of a constant.
Scalar element_of(Value constant, std::int64_t position);

/// The op of a combiner of one pair, if it is one that may combine them in any order.
std::optional<ScalarOp> reorderable_op(const Function& combiner);

/// Runs a combiner on values of any kind. `make` is given a Scalar, or else an op, its result's
/// type and its operands.
template <class T, class Make>
std::vector<T> apply_combiner(const Function& combiner, const std::vector<T>& arguments,
                              const Make& make) {
  std::vector<T> known(combiner.value_count());
  const auto all_known = [&](const Values& values) {
    std::vector<T> found;
    for (const Value value : values) found.push_back(known[value->id]);
    return found;
  };
  for (std::size_t i = 0; i < arguments.size(); ++i)
    known[combiner.body.arguments.at(i)->id] = arguments[i];
  for (const Op* op : combiner.body.ops) {
    T& result = known[op->result()->id];
    if (op->opcode == Opcode::constant) result = make(element_of(op->result(), 0));
    if (op->opcode == Opcode::view) result = known[op->operands[0]->id];
    if (op->opcode == Opcode::elementwise)
      result = make(op->scalar_op, op->result()->element(), all_known(op->operands));
  }
  return all_known(combiner.body.results);
}

/// Joins lambdas into one function object.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

/// Visits each op, and then the ops inside it.
template <class Visit>
void walk(const Region& region, const Visit& visit) {
  for (Op* op : region.ops) {
    visit(*op);
    for (const Region& inner : op->regions) walk(inner, visit);
  }
}

/// Visits what an op reads, inside its regions too.
template <class Visit>
void for_each_read(const Op& op, const Visit& visit) {
  for (const Value operand : op.operands) visit(operand);
  for (const Region& region : op.regions) {
    for (const Op* inner : region.ops) for_each_read(*inner, visit);
    for (const Value result : region.results) visit(result);
  }
}

/// Throws if an op does not fit its operands, or uses a value that is not defined before it.
void verify(const Function& function);
std::string to_text(const Function& function);
std::string to_text(const Type& type);
std::string_view name_of(Opcode opcode);

}  // namespace pjrun::ir
