// Counting to 5 in steps of 2 takes three rounds.
// after simplify
// 0 x loop
// 3 x multiply
func.func @main(%x: tensor<3xf32>, %a: tensor<3xf32>) -> tensor<3xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %step = stablehlo.constant dense<2> : tensor<i32>
  %limit = stablehlo.constant dense<5> : tensor<i32>
  %r:3 = stablehlo.while(%i = %zero, %p = %x, %q = %a) : tensor<i32>, tensor<3xf32>, tensor<3xf32>
  cond {
    %go = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %i, %step : tensor<i32>
    %product = stablehlo.multiply %p, %q : tensor<3xf32>
    stablehlo.return %next, %product, %q : tensor<i32>, tensor<3xf32>, tensor<3xf32>
  }
  return %r#1 : tensor<3xf32>
}
