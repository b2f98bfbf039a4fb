#pragma once

#include "program/bytecode/module.h"
#include "program/entry_point.h"

namespace pjrun::bytecode {

/// For a reduction, whole or by windows, that only adds float32 or float64 values, or takes their
/// maximum or minimum, the name of that op. Otherwise empty.
std::string_view plain_combiner(const Module& module, const Op& op);

Workload measure_workload(const Module& module);

}  // namespace pjrun::bytecode
