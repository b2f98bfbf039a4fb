// A value that the loop never changes is not carried, and what depends on it alone goes before the loop.
// after import
// 1 x %5: i32[], %6: f32[3], %7: f32[3] = loop
// after simplify
// 1 x %5: f32[3] = multiply %1, %1
// 1 x %6: i32[], %7: f32[3] = loop
func.func @main(%x: tensor<3xf32>, %a: tensor<3xf32>) -> tensor<3xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %step = stablehlo.constant dense<1> : tensor<i32>
  %limit = stablehlo.constant dense<100> : tensor<i32>
  %r:3 = stablehlo.while(%i = %zero, %p = %x, %q = %a) : tensor<i32>, tensor<3xf32>, tensor<3xf32>
  cond {
    %go = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %i, %step : tensor<i32>
    %square = stablehlo.multiply %q, %q : tensor<3xf32>
    %sum = stablehlo.add %p, %square : tensor<3xf32>
    stablehlo.return %next, %sum, %q : tensor<i32>, tensor<3xf32>, tensor<3xf32>
  }
  return %r#1 : tensor<3xf32>
}
