// A loop on 64 short rows becomes one map, whose values are vectors of entries. The sum over the batch stays outside.
// after map_batches
// 1 x = map
// 1 x f32[3] = reduce
// after mark_lanes
// 1 x f32[3] in lanes = multiply
func.func @main(%x: tensor<64x3xf32>, %rounds: tensor<i32>) -> tensor<3xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %end:2 = stablehlo.while(%i = %zero, %y = %x) : tensor<i32>, tensor<64x3xf32>
    cond {
      %goes_on = stablehlo.compare LT, %i, %rounds : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %goes_on : tensor<i1>
    } do {
      %flipped = stablehlo.reverse %y, dims = [1] : tensor<64x3xf32>
      %next = stablehlo.multiply %y, %flipped : tensor<64x3xf32>
      %j = stablehlo.add %i, %one : tensor<i32>
      stablehlo.return %j, %next : tensor<i32>, tensor<64x3xf32>
    }
  %none = stablehlo.constant dense<0.0> : tensor<f32>
  %sum = stablehlo.reduce(%end#1 init: %none) applies stablehlo.add across dimensions = [0] : (tensor<64x3xf32>, tensor<f32>) -> tensor<3xf32>
  return %sum : tensor<3xf32>
}
