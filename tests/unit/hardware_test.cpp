#include "measure/hardware.hpp"

#include <gtest/gtest.h>

namespace isotach {
namespace {

std::vector<DeviceInfo> two_gpus() {
  return {{.id = "cuda:0", .uuid = "first", .memory_bytes = 80 * gib},
          {.id = "vulkan:0", .uuid = "second", .memory_bytes = 4 * gib},
          {.id = "vulkan:1", .uuid = "first"},
          {.id = "webgpu:0", .uuid = "first"},
          {.id = "webgpu:1"},
          {.id = "cpu"}};
}

TEST(Hardware, DevicesMeetOnlyIfTheirUuidsShowOneGpu) {
  const std::vector<Hardware> groups = group_by_hardware(two_gpus(), two_gpus());
  ASSERT_EQ(groups.size(), 4);
  EXPECT_EQ(groups[0].devices.size(), 3);
  EXPECT_EQ(groups[0].reference.id, "cuda:0");
  EXPECT_EQ(groups[1].reference.id, "vulkan:0");
  EXPECT_EQ(groups[2].reference.id, "webgpu:1");
  EXPECT_TRUE(groups[3].is_cpu());
}

TEST(Hardware, TheBaselineRunsOnTheCudaTwinEvenIfThatWasNotChosen) {
  const std::vector<Hardware> groups = group_by_hardware(std::vector{two_gpus()[3]}, two_gpus());
  ASSERT_EQ(groups.size(), 1);
  EXPECT_EQ(groups[0].devices.size(), 1);
  EXPECT_EQ(groups[0].reference.id, "cuda:0");
}

TEST(Hardware, StreamShrinksToFitASmallCard) {
  const std::vector<Hardware> groups = group_by_hardware(two_gpus(), two_gpus());
  EXPECT_EQ(groups[0].default_stream_size(DType::f32, true), u64{1} << 28U);
  EXPECT_EQ(groups[1].default_stream_size(DType::f32, true), u64{1} << 26U);
}

}  // namespace
}  // namespace isotach
