#include "base/display.hpp"

#include <gtest/gtest.h>

namespace scoria {
namespace {

TEST(Display, SizesHaveThreeDigitsAtMost) {
  EXPECT_EQ(human_size(0), "0 B");
  EXPECT_EQ(human_size(999), "999 B");
  EXPECT_EQ(human_size(1000), "1.0 kB");
  EXPECT_EQ(human_size(99'960), "100 kB");
  EXPECT_EQ(human_size(999'600), "1.0 MB");
  EXPECT_EQ(human_size(4'920'000'000), "4.9 GB");
  EXPECT_EQ(human_size(UINT64_MAX), "18.4 EB");
}

TEST(Display, QuotedTextIsOneHarmlessLine) {
  EXPECT_EQ(in_quotes("café 語"), "\"café 語\"");
  EXPECT_EQ(in_quotes("a\n\x1B[2J\"\xFF"), R"("a\n\x1b[2J\"\xff")");
  EXPECT_EQ(in_quotes("abc", 3), R"("abc")");
  EXPECT_EQ(in_quotes("abcd", 3), R"("abc"...)");
}

}  // namespace
}  // namespace scoria
