// The figures for sharing in docs/performance.md. Usage: runnel-bench-sharing [guard|objects]

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <runnel/gl.hpp>
#include <runnel/measure.hpp>
#include <runnel/module.hpp>
#include <string_view>

#include "docs/examples/opengl/canvas.hpp"

namespace {

using example::Profile;
using runnel::Backend;
using runnel::float4;
using runnel::Stream;
namespace gl = runnel::gl;

constexpr runnel::MeasureOptions kBriefly{.max_seconds = 0.4};
constexpr Backend kBackends[] = {Backend::kFragment, Backend::kCompute};

const runnel::Kernel& add_one() {
  static const runnel::Module module =
      runnel::compile("kernel void add_one(float4 x<>, out float4 r<>) { r = x + 1; }");
  static const runnel::Kernel kernel = module["add_one"];
  return kernel;
}

void require_all(const std::vector<float4>& values, float wanted) {
  example::require(std::ranges::count(values, float4{wanted, wanted, wanted, wanted}) == std::ssize(values),
                   "a result is wrong");
}

/// Makes calls that are each flushed, and counts them to check the result.
class SmallCalls {
 public:
  static constexpr int kCalls = 100;

  explicit SmallCalls(const runnel::Device& device) : stream_(device.stream<float4>({16})) {}

  void run() {
    const runnel::Device device = stream_.device();
    for (int call = 0; call < kCalls; ++call) {
      add_one()(stream_, stream_);
      device.flush();
    }
    device.finish();
    made_ += kCalls;
  }

  void check() const { require_all(stream_.to_vector(), made_); }

 private:
  Stream<float4> stream_;
  float made_ = 0;
};

void time_guard() {
  fmt::print(
      "| Context | Backend | Save and restore alone | A call, guarded | A call, in a scope | A call, private "
      "device |\n"
      "| --- | --- | --: | --: | --: | --: |\n");
  for (const auto& [profile, name] : {std::pair{Profile::kCore, "Core"},
                                      {Profile::kCompatibility, "Compatibility"},
                                      {Profile::kEs, "OpenGL ES"}}) {
    for (const Backend backend : kBackends) {
      const example::Canvas canvas(8, 8, profile);
      for (const GLenum usual : {GL_BLEND, GL_CULL_FACE, GL_DEPTH_TEST, GL_SCISSOR_TEST}) {
        glEnable(usual);
      }
      const runnel::Device device = gl::borrow_context({.backend = backend});
      SmallCalls guarded(device);
      SmallCalls scoped(device);
      SmallCalls apart(runnel::Device::open(
          {.backend = backend, .api = profile == Profile::kEs ? runnel::Api::kGles : runnel::Api::kGl}));
      const std::vector<runnel::Timing> times =
          runnel::measure({{[&] { const gl::StateScope scope(device); }},
                           {[&] { guarded.run(); }},
                           {[&] {
                             const gl::StateScope scope(device);
                             scoped.run();
                           }},
                           {[&] { apart.run(); }}},
                          kBriefly);
      for (const SmallCalls* calls : {&guarded, &scoped, &apart}) {
        calls->check();
      }
      const auto per_call = [&](std::size_t which) { return 1e6 * times[which].median / SmallCalls::kCalls; };
      fmt::print("| {} | {} | {:.1f} | {:.1f} | {:.1f} | {:.1f} |\n", name, to_string(backend),
                 1e6 * times[0].median, per_call(1), per_call(2), per_call(3));
    }
  }
}

constexpr int kSide = 1024;
constexpr std::size_t kCount = std::size_t{kSide} * kSide;

GLuint new_buffer(std::size_t stride) {
  GLuint buffer = 0;
  glGenBuffers(1, &buffer);
  glBindBuffer(GL_ARRAY_BUFFER, buffer);
  glBufferData(GL_ARRAY_BUFFER, static_cast<GLsizeiptr>(kCount * stride),
               std::vector<std::byte>(kCount * stride).data(), GL_DYNAMIC_DRAW);
  return buffer;
}

GLuint new_texture(bool immutable) {
  GLuint texture = 0;
  glGenTextures(1, &texture);
  glBindTexture(GL_TEXTURE_2D, texture);
  if (immutable) {
    glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA32F, kSide, kSide);
  } else {
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA32F, kSide, kSide, 0, GL_RGBA, GL_FLOAT, nullptr);
  }
  return texture;
}

GLuint new_renderbuffer() {
  GLuint renderbuffer = 0;
  glGenRenderbuffers(1, &renderbuffer);
  glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
  glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA32F, kSide, kSide);
  return renderbuffer;
}

constexpr const char* kObjects[] = {
    "A stream of Runnel's own", "Buffer",          "Buffer, interleaved at 32 bytes",
    "Immutable texture",        "Mutable texture", "Renderbuffer"};

/// For each object, the time to acquire it, write it, release it and wait; and then that to read it.
std::vector<runnel::Timing> time_objects_on(Backend backend) {
  const example::Canvas canvas(8, 8);
  const runnel::Device device = gl::borrow_context({.backend = backend});
  const runnel::Shape shape{kSide, kSide};
  const Stream<float4> source = device.upload(std::vector<float4>(kCount, {1, 1, 1, 1}), shape);
  const Stream<float4> streams[] = {device.stream<float4>(shape),
                                    gl::wrap_buffer<float4>(device, new_buffer(16), shape),
                                    gl::wrap_buffer<float4>(device, new_buffer(32), shape, 0, 32),
                                    gl::wrap_texture<float4>(device, new_texture(true)),
                                    gl::wrap_texture<float4>(device, new_texture(false)),
                                    gl::wrap_renderbuffer<float4>(device, new_renderbuffer())};
  std::vector<Stream<float4>> results;
  std::vector<runnel::Contender> contenders;
  for (const Stream<float4>& stream : streams) {
    const auto frame = [stream](const Stream<float4>& from, const Stream<float4>& to) {
      return [=] {
        gl::acquire(stream);
        add_one()(from, to);
        gl::release(stream);
        glFinish();
      };
    };
    contenders.push_back({frame(source, stream)});
    contenders.push_back({frame(stream, results.emplace_back(device.stream<float4>(shape)))});
  }
  std::vector<runnel::Timing> times = runnel::measure(contenders, kBriefly);
  for (const Stream<float4>& result : results) {
    require_all(result.to_vector(), 3);
  }
  return times;
}

void time_objects() {
  const std::vector<runnel::Timing> fragment = time_objects_on(Backend::kFragment);
  const std::vector<runnel::Timing> compute = time_objects_on(Backend::kCompute);
  fmt::print(
      "| Object | Written, fragment | Read, fragment | Written, compute | Read, compute |\n"
      "| --- | --: | --: | --: | --: |\n");
  for (std::size_t i = 0; i < std::size(kObjects); ++i) {
    fmt::print("| {} | {:.1f} | {:.1f} | {:.1f} | {:.1f} |\n", kObjects[i], 1e3 * fragment[2 * i].median,
               1e3 * fragment[2 * i + 1].median, 1e3 * compute[2 * i].median,
               1e3 * compute[2 * i + 1].median);
  }
}

}  // namespace

int main(int count, char** words) {
  try {
    const std::string_view filter = count > 1 ? words[1] : "";
    example::require(count <= 2 && (filter.empty() || filter == "guard" || filter == "objects"),
                     "usage: runnel-bench-sharing [guard|objects]");
    if (filter != "objects") {
      fmt::print("Microseconds:\n\n");
      time_guard();
    }
    if (filter != "guard") {
      fmt::print("\nMilliseconds:\n\n");
      time_objects();
    }
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
