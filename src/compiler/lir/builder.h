#pragma once

#include <functional>
#include <optional>
#include <unordered_map>

#include "compiler/lir/lir.h"

namespace pjrun::lir {

/// Writes a function. It folds constants, and reuses an instruction that is there already.
class Builder {
 public:
  /// With `hoists`, an instruction that does not depend on the loop around it goes before that
  /// loop.
  explicit Builder(Function& function, bool hoists = false);

  const Instruction& operator[](Id id) const { return function_[id]; }
  Type type_of(Id id) const { return function_[id].type; }
  /// Whether code that is written now may use it.
  bool is_visible(Id id) const;
  /// Changes whenever memory may have.
  std::uint32_t memory_version() const { return memory_version_; }

  /// Adds it as it is, unless it is there already.
  Id add(Instruction instruction);

  /// Begins a group. Instructions join it when `set_member` says so.
  std::uint32_t add_group(Shape shape);
  /// For the next instruction alone.
  void set_member(Membership member) { member_ = member; }

  Id parameter(std::size_t index);
  Id symbol(std::string name);
  Id constant(Scalar value, int lanes = 1);
  Id index(std::int64_t value) { return constant(Scalar::integer(ElementType::int64, value)); }
  /// If it is a constant with one value in all lanes.
  std::optional<Scalar> constant_of(Id id) const;

  /// A scalar among vectors is repeated. Only a conversion needs to be told its result's type.
  Id apply(ScalarOp op, std::vector<Id> operands, std::optional<ElementType> result = {});
  /// A step of a reduction. Unlike `apply`, it keeps the 0 that a sum starts from, which turns a
  /// negative zero positive.
  Id accumulate(ScalarOp op, Id total, Id term);
  /// `pointer` plus `index` times `bytes`. The index may be any signed integer.
  Id offset(Id pointer, Id index, std::int64_t bytes);
  Id offset(Id pointer, std::int64_t bytes) { return offset(pointer, index(bytes), 1); }

  Id splat(Id value, int lanes);
  Id shuffle(std::vector<Id> sources, std::vector<std::int64_t> lanes);
  Id extract(Id vector, int lane);

  Id load(Type type, Id pointer, std::int64_t bytes, Extent extent);
  void store(Id pointer, std::int64_t bytes, Id value);
  void call(std::string name, std::vector<Id> arguments);

  Id variable(Type type) { return add({Kind::variable, type}); }
  Id read(Id variable) { return add({Kind::read, type_of(variable), {variable}}); }
  void write(Id variable, Id value) { add({Kind::write, type_of(variable), {variable, value}}); }

  /// The body calls `continue_if` once.
  void loop(const std::function<void()>& body);
  void continue_if(Id condition) { add({Kind::continue_if, {}, {condition}}); }
  /// For each index from `start` up to `end`, of which there must be at least one.
  void for_range(Id start, Id end, const std::function<void(Id)>& body);
  void branch(Id index, std::size_t count, const std::function<void(std::size_t)>& body);

 private:
  struct Scope {
    Block* block;
    /// Tells it from earlier scopes of the same depth.
    std::uint32_t serial;
  };
  struct Placement {
    std::uint32_t depth;
    std::uint32_t serial;
    /// For a load, the state of memory that it saw.
    std::uint32_t version;
  };

  std::uint32_t version_for(const Instruction& instruction) const;
  Id append(Instruction instruction);
  Block build_block(const std::function<void()>& body);

  Function& function_;
  bool hoists_;
  std::vector<Scope> scopes_;
  std::uint32_t scope_count_ = 0;
  std::vector<Placement> placements_;
  std::unordered_map<std::size_t, Id> known_;
  std::uint32_t memory_version_ = 0;
  std::uint32_t call_count_ = 0;
  Membership member_;
};

}  // namespace pjrun::lir
