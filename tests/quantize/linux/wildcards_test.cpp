#include "quantize/wildcards.hpp"

#include <fnmatch.h>
#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>

namespace scoria::quantize {
namespace {

TEST(Wildcards, AgreeWithTheCLibrary) {
  constexpr std::array kItems{"a",     "b",    "1",    ".",      "-",           "]",    "*",    "?",    "\\*",  "[ab]",
                              "[!a1]", "[^b]", "[]a]", "[0-9b]", "[[:digit:]]", "[a-]", "[-1]", "[!]]", "[\\]]"};
  constexpr std::string_view kLetters = "ab1.-]*[";
  std::minstd_rand random(1);  // NOLINT(cert-msc51-cpp): the same cases every time
  int matches = 0;
  for (int round = 0; round < 50'000; ++round) {
    std::string pattern;
    std::string name;
    for (auto left = random() % 5; left > 0; --left) pattern += kItems[random() % kItems.size()];
    if (random() % 10 == 0) pattern += "[a";
    for (auto left = random() % 5; left > 0; --left) name += kLetters[random() % kLetters.size()];
    const bool expected = fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    ASSERT_EQ(matches_wildcards(pattern, name), expected) << pattern << " on " << name;
    matches += expected ? 1 : 0;
  }
  EXPECT_GT(matches, 1000);
}

}  // namespace
}  // namespace scoria::quantize
