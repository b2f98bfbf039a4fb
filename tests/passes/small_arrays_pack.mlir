// A small matmul is unrolled, with two rows in each vector. A large one calls the library.
// after choose_unrolling
// 1 x f32[4,4] in registers = dot
// after llvm
// 8 x fmul contract <8 x float>
// 1 x call void @pjrun.matmul
func.func @main(%s: tensor<4x4xf32>, %l: tensor<64x64xf32>) -> (tensor<4x4xf32>, tensor<64x64xf32>) {
  %a = stablehlo.dot %s, %s : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4x4xf32>
  %b = stablehlo.dot %l, %l : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xf32>
  return %a, %b : tensor<4x4xf32>, tensor<64x64xf32>
}
