// The update reads the rows that it overwrites, so it must not share their buffer.
// after plan_buffers
// 1 x at workspace+0 = negate
// 1 x at result 0 = scatter
func.func @main(%x: tensor<500x2xf32>) -> tensor<500x2xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %h = stablehlo.negate %x : tensor<500x2xf32>
  %early = stablehlo.slice %h [0:499, 0:2] : (tensor<500x2xf32>) -> tensor<499x2xf32>
  %y = stablehlo.dynamic_update_slice %h, %early, %one, %zero : (tensor<500x2xf32>, tensor<499x2xf32>, tensor<i32>, tensor<i32>) -> tensor<500x2xf32>
  return %y : tensor<500x2xf32>
}
