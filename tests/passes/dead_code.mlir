// A branch gives only the values that are used.
// after import
// 1 x sqrt
// after simplify
// 0 x sqrt
func.func @main(%i: tensor<i32>, %x: tensor<3xf32>) -> tensor<3xf32> {
  %r:2 = "stablehlo.case"(%i) ({
    %root = stablehlo.sqrt %x : tensor<3xf32>
    stablehlo.return %x, %root : tensor<3xf32>, tensor<3xf32>
  }, {
    %minus = stablehlo.negate %x : tensor<3xf32>
    stablehlo.return %minus, %x : tensor<3xf32>, tensor<3xf32>
  }) : (tensor<i32>) -> (tensor<3xf32>, tensor<3xf32>)
  return %r#0 : tensor<3xf32>
}
