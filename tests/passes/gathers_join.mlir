// An element of a row, each at a computed index, is one load.
// after simplify
// 1 x gather
func.func @main(%x: tensor<9x40xf32>, %i: tensor<i32>, %j: tensor<i32>) -> tensor<1xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %row = stablehlo.dynamic_slice %x, %i, %zero, sizes = [1, 40] : (tensor<9x40xf32>, tensor<i32>, tensor<i32>) -> tensor<1x40xf32>
  %flat = stablehlo.reshape %row : (tensor<1x40xf32>) -> tensor<40xf32>
  %one = stablehlo.dynamic_slice %flat, %j, sizes = [1] : (tensor<40xf32>, tensor<i32>) -> tensor<1xf32>
  return %one : tensor<1xf32>
}
