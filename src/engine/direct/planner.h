#pragma once

#include <filesystem>
#include <string_view>

#include "base/file.h"
#include "engine/engine.h"
#include "pjrun/attribute.h"

namespace pjrun::direct {

/// LLVM unrolls a loop before it could vectorise it, so of its own accord it may unroll only the
/// shortest. Those may be large, as the steps of a small factorization are. The other limits cut
/// searches through long blocks short.
inline constexpr std::string_view llvm_options =
    "-unroll-full-max-count=7,-unroll-threshold=5000,-dse-memoryssa-scanlimit=20,"
    "-dse-memoryssa-walklimit=20,-dag-maps-huge-region=100";

/// The flags under which XLA can emit a whole program as one function.
Attributes compile_flags(const Workload& workload);

/// Turns the plugin's serialized executable into a Plan. Refuses whatever it does not understand.
/// This also compiles the kernel that was deferred.
SharedBytes make_plan(std::string_view serialized, const engine::Interface& interface,
                      std::span<const CallSite> call_sites);

}  // namespace pjrun::direct
