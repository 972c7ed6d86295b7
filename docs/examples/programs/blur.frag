uniform sampler2D picture;
uniform float strength = 0.5;
out float blurred;

float at(ivec2 p) { return texelFetch(picture, clamp(p, ivec2(0), textureSize(picture, 0) - 1), 0).x; }

void main() {
  ivec2 p = ivec2(gl_FragCoord.xy);
  blurred = mix(at(p), 0.5 * (at(p - ivec2(1, 0)) + at(p + ivec2(1, 0))), strength);
}
