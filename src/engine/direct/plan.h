#pragma once

#include <string_view>

#include "base/fail.h"
#include "base/memory.h"
#include "plan_generated.h"

// Reading a stored Plan. Bundles hold them, so plan.fbs may only grow.

namespace pjrun::direct {

inline void require_sound_plan(bool sound) {
  if (!sound) reject("the direct engine's plan is damaged");
}

inline const Plan& verified_plan(std::string_view bytes) {
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  require_sound_plan(VerifyPlanBuffer(verifier));
  return *GetPlan(bytes.data());
}

inline std::string_view view_of(const flatbuffers::Vector<std::uint8_t>& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Shape to_shape(const flatbuffers::Vector<std::int64_t>& list) {
  // The verifier checks only a list's length for alignment.
  Shape shape(list.size());
  copy_bytes(shape.data(), list.Data(), shape.size() * sizeof(std::int64_t));
  return shape;
}

}  // namespace pjrun::direct
