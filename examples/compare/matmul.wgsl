// C = A B for row-major n x n matrices, where n is a multiple of 128: the textbook kernel with 2D
// block tiling. matmul.cu is the same kernel, line for line. See docs/compare.md.

const BM = 128u; const BN = 128u; const BK = 16u;  // a group's tile of C, and its step along k
const TM = 8u; const TN = 8u;                      // a thread's tile of C
const THREADS = BM * BN / (TM * TN);

@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;
@group(0) @binding(3) var<uniform> n: u32;

var<workgroup> a_tile: array<f32, BM * BK>;
var<workgroup> b_tile: array<f32, BK * BN>;

@compute @workgroup_size(THREADS)
fn matmul(@builtin(local_invocation_id) thread: vec3u, @builtin(workgroup_id) group: vec3u) {
  var sums: array<f32, TM * TN>;
  var a_part: array<f32, TM>;
  var b_part: array<f32, TN>;

  let t = thread.x;
  let row0 = group.y * BM;
  let col0 = group.x * BN;
  let row = t / (BN / TN) * TM;
  let col = t % (BN / TN) * TN;

  for (var k0 = 0u; k0 < n; k0 += BK) {
    for (var i = 0u; i < BM * BK / THREADS; i++) {
      let e = t + i * THREADS;
      a_tile[e] = a[(row0 + e / BK) * n + k0 + e % BK];
    }
    for (var i = 0u; i < BK * BN / THREADS; i++) {
      let e = t + i * THREADS;
      b_tile[e] = b[(k0 + e / BN) * n + col0 + e % BN];
    }
    workgroupBarrier();
    for (var k = 0u; k < BK; k++) {
      for (var i = 0u; i < TM; i++) { a_part[i] = a_tile[(row + i) * BK + k]; }
      for (var j = 0u; j < TN; j++) { b_part[j] = b_tile[k * BN + col + j]; }
      for (var i = 0u; i < TM; i++) {
        for (var j = 0u; j < TN; j++) { sums[i * TN + j] += a_part[i] * b_part[j]; }
      }
    }
    workgroupBarrier();
  }

  for (var i = 0u; i < TM; i++) {
    for (var j = 0u; j < TN; j++) { c[(row0 + row + i) * n + col0 + col + j] = sums[i * TN + j]; }
  }
}
