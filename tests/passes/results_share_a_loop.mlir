// Two results with a costly part in common are stored by one loop, with no buffer between.
// after plan_buffers
// 0 x workspace
// after llvm
// 1 x call void @program.kernel
func.func @main(%x: tensor<999xf32>) -> (tensor<999xf32>, tensor<999xf32>) {
  %e = stablehlo.exponential %x : tensor<999xf32>
  %a = stablehlo.add %e, %x : tensor<999xf32>
  %b = stablehlo.multiply %e, %x : tensor<999xf32>
  return %a, %b : tensor<999xf32>, tensor<999xf32>
}
