// Models and drivers find what they need in the sandbox, and no more.
#include <gmock/gmock.h>

#include <fstream>

#include "engine/load.hpp"
#include "models/tiny_model.hpp"
#include "support/fails_with.hpp"
#include "trust/sandbox/linux/in_child.hpp"
#include "trust/sandbox_paths.hpp"

namespace scoria::trust {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;
using test::check_in_child;

class Needs : public testing::Test {
 protected:
  void SetUp() override {
    if (test::landlock_abi() == 0) GTEST_SKIP() << "this kernel offers no Landlock";
  }

  void make(const Names& names) const {
    for (const std::string& name : names) {
      fs::create_directories((home_.path() / name).parent_path());
      home_.write(name, "text");
    }
  }

  SandboxPolicy policy_at_home() const {
    setenv("HOME", home_.path().c_str(), 1);
    setenv("SCORIA_HOME", (home_.path() / "state").c_str(), 1);
    return basic_policy();
  }

  void expect_reads(const std::string& model, const Names& allowed, const Names& denied) const {
    SCOPED_TRACE(model);
    const auto can_read = [&](const std::string& name) { return std::ifstream(home_.path() / name).is_open(); };
    check_in_child([&] {
      EXPECT_THAT(denied, testing::Each(testing::Truly(can_read))) << "without the sandbox";
      SandboxPolicy policy = policy_at_home();
      fs::current_path(home_.path());
      allow_model(policy, model);
      enter_sandbox(policy);
      for (const std::string& name : allowed) EXPECT_TRUE(can_read(name)) << name;
      for (const std::string& name : denied) EXPECT_FALSE(can_read(name)) << name;
    });
  }

  test::TemporaryFolder home_;
};

TEST_F(Needs, OfAFileAreItsPartsAndItsManifest) {
  const Names whole{"a.gguf", "a.gguf.manifest.json"};
  const Names split{"b-00001-of-00002.gguf", "b-00002-of-00002.gguf", "b-00001-of-00002.gguf.manifest.json"};
  for (const Names& names : {whole, split, Names{"notes.json"}}) make(names);
  expect_reads("a.gguf", whole, {"notes.json", split[0], split[2]});
  expect_reads(split[1], split, {"notes.json", whole[0], whole[1]});
}

TEST_F(Needs, OfASnapshotAreItsOwnBlobs) {
  make({"blobs/1", "blobs/2", "blobs/other", "snapshot/1_Pooling/note", "secret"});
  fs::create_symlink("../blobs/1", home_.path() / "snapshot/model.safetensors");
  fs::create_symlink("../../blobs/2", home_.path() / "snapshot/1_Pooling/config.json");
  fs::create_symlink("..", home_.path() / "snapshot/home");
  expect_reads("snapshot", {"snapshot/model.safetensors", "snapshot/1_Pooling/config.json"}, {"blobs/other", "secret"});
}

TEST_F(Needs, OfACheckpointInTheHomeFolderAreNotThatFolder) {
  const Names own{"config.json", "model.safetensors", "scoria-manifest.json", "1_Pooling/config.json"};
  const Names others{"diary.txt", "token.json", ".docker/config.json", "work/config.json"};
  make(own);
  make(others);
  for (const char* model : {".", "model.safetensors", "config.json"}) expect_reads(model, own, others);
}

Names device_names() {
  Names names;
  for (const DeviceInfo& device : find_gpus().devices) names.push_back(device.name);
  return names;
}

TEST_F(Needs, OfADriverLetALostDeviceBeRebuilt) {
  if (test::result_in_child([] { return device_names().empty(); })) GTEST_SKIP() << "there is no Vulkan device";
#ifdef SCORIA_VULKAN
  const test::TinyModel model;
  check_in_child([&] {
    SandboxPolicy policy = policy_at_home();
    allow_model(policy, model.path());
    const Names outside = allow_drivers(policy, device_names);
    ASSERT_EQ(enter_sandbox(policy).summary(), "enforced");
    EXPECT_EQ(device_names(), outside);

    vulkan::DeviceFaults faults{.lost_at_submission = 10};
    const auto open = [&](const CacheShape& cache) {
      return vulkan::make_backend({.cache = cache, .precision = Precision::exact, .faults = faults});
    };
    const Device cpu =
        select_device({.backend = EngineOptions::Backend::cpu, .precision = EngineOptions::Precision::exact});
    const Request request{.prompt = {7}, .max_tokens = 20};
    Generator generator = load_generator(model.checkpoint(), {.open = open, .is_gpu = true}, 64);
    EXPECT_TRUE(test::fails_with(ErrorKind::device, {"stopped responding"}, [&] { generator.complete(request); }));
    faults = {};
    EXPECT_EQ(generator.complete(request), load_generator(model.checkpoint(), cpu, 64).complete(request));
  });
#endif
}

}  // namespace
}  // namespace scoria::trust
