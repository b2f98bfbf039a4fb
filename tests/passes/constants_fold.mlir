// Constants are computed, equal ops are shared, and x * 1 is x. A float times 0 may be NaN, and stays.
// after simplify
// 1 x constant [0, 1, 4, 9]
// 1 x add
// 1 x multiply
func.func @main(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %zero = stablehlo.constant dense<0.0> : tensor<4xf32>
  %one = stablehlo.constant dense<1.0> : tensor<4xf32>
  %i = stablehlo.iota dim = 0 : tensor<4xf32>
  %squares = stablehlo.multiply %i, %i : tensor<4xf32>
  %same = stablehlo.multiply %x, %one : tensor<4xf32>
  %a = stablehlo.add %same, %squares : tensor<4xf32>
  %b = stablehlo.add %x, %squares : tensor<4xf32>
  %c = stablehlo.multiply %b, %zero : tensor<4xf32>
  return %a, %c : tensor<4xf32>, tensor<4xf32>
}
