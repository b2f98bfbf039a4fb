#include <algorithm>
#include <print>

#include "runtime/arguments.h"
#include "support/fail.h"
#include "support/memory.h"
#include "tools/pjrun/commands.h"
#include "tools/pjrun/inputs.h"
#include "tools/pjrun/output.h"

namespace pjrun::cli {

void convert(const CommandLine& line) {
  std::vector<NamedArray> arrays;
  for (const GivenArray& given : list_given(line.inputs, /*maps=*/true)) {
    if (given.stored.header().untyped)
      reject("{} has an array whose type NumPy did not record", given.source);
    NamedArray& named = arrays.emplace_back(given.stored.read());
    if (named.name.empty()) named.name = flat_name(arrays.size() - 1);
  }
  // Tensors lie end to end, so those that would misalign the next go last.
  std::ranges::stable_sort(arrays, std::greater(), [](const NamedArray& named) {
    const ArrayType& type = named.array.type();
    return type.byte_size() % buffer_alignment == 0 ? buffer_alignment : byte_size(type.element());
  });
  write_output(*line.output, arrays);
  line.json ? print_json({{"output", *line.output}, {"arrays", arrays.size()}})
            : std::println("wrote {}", *line.output);
}

}  // namespace pjrun::cli
