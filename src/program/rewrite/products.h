#pragma once

#include "program/bytecode/module.h"
#include "program/wrapper.h"

namespace pjrun::bytecode {

/// Rewrites real matrix products and convolutions. Inside a kernel XLA has good code only for
/// products with a vector and for tiny matrices, and outside one its library is behind JAX's.
void rewrite_products(Module& module, Products method);

}  // namespace pjrun::bytecode
