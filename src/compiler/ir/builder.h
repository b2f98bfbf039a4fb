#pragma once

#include <functional>
#include <initializer_list>
#include <unordered_map>

#include "compiler/ir/ir.h"

namespace pjrun::ir {

/// Writes a function. Each op is verified and simplified as it is added. An op that is there
/// already is reused, and one that does not depend on the loop around it goes before that loop.
class Builder {
 public:
  explicit Builder(Function& function) : function_(function), scopes_{{&function.body}} {}

  /// Of the function itself, even from inside one of its regions.
  Value add_argument(Type type) { return add_argument(std::move(type), 0); }
  Values add(Op op, std::vector<Type> results);

  Value constant(Type type, SharedBytes literal);
  Value splat(const Shape& shape, Scalar value);
  /// With the shape and the element type of `model`.
  Value splat_like(Value model, double value);
  Value iota(Type type, std::int64_t axis);

  /// Only a conversion needs to be told its result's type.
  Value apply(ScalarOp op, Values operands, std::optional<ElementType> result = {});
  Value convert(Value x, ElementType element) { return apply(ScalarOp::convert, {x}, element); }
  Value select(Value condition, Value a, Value b) {
    return apply(ScalarOp::select, {condition, a, b});
  }
  /// Applies a combiner to arrays of one shape.
  Values apply(const Function& combiner, const Values& arguments);

  Value view(Value x, const Shape& shape, IndexMap map);
  /// `axes` says where each of x's axes goes. One of size 1 is repeated.
  Value broadcast(Value x, const Shape& shape, const Shape& axes = {});
  Value transpose(Value x, const Shape& permutation);
  /// `count` elements along one axis.
  Value slice(Value x, std::size_t axis, std::int64_t start, std::int64_t count);
  Value reshape(Value x, const Shape& shape);
  Value concatenate(const Values& parts, std::int64_t axis);
  Value copy(Value x);

  /// These reduce all but the first `kept_axes`.
  Values reduce(Values inputs, const Values& initial, std::size_t kept_axes,
                std::shared_ptr<const Function> combiner);
  Value reduce(Value input, Value initial, std::size_t kept_axes, ScalarOp op);
  Value dot(Value a, Value b, std::size_t kept_axes);

  /// `body` takes the carried values and gives the next ones. It calls `continue_if` once.
  Values loop(const Values& initial, const std::function<Values(const Values&)>& body);
  void continue_if(Value condition);
  Values branch(Value index, std::size_t count, const std::function<Values(std::size_t)>& body);

  /// That of the ops that are added from now on, unless they have their own.
  Origin origin;

 private:
  struct Scope {
    Region* region;
    bool is_loop = false;
    /// The keys of its ops in `known_`.
    std::vector<std::size_t> hashes;
  };

  Value add_argument(Type type, std::size_t depth);
  Values place(Op op, std::vector<Type> results);
  std::size_t depth_for(const Op& op) const;
  Region build_region(const std::vector<Type>& arguments, bool is_loop,
                      const std::function<Values(const Values&)>& body);

  Function& function_;
  std::vector<Scope> scopes_;
  /// For each value, the index of its scope.
  std::vector<std::size_t> depths_;
  std::unordered_multimap<std::size_t, const Op*> known_;
};

/// The combiner that applies one op.
std::shared_ptr<const Function> make_combiner(ScalarOp op, ElementType element);

}  // namespace pjrun::ir
