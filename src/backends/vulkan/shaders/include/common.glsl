// What every kernel starts from.
//
// The host finds specialization constants and buffers by name (shader.cpp), and places barriers by which buffers are
// `readonly`. Constant ids only have to differ: each include has a decade of its own, and kernels start at 100.
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint THREADS = 256;

// Host twin: launch.hpp.
layout(push_constant) uniform Push {
  uvec3 first_workgroup;  // a grid past the device's limit is dispatched in pieces
  uint first_row;         // the rows of a matrix that the bound slab holds
  uint rows;
} push;

#define thread gl_LocalInvocationID.x
#define workgroup_in_grid (gl_WorkGroupID + push.first_workgroup)
#define workgroup workgroup_in_grid

// Rows of values are padded to whole groups of 32 numbers. The padding holds anything.
uint row_stride(uint cols) {
  return (cols + 31) & ~31u;
}

uvec2 pack_halves(vec4 v) {
  return uvec2(packHalf2x16(v.xy), packHalf2x16(v.zw));
}

vec4 unpack_halves(uvec2 words) {
  return vec4(unpackHalf2x16(words.x), unpackHalf2x16(words.y));
}
