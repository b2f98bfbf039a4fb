#include "support/hash.h"

// Compiled in, because each shared library adds to the command's start-up.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <format>
#include <vector>

namespace pjrun {

std::string digest(std::span<const std::string_view> parts) {
  std::vector<XXH128_hash_t> hashes;
  for (const std::string_view part : parts) hashes.push_back(XXH128(part.data(), part.size(), 0));
  const XXH128_hash_t whole = XXH128(hashes.data(), hashes.size() * sizeof(XXH128_hash_t), 0);
  return std::format("{:016x}{:016x}", whole.high64, whole.low64);
}

}  // namespace pjrun
