// The differences between all pairs of points are computed as three planes.
// after move_short_axes
// 1 x f32[3,40,40] = subtract
func.func @main(%x: tensor<40x3xf32>) -> tensor<40x40x3xf32> {
  %rows = stablehlo.broadcast_in_dim %x, dims = [0, 2] : (tensor<40x3xf32>) -> tensor<40x40x3xf32>
  %columns = stablehlo.broadcast_in_dim %x, dims = [1, 2] : (tensor<40x3xf32>) -> tensor<40x40x3xf32>
  %d = stablehlo.subtract %rows, %columns : tensor<40x40x3xf32>
  return %d : tensor<40x40x3xf32>
}
