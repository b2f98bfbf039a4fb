// An update is in place, though the old array is read after it in the text. Only the arguments are copied.
// after llvm
// 2 x call void @memcpy
func.func @main(%x: tensor<1000xf32>, %a: tensor<1000xf32>) -> tensor<1000xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %step = stablehlo.constant dense<1> : tensor<i32>
  %limit = stablehlo.constant dense<900> : tensor<i32>
  %r:3 = stablehlo.while(%i = %zero, %p = %x, %q = %a) : tensor<i32>, tensor<1000xf32>, tensor<1000xf32>
  cond {
    %go = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %i, %step : tensor<i32>
    %row = stablehlo.dynamic_slice %q, %i, sizes = [2] : (tensor<1000xf32>, tensor<i32>) -> tensor<2xf32>
    %new = stablehlo.dynamic_update_slice %p, %row, %i : (tensor<1000xf32>, tensor<2xf32>, tensor<i32>) -> tensor<1000xf32>
    %old = stablehlo.dynamic_slice %p, %i, sizes = [2] : (tensor<1000xf32>, tensor<i32>) -> tensor<2xf32>
    %other = stablehlo.dynamic_update_slice %q, %old, %next : (tensor<1000xf32>, tensor<2xf32>, tensor<i32>) -> tensor<1000xf32>
    stablehlo.return %next, %new, %other : tensor<i32>, tensor<1000xf32>, tensor<1000xf32>
  }
  return %r#1 : tensor<1000xf32>
}
