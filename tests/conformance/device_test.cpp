#include <gtest/gtest.h>

#include <isotach/isotach.hpp>

namespace isotach {
namespace {

TEST(Devices, TheCpuIsAlwaysThere) { EXPECT_EQ(Device("cpu").info().id, "cpu"); }

}  // namespace
}  // namespace isotach
