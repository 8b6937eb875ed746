#include "base/utf8.hpp"

#include <gtest/gtest.h>

namespace scoria {
namespace {

TEST(Utf8, EncodesBothEndsOfEachLength) {
  std::string text;
  for (const char32_t code : {0x1U, 0x7FU, 0x80U, 0x7FFU, 0x800U, 0xFFFFU, 0x10000U, 0x10FFFFU})
    append_utf8(text, code);
  EXPECT_EQ(text, "\x01\x7F\u0080\u07FF\u0800\uFFFF\U00010000\U0010FFFF");
}

}  // namespace
}  // namespace scoria
