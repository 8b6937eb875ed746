#include "formats/conversions.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "formats/sample_files.hpp"
#include "formats/tensor_pool.hpp"
#include "support/fails_with.hpp"

namespace scoria::test {
namespace {

using Values = std::vector<float>;

TensorPool pool_of(const std::string& safetensors) {
  const TemporaryFolder folder;
  return TensorPool(ModelFiles(folder.write("model.safetensors", safetensors)));
}

Weight counting(std::uint64_t rows, std::uint64_t cols) {
  return pool_of(safetensors_bytes({{"t", {{rows, cols}}}})).take("t");
}

// The 32 bytes of "t_blocks" are followed by the 2 of "t_scales".
Weight repack(const char* blocks_shape, const char* scales_type, const std::string& data) {
  const std::string header = fmt::format(R"({{"t_blocks": {{"dtype": "U8", "shape": {}, "data_offsets": [0, 32]}},
      "t_scales": {{"dtype": "{}", "shape": [2, 1], "data_offsets": [32, 34]}}}})",
                                         blocks_shape, scales_type);
  TensorPool pool = pool_of(bytes_of<std::uint64_t>(header.size()) + header + data);
  return repacked_mxfp4(pool, "t");
}

// Large enough for several threads, with matrices that end within a strip of rows.
TEST(Conversions, TransposeEachMatrixOfAStack) {
  constexpr int kRows = 301;
  constexpr int kCols = 307;
  TensorPool pool = pool_of(safetensors_bytes({{"t", {{3, kRows, kCols}}}}));
  const Weight result = transposed(pool, "t");
  ASSERT_EQ(result.rows, 3 * kCols);
  ASSERT_EQ(result.cols, kRows);
  for (int i = 0; const float value : result.decode()) {
    const int row = i / kRows;
    ASSERT_EQ(value, (row / kCols * kRows + i % kRows) * kCols + row % kCols);
    ++i;
  }
}

TEST(Conversions, DeinterleaveWithinEachPart) {
  EXPECT_EQ(deinterleave_rows(counting(8, 1), 2, 1).decode(), (Values{0, 1, 4, 5, 2, 3, 6, 7}));
  EXPECT_EQ(deinterleave_rows(counting(8, 1), 1, 2).decode(), (Values{0, 2, 1, 3, 4, 6, 5, 7}));
  EXPECT_EQ(deinterleave_columns(counting(2, 4), 1).decode(), (Values{0, 2, 1, 3, 4, 6, 5, 7}));
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"\"t\"", "halves"}, [] { deinterleave_rows(counting(6, 1), 1, 2); }));
}

// The values of the codes are those of E2M1 in the OCP Microscaling formats.
TEST(Conversions, Mxfp4KeepsEveryValueInItsPlace) {
  constexpr float kMagnitudes[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
  const auto code_at = [](int i) { return (i * 7 + i / 16) % 16; };
  std::string data;
  for (int i = 0; i < 64; i += 2) data += static_cast<char>(code_at(i) | code_at(i + 1) << 4);
  data += {127, 124};

  const Weight weight = repack("[2, 1, 16]", "U8", data);
  ASSERT_EQ(weight.rows, 2);
  ASSERT_EQ(weight.cols, 32);
  for (int i = 0; const float value : weight.decode()) {
    EXPECT_EQ(value, kMagnitudes[code_at(i) % 8] * (code_at(i) < 8 ? 1 : -1) / (i < 32 ? 1 : 8)) << i;
    ++i;
  }
}

TEST(Conversions, Mxfp4BlocksAndScalesMustAgree) {
  const std::string data(34, '\0');
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"t_blocks", "[2, 1, 16]"}, [&] { repack("[1, 2, 16]", "U8", data); }));
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"t_blocks", "32 bytes"}, [&] { repack("[9, 1, 16]", "U8", data); }));
  EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"t_scales", "must be U8"}, [&] { repack("[2, 1, 16]", "I8", data); }));
}

}  // namespace
}  // namespace scoria::test
