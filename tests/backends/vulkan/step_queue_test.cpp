#include "backends/vulkan/step_queue.hpp"

#include "backends/vulkan/validated.hpp"
#include "support/fails_with.hpp"

namespace scoria::vulkan {
namespace {

using QueuedSteps = Validated;

// The timeline is at 0 from the start, so the wait succeeds although nothing has run, as it may on a lost device.
TEST_F(QueuedSteps, ThatEndWithoutTheirTokensMeanALostDevice) {
  Device gpu({.tier = Tier::fp32});
  StepQueue steps(gpu);
  steps.claim_slot();
  EXPECT_TRUE(steps.wait(steps.commit(0, 0)).empty());
  steps.claim_slot();
  const Ticket sampling = steps.commit(0, 1);
  EXPECT_TRUE(
      test::fails_with(ErrorKind::device, {"stopped responding"}, [&] { guarded([&] { steps.wait(sampling); }); }));
}

}  // namespace
}  // namespace scoria::vulkan
