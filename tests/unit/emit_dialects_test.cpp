// One small kernel, in full, in each dialect.

#include <gtest/gtest.h>

#include <isotach/kernel.hpp>
#include <isotach/lang/macros.hpp>

namespace isotach::test {
namespace {

using namespace lang;

void column_sums(Out<f32> out, In<f32> in, Val<f32> scale, Val<u32> n) {
  describe("Groups: one.");
  group_size(8, 2);
  resident_groups(4);
  const Shared<f32> tile("tile", {2, 8}, Padding{1});
  LET(x) = thread_x();
  VAR(sum) = 0.0F;
  FOR (row, thread_y(), n, 2, Unroll::never) sum += in[row * 8 + x];
  tile(thread_y(), x) = sum;
  barrier();
  comment("Join the halves.");
  IF (thread_y() == 0) out[x] = scale * (tile(0, x) + tile(1, x));
}

std::string printed(Dialect dialect) {
  return '\n' + Kernel("column_sums", {"out", "in", "scale", "n"}, column_sums).source(dialect);
}

TEST(Dialects, Cuda) {
  EXPECT_EQ(printed(Dialect::cuda), R"(
// column_sums, written by isotach.
// Groups: one.
// Threads in a group: 8 x 2 x 1, with 80 bytes of shared memory.
// Arguments:
//   out    f32[], out
//   in     f32[], in
//   scale  f32
//   n      u32

extern "C" __global__ void __launch_bounds__(16, 4) column_sums_kernel(
    float* __restrict__ out,
    const float* __restrict__ in,
    float scale,
    unsigned n) {
  __shared__ float tile[2][9];
  const unsigned x = threadIdx.x;
  float sum = 0.0f;
  #pragma unroll 1
  for (unsigned row = threadIdx.y; row < n; row += 2u) {
    sum = sum + in[row * 8u + x];
  }
  tile[threadIdx.y][x] = sum;
  __syncthreads();

  // Join the halves.
  if (threadIdx.y == 0u) {
    out[x] = scale * (tile[0u][x] + tile[1u][x]);
  }
}
)");
}

TEST(Dialects, Glsl) {
  EXPECT_EQ(printed(Dialect::glsl), R"(
// column_sums, written by isotach.
// Groups: one.
// Threads in a group: 8 x 2 x 1, with 80 bytes of shared memory.
// Arguments:
//   out_   f32[], out           binding 0
//   in_    f32[], in            binding 1
//   scale  f32                  push constant at byte 0
//   n      u32                  push constant at byte 4

#version 450
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 8, local_size_y = 2, local_size_z = 1) in;

layout(std430, binding = 0) restrict writeonly buffer out_block { float out_[]; };
layout(std430, binding = 1) restrict readonly buffer in_block { float in_[]; };
layout(push_constant) uniform Arguments {
  float scale;
  uint n;
};
shared float tile[2][9];

void main() {
  const uint x = gl_LocalInvocationID.x;
  float sum = 0.0;
  [[dont_unroll]]
  for (uint row = gl_LocalInvocationID.y; row < n; row += 2u) {
    sum = sum + in_[row * 8u + x];
  }
  tile[gl_LocalInvocationID.y][x] = sum;
  barrier();

  // Join the halves.
  if (gl_LocalInvocationID.y == 0u) {
    out_[x] = scale * (tile[0u][x] + tile[1u][x]);
  }
}
)");
}

TEST(Dialects, Wgsl) {
  EXPECT_EQ(printed(Dialect::wgsl), R"(
// column_sums, written by isotach.
// Groups: one.
// Threads in a group: 8 x 2 x 1, with 80 bytes of shared memory.
// Arguments:
//   out    f32[], out           binding 0
//   in     f32[], in            binding 1
//   scale  f32                  uniform binding 2 at byte 0
//   n      u32                  uniform binding 2 at byte 4

@group(0) @binding(0) var<storage, read_write> out: array<f32>;
@group(0) @binding(1) var<storage, read> in: array<f32>;
var<workgroup> tile: array<array<f32, 9>, 2>;

struct Arguments {
  scale: f32,
  n: u32,
}
@group(0) @binding(2) var<uniform> args: Arguments;

@compute @workgroup_size(8, 2, 1)
fn main(@builtin(local_invocation_id) thread_id: vec3<u32>) {
  let x = thread_id.x;
  var sum = 0.0f;
  for (var row = thread_id.y; row < args.n; row += 2u) {
    sum = sum + in[row * 8u + x];
  }
  tile[thread_id.y][x] = sum;
  workgroupBarrier();

  // Join the halves.
  if (thread_id.y == 0u) {
    out[x] = args.scale * (tile[0u][x] + tile[1u][x]);
  }
}
)");
}

}  // namespace
}  // namespace isotach::test
