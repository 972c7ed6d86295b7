struct Vertex {
  runnel::float3 position;
  runnel::float2 texture;
};
const example::Canvas canvas(16, 16, example::Profile::kCompatibility);
const int count = 3;
GLuint vbo = 0;
glGenBuffers(1, &vbo);
glBindBuffer(GL_ARRAY_BUFFER, vbo);
glBufferData(GL_ARRAY_BUFFER, count * sizeof(Vertex), std::vector<Vertex>(count).data(), GL_DYNAMIC_DRAW);

const runnel::Device device = runnel::gl::borrow_context();
const auto positions = runnel::gl::wrap_buffer<runnel::float3>(device, vbo, {count}, 0, sizeof(Vertex));
const auto points = device.stream<runnel::float3>({count});
const runnel::Module module =
    runnel::compile("kernel void ripple(float phase, float3 p<>, out float3 r<>) { r = p + sin(phase); }");
const float phase = 0.5F;
