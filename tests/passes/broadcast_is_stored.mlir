// A value that is read many times over is stored, and not computed again.
// after plan_buffers
// 1 x at workspace+0 = sqrt
func.func @main(%x: tensor<500xf32>, %m: tensor<9x500xf32>) -> tensor<9x500xf32> {
  %root = stablehlo.sqrt %x : tensor<500xf32>
  %rows = stablehlo.broadcast_in_dim %root, dims = [1] : (tensor<500xf32>) -> tensor<9x500xf32>
  %y = stablehlo.multiply %rows, %m : tensor<9x500xf32>
  return %y : tensor<9x500xf32>
}
