#include "hub/names.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <scoria/error.hpp>

#include "base/system.hpp"
#include "hub/gguf_choice.hpp"
#include "hub/http.hpp"
#include "hub/hub.hpp"
#include "support/system.hpp"

namespace scoria::hub {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<std::string>;

TEST(HubName, TakesOwnerRepoAndLabel) {
  for (const char* name : {"owner/repo", "Qwen/Qwen2.5-0.5B-Instruct-GGUF:q4_k_m", "a_b/c.d:sub/file.gguf"}) {
    EXPECT_TRUE(is_hub_name(name)) << name;
  }
}

TEST(HubName, IsNeverAMistypedPath) {
  for (const char* path : {"",
                           "x",
                           "./x",
                           "../x",
                           "x.gguf",
                           "/a/b",
                           "/a",
                           "a/",
                           "a/b/",
                           "a/b/c",
                           "~/x",
                           "a/b c",
                           "a/..",
                           "models/x.gguf",
                           "models/X.GGUF",
                           "models/x.safetensors",
                           "a/config.json",
                           "a/b:",
                           "a/b:../c",
                           "a--b/c",
                           "C:/x",
                           "https://host/x",
                           "a/b?c",
                           "a/é"}) {
    EXPECT_FALSE(is_hub_name(path)) << path;
  }
}

TEST(HubName, GivesWayToWhatIsOnDisk) {
  const fs::path before = fs::current_path();
  const fs::path folder = fs::temp_directory_path() / ("scoria-test-" + std::to_string(random_seed()));
  fs::create_directories(folder / "owner" / "here");
  if (test::kHasLinks) fs::create_symlink("gone", folder / "owner" / "dangling");
  fs::current_path(folder);
  EXPECT_FALSE(is_hub_name("owner/here"));
  EXPECT_EQ(is_hub_name("owner/dangling"), !test::kHasLinks);
  EXPECT_TRUE(is_hub_name("owner/elsewhere"));
  fs::current_path(before);
  fs::remove_all(folder);
}

TEST(ContainedPath, CannotLeaveItsFolder) {
  for (const char* path : {"a", "a/b.gguf", ".gitattributes", "é ü/a..b"}) EXPECT_TRUE(is_contained_path(path)) << path;
  for (const char* path : {"", "/a", "//a", "..", "../a", "a/../../b", "a/", "./a", "a\\b", "a\nb"}) {
    EXPECT_FALSE(is_contained_path(path)) << path;
  }
}

TEST(ContainedPath, OnWindowsNamesNoDriveOrDevice) {
  for (const char* path : {"C:/a", "C:a", "a/b:stream", "a/.. /b", "a.", "NUL", "a/con.txt", "com1"}) {
    EXPECT_EQ(is_contained_path(path), !kIsWindows) << path;
  }
  EXPECT_TRUE(is_contained_path("config.json"));
}

TEST(Url, OriginLeavesOutPasswordAndPath) {
  EXPECT_EQ(origin_of("HTTPS://user:secret@Host:8443/a@b?c"), "https://host:8443");
  EXPECT_EQ(origin_of("https://host"), "https://host");
}

TEST(Url, PathKeepsOnlyItsSlashes) {
  EXPECT_EQ(url_path("a b/é#?%_-.9"), "a%20b/%C3%A9%23%3F%25_-.9");
}

Paths choose(const std::string& quant) {
  const Paths paths{"README.md",
                    "m-BF16.gguf",
                    "m-F16.gguf",
                    "mmproj-F16.gguf",
                    "m-IQ4_NL.gguf",
                    "m-Q4_0.gguf",
                    "m-Q4_0_4_4.gguf",
                    "m-Q4_0-imat.gguf",
                    "m.q4_k_m.GGUF",
                    "m-Q2_K-imat.gguf",
                    "big-Q5_K.gguf",
                    "small-Q5_K.gguf",
                    "m-Q6_K.gguf",
                    "m-Q6_K-00001-of-00002.gguf",
                    "Q8_0/m-Q8_0-00002-of-00002.gguf"};
  return choose_gguf({.repository = "o/r", .quant = quant}, paths);
}

std::string refusal(const std::string& quant) {
  try {
    return choose(quant).front();
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(GgufChoice, MatchesWholeLabelsInAnyCase) {
  EXPECT_EQ(choose(""), Paths{"m.q4_k_m.GGUF"});
  EXPECT_EQ(choose("f16"), Paths{"m-F16.gguf"});
  EXPECT_EQ(choose("Q4_0"), Paths{"m-Q4_0.gguf"});
  EXPECT_EQ(choose("Q2_K"), Paths{"m-Q2_K-imat.gguf"});
  EXPECT_EQ(choose("big-Q5_K"), Paths{"big-Q5_K.gguf"});
  EXPECT_EQ(choose("m-Q4_0-imat.gguf"), Paths{"m-Q4_0-imat.gguf"});
}

TEST(GgufChoice, TakesEveryPartUnlessThereIsAWholeFile) {
  EXPECT_EQ(choose("Q8_0"), (Paths{"Q8_0/m-Q8_0-00001-of-00002.gguf", "Q8_0/m-Q8_0-00002-of-00002.gguf"}));
  EXPECT_EQ(choose("Q6_K"), Paths{"m-Q6_K.gguf"});
}

TEST(GgufChoice, NeedsNoLabelForTheOnlyModel) {
  EXPECT_EQ(choose_gguf({.repository = "o/r"}, Paths{"m-Q8_0.gguf", "mmproj-m.gguf"}), Paths{"m-Q8_0.gguf"});
}

TEST(GgufChoice, NeverGuesses) {
  EXPECT_EQ(refusal("Q5_K"),
            R"(o/r has several GGUF files for "Q5_K". Use o/r:LABEL with one of "big-Q5_K, small-Q5_K".)");
  EXPECT_TRUE(refusal("Q4_K").starts_with(R"(o/r has no GGUF file for "Q4_K".)"));
}

}  // namespace
}  // namespace scoria::hub
