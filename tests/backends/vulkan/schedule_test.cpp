#include "backends/vulkan/schedule.hpp"

#include <gmock/gmock.h>

namespace scoria::vulkan {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

Launch copy(const char* label, std::size_t from, std::size_t to) {
  Launch launch("elementwise", 1);
  launch.label = label;
  launch.bind("In", Scratch{from});
  launch.bind("Out", Scratch{to});
  return launch;
}

TEST(Schedule, ALaunchWaitsOnlyForThoseThatShareMemoryWithIt) {
  std::vector launches{copy("a", 0, 1), copy("after-a", 1, 2), copy("beside-a", 0, 3), copy("overwrites-a", 3, 1)};
  schedule(launches);
  std::string order;
  for (const Launch& launch : launches) order += launch.label + ":" + std::to_string(launch.stage) + " ";
  EXPECT_EQ(order, "a:0 beside-a:0 after-a:1 overwrites-a:2 ");

  const std::vector<std::uint64_t> bytes(4, 16);
  EXPECT_THAT(lifetimes_of(bytes, launches),
              ElementsAre(FieldsAre(16, 0, 0), FieldsAre(16, 0, 2), FieldsAre(16, 1, 1), FieldsAre(16, 0, 2)));
}

}  // namespace
}  // namespace scoria::vulkan
