// The check on first use, on a device whose kernels are made to go wrong.
#include "backends/vulkan/validated.hpp"
#include "engine/load.hpp"
#include "engine/verdicts.hpp"
#include "models/tiny_model.hpp"
#include "support/fails_with.hpp"

namespace scoria::vulkan {
namespace {

using SelfCheck = Validated;

TEST_F(SelfCheck, RefusesAWrongTierAndRemembersBothVerdicts) {
  if (!has(Tier::dot)) GTEST_SKIP() << "the device has no dot tier";
  const auto select = [](const char* tier) {
    return select_device({.device = 0, .tier = tier}, {.lowest_wrong_tier = Tier::dot});
  };
  const auto is_refused = [](const std::function<void()>& action) {
    return test::fails_with(ErrorKind::device, {"dot tier fails its self-check", "instead of", "--tier"}, action);
  };
  const test::TinyModel tiny;
  const scoria::Device wrong = select("dot");
  EXPECT_TRUE(is_refused([&] { load_generator(tiny.checkpoint(), wrong, 200); }));
  EXPECT_TRUE(is_refused([&] { select("dot"); }));

  const scoria::Device sound = select("fp32");
  EXPECT_TRUE(sound.replacement.valid());
  EXPECT_EQ(&sound.confirmed(), &sound);
  EXPECT_FALSE(select("fp32").replacement.valid());
}

TEST_F(SelfCheck, RefusesAWrongInt8CacheAndNoOther) {
  VerdictFile(device(), "fp32", kernels_fingerprint()).write({.passed = true});
  const scoria::Device gpu = select_device({.device = 0, .tier = "fp32"}, {.lowest_wrong_tier = Tier::fp32});
  EXPECT_NO_THROW(gpu.open({}));
  EXPECT_TRUE(test::fails_with(ErrorKind::device, {"int8 cache fails its self-check", "instead of", "--kv f16"},
                               [&] { gpu.open({.int8 = true}); }));
  EXPECT_FALSE(VerdictFile(device(), "fp32-int8-cache", kernels_fingerprint()).read().value().passed);
}

// A driver's error is no verdict on its arithmetic.
TEST_F(SelfCheck, DoesNotRememberAFailureOfTheDriver) {
  const DeviceFaults faults{.lost_at_submission = 0, .lowest_wrong_tier = Tier::coopmat2};
  for (int start = 0; start < 2; ++start) {
    const scoria::Device device = select_device({.device = 0, .tier = "fp32"}, faults);
    EXPECT_TRUE(test::fails_with(ErrorKind::device, {"stopped responding", "self-check"}, [&] { device.confirmed(); }));
  }
}

TEST_F(SelfCheck, SparesASoftwareDriver) {
  if (device().kind != DeviceInfo::Kind::software) GTEST_SKIP() << "the device is a GPU";
  EXPECT_FALSE(select_device({.device = 0}).replacement.valid());
}

}  // namespace
}  // namespace scoria::vulkan
