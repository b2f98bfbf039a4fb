// A transpose, a slice and a reversal in a row are one view.
// after simplify
// 1 x view
// 1 x [2*i1+1, -1*i0+5]
func.func @main(%x: tensor<8x6xf32>) -> tensor<6x4xf32> {
  %t = stablehlo.transpose %x, dims = [1, 0] : (tensor<8x6xf32>) -> tensor<6x8xf32>
  %s = stablehlo.slice %t [0:6, 1:8:2] : (tensor<6x8xf32>) -> tensor<6x4xf32>
  %y = stablehlo.reverse %s, dims = [0] : tensor<6x4xf32>
  return %y : tensor<6x4xf32>
}
