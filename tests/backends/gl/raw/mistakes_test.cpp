// Errors in a raw shader's source, and in its calls.

#include <map>

#include "backends/shader/spirv.hpp"
#include "tests/backends/gl/raw/raw.hpp"
#include "tests/support/command.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/environment.hpp"

namespace runnel::test {
namespace {

using doctest::Contains;

float value_of(const Shader& shader) {
  static const Device device = plain_gl();
  const auto r = device.stream<float>({1});
  shader({{"r", r}});
  return r.to_vector()[0];
}

TEST_CASE("a call that does not fit is refused, and nothing is written") {
  const Shader shader = compute(R"(
    layout(local_size_x = 4) in;
    uniform int radius; uniform usampler2D table; layout(rgba8) readonly uniform image2D picture;
    buffer Sums { vec2 sums[]; }; buffer Last { vec2 last; };
    void main() { sums[0] += vec2(texelFetch(table, ivec2(radius), 0).xy) + imageLoad(picture, ivec2(0)).xy; last = vec2(1); })");
  const Device device = Device::open({.backend = Backend::kCompute});
  const auto table = device.stream<unsigned>({2, 2});
  const auto picture = device.stream<unorm8x4>({2, 2});
  const auto sums = device.upload(std::vector<float2>(4, {5, 6}));
  const auto last = device.stream<float2>({1});
  const int radius = 1;
  const std::vector<ShaderArgument> right = {
      {"radius", radius}, {"table", table}, {"picture", picture}, {"sums", sums}, {"last", last}};
  const auto with = [&](std::size_t slot, const ShaderArgument& wrong) {
    std::vector<ShaderArgument> arguments = right;
    arguments[slot] = wrong;
    shader.call(arguments);
  };
  CHECK_THROWS_WITH_AS(with(0, {"raduis", 1}), Contains("no parameter 'raduis'; did you mean 'radius'?"),
                       ArgumentError);
  CHECK_THROWS_WITH_AS(shader({{"sums", sums}, {"table", table}, {"last", last}}),
                       "shader 'a.comp' was not given int 'radius', image2D 'picture'", ArgumentError);
  CHECK_THROWS_WITH_AS(with(0, {"Sums", sums}), Contains("'sums': it is given twice"), ArgumentError);
  CHECK_THROWS_WITH_AS(with(0, {"radius", 1.5}), Contains("('radius'): it takes int"), ArgumentError);
  CHECK_THROWS_WITH_AS(with(0, {"radius", table}), Contains("was given a stream"), ArgumentError);
  CHECK_THROWS_WITH_AS(with(1, {"table", 1}), Contains("it takes a stream"), ArgumentError);
  CHECK_THROWS_WITH_AS(with(1, {"table", AnyStream()}), Contains("handle is null"), ArgumentError);
  CHECK_THROWS_WITH_AS(
      with(1, {"table", sums}),
      Contains("usampler2D 'table': it takes one to four of uint, but the stream holds float2"),
      ArgumentError);
  CHECK_THROWS_WITH_AS(with(1, {"table", table, {.linear = true}}), Contains("integers cannot be filtered"),
                       ArgumentError);
  CHECK_THROWS_WITH_AS(with(1, {"table", plain_gl().stream<unsigned>({1})}), Contains("another device"),
                       ArgumentError);
  CHECK_THROWS_WITH_AS(with(1, {"table", table.write_only()}), Contains("write-only"), ArgumentError);
  CHECK_THROWS_WITH_AS(with(1, {"table", device.stream<unsigned>({2, 1, 2})}), Contains("it has rank 2"),
                       ShapeError);
  CHECK_THROWS_WITH_AS(with(1, {"table", device.stream<unsigned>({0})}), Contains("empty"), ShapeError);
  CHECK_THROWS_WITH_AS(with(1, {"table", device.stream<unsigned>({9})}), Contains("with over()"), ShapeError);
  CHECK_THROWS_WITH_AS(with(2, {"picture", device.stream<float4>({1})}), Contains("the stream holds float4"),
                       ArgumentError);
  CHECK_THROWS_WITH_AS(with(3, {"sums", table}), Contains("vec2[] 'sums': it takes float2"), ArgumentError);
  CHECK_THROWS_WITH_AS(with(3, {"sums", sums.read_only()}), Contains("read-only"), ArgumentError);
  CHECK_THROWS_WITH_AS(with(3, {"sums", sums.write_only()}), Contains("write-only"), ArgumentError);
  CHECK_THROWS_WITH_AS(with(3, {"sums", device.stream<float2>({1 << 20})}), Contains("262144 work groups"),
                       DeviceError);
  CHECK_THROWS_WITH_AS(with(4, {"last", sums.view({0}, {1})}), Contains("is written as 'sums' too"),
                       ArgumentError);
  CHECK_THROWS_WITH_AS(with(4, {"last", device.stream<float2>({2})}), Contains("it takes 1 element"),
                       ShapeError);
  CHECK((sums.to_vector() == std::vector<float2>(4, {5, 6})));
  with(1, {"table", table.read_only()});
  with(4, {"last", last.write_only()});
  CHECK((last.to_vector()[0] == float2{1, 1}));
}

TEST_CASE("what a device cannot do is said at the call") {
  const Shader shader = fragment("#version 450\n\nuniform int n; out float r;\n\nvoid main() { r = n; }");
  CHECK_THROWS_WITH_AS(shader({{"n", 1}, {"r", interpreter_device().stream<float>({1})}}),
                       Contains("needs a GL device"), DeviceError);
  CHECK_THROWS_WITH_AS(shader({{"n", 1}, {"r", plain_gl().stream<float>({1 << 20})}}),
                       Contains("1048576 fragments"), DeviceError);
  // GLSL ES converts nothing by itself.
  if (const auto gles = open_or_skip_part({.backend = Backend::kFragment, .api = Api::kGles})) {
    CHECK_THROWS_WITH_AS(shader({{"n", 1}, {"r", gles->stream<float>({1})}}), Contains("\na.frag:5: error"),
                         DeviceError);
  }
  CHECK_NOTHROW(shader({{"n", 1}, {"r", plain_gl().stream<float>({0, 4})}}));
}

TEST_CASE("declarations that no stream can supply are refused by name") {
  const std::pair<const char*, const char*> cases[] = {
      {"uniform samplerCube sky; out vec4 r; void main() { r = texture(sky, vec3(1)); }", "'sky' is a cube"},
      {"in vec3 normal; out vec3 r; void main() { r = normal; }",
       "'normal' is an input that nothing supplies"},
      {"buffer B { float x; } b[2]; void main() { b[0].x = 1.0; }", "'B' is an array of blocks"},
      {"layout(binding = 0) uniform atomic_uint n; void main() { atomicCounterIncrement(n); }",
       "'n' is an atomic counter"},
      {"void main() {}", "writes no output"},
      {"", "a.frag: error"}};
  for (const auto& each : cases) {
    CHECK_THROWS_WITH_AS((void)fragment(each.first), Contains(each.second), CompileError);
  }
  CHECK_THROWS_WITH_AS((void)compile_shader_file("a.vert"), Contains("neither .frag nor .comp"),
                       ArgumentError);
}

TEST_CASE(
    "includes come from the resolver, beside the file and the include folders, however they were saved") {
  const Workspace workspace;
  workspace.write(
      "odd \"name\"/Main.FRAG",
      "\xEF\xBB\xBF// caf\xC3\xA9\r\n#version 300 es\r\n#include \"near.glsl\"\r\n#import <far.glsl>\r\n"
      "#include <asset.glsl>\r\nout float r;\r\nvoid main() { r = kNear + kFar + kAsset + FROM_PREAMBLE * "
      "float(GAIN); }");
  workspace.write("odd \"name\"/near.glsl",
                  "#pragma once\n#include \"near.glsl\"\n#import \"far.glsl\"\nconst float kNear = 1.0;");
  workspace.write("lib/far.glsl", "const float kFar = 20.0;");
  const CompileOptions options{.defines = {"GAIN=4"},
                               .include_dirs = {workspace.path("lib")},
                               .preamble = "#define FROM_PREAMBLE 1000.0",
                               .resolver = [](const std::string& path) {
                                 return path == "asset.glsl"
                                            ? std::optional<std::string>("const float kAsset = 300.0;")
                                            : std::nullopt;
                               }};
  CHECK(value_of(compile_shader_file(workspace.path("odd \"name\"/Main.FRAG"), options)) == 4321);
}

TEST_CASE("errors name the original file and line, and the chain of includes") {
  const std::map<std::string, std::string> files = {
      {"bad.glsl", "\n/* two\nlines */\nfloat f() { return nothing; }"},
      {"fine.glsl", "\n\n\n\nfloat g() { return 1.0; }"},
      {"lost.glsl", "\n#include \"missing.glsl\""},
      {"one.glsl", "#include \"two.glsl\""},
      {"two.glsl", "#include \"one.glsl\""}};
  const CompileOptions options{
      .name = "a.frag", .preamble = "\n\n", .resolver = [&](const std::string& path) {
        if (path == "throws.glsl") {
          throw std::out_of_range("the store is closed");
        }
        return files.contains(path) ? std::optional(files.at(path)) : std::nullopt;
      }};
  const std::pair<const char*, const char*> cases[] = {
      {"#include \"bad.glsl\"", "bad.glsl:4: error: 'nothing'"},
      {"#version 330\n#include \"fine.glsl\"\n\nvoid main() { x; }", "a.frag:4: error: 'x'"},
      {"\n#error stop", "a.frag:2: error"},
      {"#include \"lost.glsl\"",
       "lost.glsl:2: error: cannot find 'missing.glsl', in the chain a.frag -> lost.glsl -> missing.glsl"},
      {"#include \"one.glsl\"",
       "'one.glsl' includes itself, in the chain a.frag -> one.glsl -> two.glsl -> one.glsl;"}};
  for (const auto& each : cases) {
    CHECK_THROWS_WITH_AS((void)fragment(each.first, options), Contains(each.second), CompileError);
  }
  CHECK_THROWS_AS((void)fragment("#include \"throws.glsl\"", options), std::out_of_range);
}

TEST_CASE("a cached shader is compiled again when an include, its place or a macro changes") {
  const Workspace workspace;
  const ScopedVariable cache("RUNNEL_CACHE_DIR", workspace.path("cache").c_str());
  workspace.write("a.frag", "#include \"k.glsl\"\nout float r; void main() { r = K * GAIN; }");
  CompileOptions options{.defines = {"GAIN=1.0"}, .include_dirs = {workspace.path("lib")}};
  const auto expect = [&](float value, bool compiles) {
    const int before = shader::shader_counts().shaderc_runs;
    const Shader shader = compile_shader_file(workspace.path("a.frag"), options);
    CHECK((shader::shader_counts().shaderc_runs > before) == compiles);
    CHECK(value_of(shader) == value);
  };
  workspace.write("lib/k.glsl", "#define K 1.0");
  expect(1, true);
  expect(1, false);
  workspace.write("lib/k.glsl", "#define K 2.0");
  expect(2, true);
  workspace.write("k.glsl", "#define K 3.0");
  expect(3, true);
  options.defines = {"GAIN=2.0"};
  expect(6, true);
  expect(6, false);
}

}  // namespace
}  // namespace runnel::test
