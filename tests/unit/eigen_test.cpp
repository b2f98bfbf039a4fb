#include "pjrun/eigen.h"

#include "helpers/helpers.h"

namespace pjrun::test {
namespace {

static_assert(!std::is_convertible_v<Eigen::MatrixXf, ArrayView>, "it would be read transposed");
static_assert(std::is_convertible_v<std::span<const float>, ArrayView>);

class EigenMatrices : public Sandbox {
 protected:
  const Function first_row = Runtime().load_from_memory(
      text_program("2x3xf32", "3xf32",
                   "%r = stablehlo.slice %x [0:1, 0:3] : (tensor<2x3xf32>) -> tensor<1x3xf32>\n"
                   "%y = stablehlo.reshape %r : (tensor<1x3xf32>) -> tensor<3xf32>"));
  const Eigen::MatrixXf by_columns{{1, 2, 3}, {4, 5, 6}};
};

TEST_F(EigenMatrices, GoInAndOutInEitherStorageOrder) {
  const Eigen::Matrix<float, 2, 3, Eigen::RowMajor> by_rows = by_columns;
  Call call = first_row.prepare();
  eigen::set_input(call, 0, by_columns);
  call.run();
  EXPECT_TRUE(eigen::output<float>(call, 0) == Eigen::Vector3f(1, 2, 3));
  eigen::set_input(call, 0, 2 * by_rows.array());
  EXPECT_TRUE(eigen::input<float>(call, 0) == 2 * by_columns);

  EXPECT_TRUE(eigen::to_array(by_columns) == eigen::to_array(by_rows));
  const std::vector<Array> results = first_row(eigen::to_array(by_columns));
  EXPECT_TRUE(results[0] == eigen::to_array(by_columns.row(0)));
  EXPECT_EQ(eigen::view<float>(results[0])(2), 3);
}

TEST_F(EigenMatrices, MustHaveTheRightSizeAndType) {
  Call call = first_row.prepare();
  EXPECT_THAT(error_from([&] { eigen::set_input(call, 0, by_columns.transpose()); }),
              AllOf(HasSubstr("float32[2,3]"), HasSubstr("3x2")));
  EXPECT_THAT(error_from([&] { eigen::set_input(call, 0, by_columns.cast<double>()); }),
              HasSubstr("float64"));
  EXPECT_THAT(error_from([&] { call.run(); }), HasSubstr("never set"));
}

}  // namespace
}  // namespace pjrun::test
