#include "stablehlo/rewrite/threefry.h"

#include <array>

#include "stablehlo/rewrite/tensor_ops.h"

namespace pjrun::bytecode {

Tensors threefry(const Tensors& words) {
  // The constants are those of Salmon et al., "Parallel random numbers: as easy as 1, 2, 3".
  constexpr std::array rotations = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr double key_parity = 0x1BD11BDA;
  const Tensors keys = {words.at(0), words.at(1), words[0] ^ words[1] ^ key_parity};
  Tensor low = words.at(2) + keys[0];
  Tensor high = words.at(3) + keys[1];
  for (int round = 0; round < 20; ++round) {
    const int bits = rotations[round % 8];
    low = low + high;
    high = low ^ (binary("shift_left_v1", high, bits) |
                  binary("shift_right_logical_v1", high, 32 - bits));
    if (round % 4 != 3) continue;
    const int injection = round / 4 + 1;
    low = low + keys[injection % 3];
    high = high + keys[(injection + 1) % 3] + injection;
  }
  return {low, high};
}

}  // namespace pjrun::bytecode
