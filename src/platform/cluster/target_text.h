#pragma once

#include <string>
#include <string_view>

namespace pjrun {

/// Encodes the text form of XLA's GpuTargetConfigProto. It leaves out the fields that it does not
/// know, which only tune XLA's cost models.
std::string encode_target_text(std::string_view text);

}  // namespace pjrun
