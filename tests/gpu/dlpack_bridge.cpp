// What exchange.py calls, to pass pjrun the arrays of another library in the same process.

#include <pjrun/pjrun.h>

/// Doubles a float32 tensor of 2^20 elements, which is ready once `stream` has done its work.
extern "C" __attribute__((visibility("default"))) DLManagedTensorVersioned* twice(
    DLManagedTensorVersioned* tensor, void* stream) {
  static const pjrun::Function function = pjrun::Runtime::global().load_from_memory(
      "func.func @main(%x: tensor<1048576xf32>) -> tensor<1048576xf32> {"
      "%y = stablehlo.add %x, %x : tensor<1048576xf32> return %y : tensor<1048576xf32> }");
  const pjrun::DeviceArray given = pjrun::Runtime::global().from_dlpack_versioned(tensor, stream);
  return function.launch({given})[0].to_dlpack_versioned(stream);
}
