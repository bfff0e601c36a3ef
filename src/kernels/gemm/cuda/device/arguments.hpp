#pragma once

// The first parameter of each kernel. The host compiles this file too.
namespace isotach::kernels::cuda {

using i64 = long long;  // NOLINT(google-runtime-int): NVRTC has no <cstdint>

/// In elements. A line is a row or a column, whichever is contiguous.
struct Strides {
  i64 line;
  i64 matrix;
};

/// Slice s of matrix i covers k from s * slice_depth on, and goes to matrix i * slices + s of C.
/// Every extent is from 1 to 2^30, and no slice is empty.
struct GemmArguments {
  int m;
  int n;
  int k;
  int batch;
  int slices;
  int slice_depth;
  Strides a;
  Strides b;
  Strides c;
};

struct WgmmaArguments : GemmArguments {
  i64 band;  ///< See wgmma_schedule.cuh.
};

/// For the kernels that go through one operand, line by line.
struct CopyArguments {
  int batch;
  int lines;
  int length;
  Strides from;
  Strides to;
};

/// For the split precision's last kernel.
struct FinishArguments {
  int m;
  int n;
  int k;
  Strides sums;
  Strides c;
  i64 a_ranges_stride;  ///< From one matrix's to the next.
  i64 b_ranges_stride;
};

}  // namespace isotach::kernels::cuda
