#pragma once

#include <span>
#include <string>
#include <string_view>

#include "program/program.h"

namespace pjrun::direct {

struct CSource {
  std::string header;
  std::string object;
};

/// A plan that makes no custom call, as a function NAME_run that takes `inputs`. `features` are
/// listed for the reader.
CSource to_c(std::string_view plan, const Program& program, std::span<const std::size_t> inputs,
             const std::string& name, std::span<const std::string> features);

}  // namespace pjrun::direct
