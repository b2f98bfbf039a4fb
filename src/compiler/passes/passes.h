#pragma once

#include "compiler/ir/ir.h"
#include "plan/target.h"

// The passes over the array IR. compile.cpp lists them in order.

namespace pjrun::passes {

/// Removes ops, and values that loops carry, that no result or side effect depends on.
void remove_dead_code(ir::Function& function);

/// Takes out of each loop the values that it never changes, unrolls short loops, and folds what
/// that makes constant.
void simplify(ir::Function& function, const CpuTarget& target);

/// Replaces LAPACK's `eigh` and SVD of small matrices with loops, where that changes no result.
void inline_decompositions(ir::Function& function, const CpuTarget& target);

/// Computes an array such as [n, n, 3] as three planes, whose rows fill vectors, unless it comes
/// from one that is stored the other way.
void move_short_axes(ir::Function& function, const CpuTarget& target);

/// Turns a reduction of a few terms into elementwise ops, which fuse with their neighbours. Cuts a
/// very long one into blocks, which read memory in order and which threads can share.
void reshape_reductions(ir::Function& function, const CpuTarget& target);

/// Arranges for scatters to work in place: reads of the old array come first, and an array that a
/// loop fills needs no start.
/// An update of a tiny array becomes a select, so that the array can stay in registers.
void prepare_updates(ir::Function& function, const CpuTarget& target);

/// Decides which ops are written out element by element, with their results in registers. The rest
/// become loops over memory. From here on the function is changed in place.
void choose_unrolling(ir::Function& function, const CpuTarget& target);

/// Gives a copy of its own to each op that overwrites a buffer or must fill a certain one.
void insert_copies(ir::Function& function, const CpuTarget& target);

/// Decides which values are stored, and which are computed inside the loops that read them.
void fuse(ir::Function& function, const CpuTarget& target);

/// Gives each stored value its buffer. A copy shares its source's, and so costs nothing, wherever
/// the two are never alive at once.
void plan_buffers(ir::Function& function, const CpuTarget& target);

}  // namespace pjrun::passes
