// b = the transpose of a, for n x n matrices, where n is a multiple of 32. Each thread does little,
// so the zeroing of the tile is a large part of its work. See docs/webgpu-costs.md.

@group(0) @binding(0) var<storage, read> a: array<f32>;
@group(0) @binding(1) var<storage, read_write> b: array<f32>;
@group(0) @binding(2) var<uniform> n: u32;

var<workgroup> tile: array<array<f32, 33>, 32>;  // the 33rd column keeps a column out of one bank

@compute @workgroup_size(32, 8)
fn transpose_tile(@builtin(local_invocation_id) thread: vec3u, @builtin(workgroup_id) group: vec3u) {
  let corner = group.xy * 32u;
  for (var i = 0u; i < 4u; i++) {
    let row = thread.y + 8u * i;
    tile[row][thread.x] = a[(corner.y + row) * n + corner.x + thread.x];
  }
  workgroupBarrier();
  for (var i = 0u; i < 4u; i++) {
    let row = thread.y + 8u * i;
    b[(corner.x + row) * n + corner.y + thread.x] = tile[thread.x][row];
  }
}
