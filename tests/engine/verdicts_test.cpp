#include "engine/verdicts.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "support/system.hpp"
#include "support/temporary_folder.hpp"

namespace scoria {
namespace {

class Verdicts : public testing::Test {
 protected:
  VerdictFile file_in_home() const {
    test::set_scoria_home(home_.path());
    return {gpu_, "dot", 7};
  }

  test::TemporaryFolder home_;
  DeviceInfo gpu_{.name = "GPU", .driver = "radv 25.1"};
  const VerdictFile file_ = file_in_home();
};

TEST_F(Verdicts, ComeBackAsTheyWereWritten) {
  EXPECT_FALSE(file_.read());
  file_.write({.passed = true});
  EXPECT_TRUE(file_.read().value().passed);
  file_.write({.fault = "1 instead of 2"});
  EXPECT_FALSE(file_.read().value().passed);
  EXPECT_EQ(file_.read().value().fault, "1 instead of 2");
}

TEST_F(Verdicts, HoldForOneGpuDriverTierAndBuild) {
  file_.write({.passed = true});
  EXPECT_FALSE(VerdictFile(gpu_, "fp32", 7).read());
  EXPECT_FALSE(VerdictFile(gpu_, "dot", 8).read());
  EXPECT_FALSE(VerdictFile({.name = "GPU", .driver = "radv 25.2"}, "dot", 7).read());
  EXPECT_FALSE(VerdictFile({.name = "GPU", .driver = "radv 25.1", .uuid = {1}}, "dot", 7).read());
}

TEST_F(Verdicts, AreUnknownIfTheFileIsCutOffOrChanged) {
  file_.write({.passed = true});
  const std::filesystem::path path = *std::filesystem::directory_iterator(home_.path() / "cache/checks");
  std::string sound;
  std::getline(std::ifstream(path), sound, '\0');
  ASSERT_TRUE(sound.starts_with("scoria-check 1\n"));
  for (std::size_t at = 0; at < sound.size(); ++at) {
    for (const std::string& damaged : {sound.substr(0, at), std::string(sound).replace(at, 1, "?")}) {
      std::ofstream(path) << damaged;
      EXPECT_FALSE(file_.read()) << damaged;
    }
  }
}

}  // namespace
}  // namespace scoria
