enable f16;
alias Row = array<vec4<f16>, (1u << 2) + max(K, 3) % 5>;
const K = i32(vec2(2.5, 0x1p3).y) * -array(1, -2)[1];
struct Inner { @align(16) m: mat3x2f, @size(64) n: atomic<u32>, }
struct Outer { inner: Inner, rows: array<Row> }
@group(1) @binding(K / 8) var<storage, read_write> data: Outer; /* a /* nested */ comment */
@group(0) @binding(0) var image: texture_2d<f32>;
