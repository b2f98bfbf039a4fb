#pragma once

#include "compiler/import/source_op.h"

// Matmuls and convolutions. Each is a dot of two views that have an element for every
// multiplication.

namespace pjrun::import {

/// A dot, which may also be of booleans.
Value sum_products(ir::Builder& builder, Value a, Value b, std::size_t kept_axes);
/// Of the op's two operands. A complex product is four real ones.
Values multiply_parts(const SourceOp& source, const std::function<Value(Value, Value)>& multiply);

Values import_convolution(const SourceOp& source);

}  // namespace pjrun::import
