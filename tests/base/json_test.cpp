#include "base/json.hpp"

#include <gtest/gtest.h>

#include "support/fails_with.hpp"

namespace scoria::test {
namespace {

TEST(Json, AgreesWithTheLibrarysParser) {
  for (const char* text :
       {"1", "[]", "{}", R"({"z": [1, -2, 1.0, 18446744073709551615, null], "a": {"é": [true, {}]}})",
        R"({"a": 1, "b": 2, "a": [3]})"}) {
    EXPECT_EQ(parse_json(text, "It").dump(), Json::parse(text).dump());
  }
}

// The library's parser would compare 2e10 pairs of keys.
TEST(Json, ParsesAVocabularyInOrder) {
  constexpr int kKeys = 200'000;
  std::string text = "{";
  for (int i = kKeys; i > 0; --i) text += "\"" + std::to_string(i) + "\":" + std::to_string(i) + (i > 1 ? "," : "}");
  const Json vocabulary = parse_json(text, "It");
  EXPECT_EQ(vocabulary.size(), kKeys);
  EXPECT_EQ(vocabulary.front(), kKeys);
  EXPECT_EQ(vocabulary.back(), 1);
}

TEST(Json, LimitsDepth) {
  const auto nested = [](int depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_TRUE(parse_json(nested(kMaxJsonDepth), "It").is_array());
  for (const int depth : {kMaxJsonDepth + 1, 1'000'000}) {
    EXPECT_TRUE(fails_with(ErrorKind::bad_file, {"128 levels"}, [&] { parse_json(nested(depth), "It"); }));
  }
}

TEST(Json, ErrorsSayWhere) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "is empty"},
      {" \r\n", "is empty"},
      {R"({"a": [1, 2)", "cut off"},
      {"{\n  \"a\": 1,\n}", "line 3, column 1"},
      {"{} x", "line 1, column 4"},
      {"[\"\xFF\"]", "\\xff"},
      {"[1e999]", "1e999"},
  };
  for (const auto& [text, phrase] : cases) {
    EXPECT_TRUE(fails_with(ErrorKind::invalid_argument, {"The request", phrase},
                           [&] { parse_json(text, "The request", ErrorKind::invalid_argument); }));
  }
}

}  // namespace
}  // namespace scoria::test
