// A concatenation is not stored. The loop that reads it is cut in two.
// after plan_buffers
// 0 x workspace
// after llvm
// 2 x call void @program.kernel
func.func @main(%x: tensor<1000xf32>) -> tensor<1000xf32> {
  %tail = stablehlo.slice %x [997:1000] : (tensor<1000xf32>) -> tensor<3xf32>
  %head = stablehlo.slice %x [0:997] : (tensor<1000xf32>) -> tensor<997xf32>
  %rolled = stablehlo.concatenate %tail, %head, dim = 0 : (tensor<3xf32>, tensor<997xf32>) -> tensor<1000xf32>
  %y = stablehlo.subtract %rolled, %x : tensor<1000xf32>
  return %y : tensor<1000xf32>
}
