// A first SGEMM with tiles in workgroup memory, to set among the ladder's rungs:
//
//     isotach bench ladder --with sgemm.wgsl --groups '(n+15)//16,(m+15)//16'

const TILE = 16u;

// C = alpha A B + beta C, where A is m x k, B is k x n, and all are row-major.
struct Scalars { m: u32, n: u32, k: u32, alpha: f32, beta: f32 }

@group(0) @binding(0) var<storage, read> A: array<f32>;
@group(0) @binding(1) var<storage, read> B: array<f32>;
@group(0) @binding(2) var<storage, read_write> C: array<f32>;
@group(0) @binding(3) var<uniform> s: Scalars;

var<workgroup> a_tile: array<array<f32, TILE>, TILE>;
var<workgroup> b_tile: array<array<f32, TILE>, TILE>;

@compute @workgroup_size(TILE, TILE)
fn sgemm(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u) {
  let x = local.x;
  let y = local.y;
  let row = id.y;
  let column = id.x;

  var sum = 0.0;
  for (var k0 = 0u; k0 < s.k; k0 += TILE) {
    a_tile[y][x] = 0.0;
    b_tile[y][x] = 0.0;
    if row < s.m && k0 + x < s.k { a_tile[y][x] = A[row * s.k + k0 + x]; }
    if k0 + y < s.k && column < s.n { b_tile[y][x] = B[(k0 + y) * s.n + column]; }
    workgroupBarrier();
    for (var p = 0u; p < TILE; p++) { sum += a_tile[y][p] * b_tile[p][x]; }
    workgroupBarrier();
  }
  if row < s.m && column < s.n {
    C[row * s.n + column] = s.alpha * sum + s.beta * C[row * s.n + column];
  }
}
