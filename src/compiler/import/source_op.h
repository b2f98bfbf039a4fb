#pragma once

#include <functional>
#include <span>

#include "compiler/ir/builder.h"
#include "stablehlo/bytecode/properties.h"

// What the files of this folder share. Each has the handlers for one family of ops.

namespace pjrun::import {

using ir::ScalarOp;
using ir::Value;
using ir::Values;

/// The arrays that stand for one StableHLO value: two for a complex one, and none for a token.
using Parts = Values;

/// A StableHLO op that is being imported.
struct SourceOp {
  ir::Builder& builder;
  const bytecode::Module& module;
  const bytecode::Op& op;
  bytecode::Properties properties;
  std::vector<Parts> operands;
  /// Those of the parts of all its results.
  std::vector<ir::Type> results;
  /// Imports one of its regions, which must work on scalars.
  std::function<std::shared_ptr<const ir::Function>(std::size_t)> combiner;

  /// An operand that is not complex.
  Value operand(std::size_t index) const;
  /// The parts of some operands, in a row.
  Values parts_of(std::size_t first, std::size_t count) const;
  const Shape& result_shape() const { return results.at(0).shape; }
  /// As StableHLO has it.
  bytecode::TensorType declared_type(bytecode::ValueId value) const;

  /// Calls `make` for each part of the result, with that part of each operand.
  Values for_each_part(const std::function<Value(const Values&)>& make) const;
};

/// It gives the parts of all the op's results.
using Handler = Values (*)(const SourceOp&);
/// By the op's name with no version.
using Handlers = std::vector<std::pair<std::string_view, Handler>>;

Handlers elementwise_handlers();
Handlers movement_handlers();
Handlers indexing_handlers();
Handlers reduction_handlers();
Handlers contraction_handlers();
Values import_custom_call(const SourceOp& source);
/// A handler whose results are all zeros.
Values zeros(const SourceOp& source);

/// The element type of each part.
ElementType part_type(ElementType element);

/// Between a value's parts and the one array that holds them in memory.
Value interleave(ir::Builder& builder, const Parts& parts);
Parts split_parts(ir::Builder& builder, Value stored, bool is_complex);

struct Padding {
  std::int64_t low = 0;
  std::int64_t high = 0;
  /// Between each two elements.
  std::int64_t interior = 0;
};
/// Negative padding removes elements.
Value pad(ir::Builder& builder, Value x, Value fill, std::span<const Padding> padding);

}  // namespace pjrun::import
