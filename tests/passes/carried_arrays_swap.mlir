// Two arrays that change places need a third buffer: three copies a round, and two at the start.
// after llvm
// 5 x call void @memcpy
func.func @main(%x: tensor<1000xf32>, %a: tensor<1000xf32>) -> tensor<1000xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %step = stablehlo.constant dense<1> : tensor<i32>
  %limit = stablehlo.constant dense<101> : tensor<i32>
  %r:3 = stablehlo.while(%i = %zero, %p = %x, %q = %a) : tensor<i32>, tensor<1000xf32>, tensor<1000xf32>
  cond {
    %go = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %i, %step : tensor<i32>
    stablehlo.return %next, %q, %p : tensor<i32>, tensor<1000xf32>, tensor<1000xf32>
  }
  return %r#1 : tensor<1000xf32>
}
