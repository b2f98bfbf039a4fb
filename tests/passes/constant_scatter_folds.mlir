// An update of constants is computed while compiling. The one at index 9 is out of range.
// after simplify
// 0 x scatter
// 1 x constant [1, 51, 1, 21]
func.func @main() -> tensor<4xf32> {
  %ones = stablehlo.constant dense<1.0> : tensor<4xf32>
  %places = stablehlo.constant dense<[[1], [3], [9], [1]]> : tensor<4x1xi32>
  %updates = stablehlo.constant dense<[10.0, 20.0, 30.0, 40.0]> : tensor<4xf32>
  %r = "stablehlo.scatter"(%ones, %places, %updates) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}
    : (tensor<4xf32>, tensor<4x1xi32>, tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}
