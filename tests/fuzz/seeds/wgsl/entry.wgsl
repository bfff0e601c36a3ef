@id(0) override N: u32 = 64;
const T = select({{N}}, 2, true && 1 < 2);
var<workgroup> tile: array<f32, N * T>;
fn twice(x: f32) -> f32 { return 2.0 * x; }  // a helper
@compute @workgroup_size(N, 1)
fn main(@builtin(local_invocation_index) i: u32) {
  for (var j = 0; j < T; j++) { let x = tile[i]; tile[i] = twice(x); }
}
