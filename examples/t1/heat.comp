#version 450
// One step of heat diffusion on a plate with insulated edges, for heat.json. Each invocation walks
// down `rows` cells of one column, and keeps the cells above and below in registers.

layout(local_size_x = block_size_x, local_size_y = block_size_y) in;

layout(binding = 0) writeonly buffer After { float after[]; };
layout(binding = 1) readonly buffer Before { float before[]; };

layout(push_constant) uniform Plate {
  int width;
  int height;
  float rate;
};

float at(int x, int y) { return before[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)]; }

void main() {
  const int x = int(gl_GlobalInvocationID.x);
  const int top = int(gl_GlobalInvocationID.y) * rows;
  if (x >= width) return;

  float above = at(x, top - 1);
  float here = at(x, top);
  for (int y = top; y < min(top + rows, height); ++y) {
    const float below = at(x, y + 1);
    after[y * width + x] = here + rate * (above + below + at(x - 1, y) + at(x + 1, y) - 4 * here);
    above = here;
    here = below;
  }
}
