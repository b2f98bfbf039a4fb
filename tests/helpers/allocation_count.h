#pragma once

#include <cstddef>

namespace pjrun::test {

/// How often this thread has called operator new.
std::size_t allocation_count();

}  // namespace pjrun::test
