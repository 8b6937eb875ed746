#include "text/marked_text.hpp"

#include <gtest/gtest.h>

#include <random>

namespace scoria {
namespace {

// In these tests a user's bytes are capitals, so a text tells by itself what its ranges should be.
std::vector<ByteRange> runs_of_capitals(const std::string& text) {
  std::vector<ByteRange> runs;
  for (std::size_t begin = text.find('U'); begin != std::string::npos; begin = text.find('U', runs.back().end)) {
    runs.push_back({begin, std::min(text.find('t', begin), text.size())});
  }
  return runs;
}

void expect_marks_follow_bytes(const MarkedText& text) {
  EXPECT_TRUE(std::ranges::equal(text.user_ranges(), runs_of_capitals(text.text()))) << text.text();
}

TEST(MarkedText, KeepsOriginThroughAppendsAndSlices) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    MarkedText text;
    for (int part = 0; part < 8; ++part) {
      const bool user = random() % 2 == 0;
      text.append(std::string(random() % 3, user ? 'U' : 't'), user ? Origin::user : Origin::trusted);
    }
    expect_marks_follow_bytes(text);

    const std::size_t begin = random() % (text.size() + 1);
    const std::size_t count = random() % 10;
    const MarkedText slice = text.substr(begin, count);
    EXPECT_EQ(slice.text(), text.text().substr(begin, count));
    expect_marks_follow_bytes(slice);
    EXPECT_EQ(text.origin({begin, begin + slice.size()}) == Origin::user, slice.text().find('U') != std::string::npos);

    const std::string doubled = text.text() + text.text();
    text.append(text);
    EXPECT_EQ(text.text(), doubled);
    expect_marks_follow_bytes(text);
  }
}

}  // namespace
}  // namespace scoria
