// A sum of three terms is additions. A long one is sums of blocks, their sum, and the rest's.
// after reshape_reductions
// 3 x reduce
// 1 x f32[18,16384] = view
func.func @main(%x: tensor<200x3xf32>, %long: tensor<300001xf32>) -> (tensor<200xf32>, tensor<f32>) {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %a = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<200x3xf32>, tensor<f32>) -> tensor<200xf32>
  %b = stablehlo.reduce(%long init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<300001xf32>, tensor<f32>) -> tensor<f32>
  return %a, %b : tensor<200xf32>, tensor<f32>
}
