#pragma once

#include "program/bytecode/module.h"
#include "program/entry_point.h"

namespace pjrun::bytecode {

/// Whether it is a reduction that only adds float32 or float64 values.
bool is_plain_sum(const Module& module, const Op& op);

Workload measure_workload(const Module& module);

}  // namespace pjrun::bytecode
