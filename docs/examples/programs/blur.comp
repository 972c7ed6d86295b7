layout(local_size_x = 16, local_size_y = 16) in;
uniform sampler2D picture;
uniform float strength = 0.5;
layout(r32f) writeonly uniform image2D blurred;

float at(ivec2 p) { return texelFetch(picture, clamp(p, ivec2(0), textureSize(picture, 0) - 1), 0).x; }

void main() {
  ivec2 p = ivec2(gl_GlobalInvocationID.xy);
  imageStore(blurred, p, vec4(mix(at(p), 0.5 * (at(p - ivec2(1, 0)) + at(p + ivec2(1, 0))), strength)));
}
