// Raw shaders among recorded launches.

#include <algorithm>
#include <runnel/mapping.hpp>

#include "runtime/calls/access.hpp"
#include "tests/backends/gl/raw/raw.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

constexpr const char* kTurnFragment = R"(
  uniform sampler2D from; uniform int skipped = -1; out float to;
  void main() {
    ivec2 at = ivec2(gl_FragCoord.xy);
    #ifdef DISCARDS
    if (at.x == skipped) discard;
    #endif
    to = texelFetch(from, textureSize(from, 0) - 1 - at, 0).x + 1.0;
  })";

constexpr const char* kTurnCompute = R"(
  layout(local_size_x = 32) in;
  buffer From { float from[]; }; buffer To { float to[]; };
  void main() {
    int i = int(gl_GlobalInvocationID.x);
    if (i < to.length()) to[i] = from[from.length() - 1 - i] + 1.0;
  })";

/// Three streams, and what they should hold.
class ModelledStreams {
 public:
  struct Part {
    std::size_t stream;
    int row, column;
  };

  ModelledStreams(const Device& device, int rows, int columns) : columns_(columns) {
    for (int i = 0; i < 3; ++i) {
      streams.push_back(device.stream<float>({rows, columns}));
      models.emplace_back(streams.back().size());
    }
  }

  [[nodiscard]] Stream<float> view(Part part, int rows, int columns) const {
    return streams[part.stream].view({part.row, part.column}, {part.row + rows, part.column + columns});
  }

  /// The model's elements of a view, in order.
  [[nodiscard]] std::vector<float*> elements(Part part, int rows, int columns) {
    std::vector<float*> found(static_cast<std::size_t>(rows) * columns);
    for (int i = 0; i < rows * columns; ++i) {
      found[i] = &models[part.stream][(part.row + i / columns) * columns_ + part.column + i % columns];
    }
    return found;
  }

  std::vector<Stream<float>> streams;
  std::vector<std::vector<float>> models;

 private:
  int columns_;
};

void check_random_calls(const Device& device, Random& random) {
  static const Shader kShaders[] = {
      fragment(kTurnFragment), fragment(kTurnFragment, {.defines = {"DISCARDS"}}), compute(kTurnCompute)};
  static const Kernel kAddOne =
      compile("kernel void add_one(float x<>, out float r<>) { r = x + 1; }")["add_one"];
  const int all_rows = 6;
  const int all_columns = random.pick(std::array{8, 11});
  ModelledStreams scene(device, all_rows, all_columns);
  for (int step = 0; step < 60; ++step) {
    const bool whole = random.chance(0.7);
    const int rows = whole ? all_rows : 3;
    const int columns = whole ? all_columns : 5;
    const auto any_part = [&] {
      return ModelledStreams::Part{random.between<std::size_t>(0, 2), random.between(0, all_rows - rows),
                                   whole ? 0 : 1};
    };
    const ModelledStreams::Part from = any_part();
    const ModelledStreams::Part to = any_part();
    std::vector<float> values;
    for (const float* element : scene.elements(from, rows, columns)) {
      values.push_back(*element + 1);
    }
    const int action = random.between(0, 4);
    const Stream<float> target = scene.view(to, rows, columns);
    if (action == 4) {
      values = counting(values.size(), static_cast<float>(100 * step));
      target.upload(values);
    } else if (action == 3 || (action == 2 && !has_compute(device))) {
      kAddOne(scene.view(from, rows, columns), target);
    } else {
      kShaders[action]({{"from", scene.view(from, rows, columns)}, {"to", target}});
      std::ranges::reverse(values);
    }
    for (std::size_t i = 0; float* element : scene.elements(to, rows, columns)) {
      *element = values[i++];
    }
    for (std::size_t i = 0; i < scene.streams.size(); ++i) {
      if (step == 59 || random.chance(0.1)) {
        INFO("step ", step, ", action ", action);
        REQUIRE(scene.streams[i].to_vector() == scene.models[i]);
      }
    }
  }
}

TEST_CASE("shaders, kernels and uploads in any order agree with a model" * kOldestGl) {
  Random random(doctest::getContextOptions()->rand_seed);
  for_each_gl([&](const Device& device) {
    for (int round = 0; round < 3; ++round) {
      check_random_calls(device, random);
    }
  });
}

TEST_CASE("shaders agree with a model on every setup" * kLong) {
  for_each_setup(20, [](const Device& device, Random& random) {
    if (is_gl(device)) {
      check_random_calls(device, random);
    }
  });
}

TEST_CASE("mappings and asynchronous reads see what a shader wrote, and it sees what they write") {
  const Shader shader = fragment(kTurnFragment);
  const Device device = plain_gl();
  const auto a = device.upload(counting(4));
  const auto b = device.stream<float>({4});
  shader({{"from", a}, {"to", b}});
  std::vector<float> early(4);
  const Event read = b.download_async(early);
  map_read_write(a)[{3}] = 10;
  shader({{"from", a}, {"to", b}});
  CHECK(map_read(b)[{0}] == 11);
  read.wait();
  CHECK(early == std::vector<float>{4, 3, 2, 1});
}

TEST_CASE("a discarded fragment keeps its old value") {
  const Shader shader = fragment(kTurnFragment, {.defines = {"DISCARDS"}});
  for_each_gl([&](const Device& device) {
    const auto values = device.upload(std::vector<float>{10, 20, 30});
    shader({{"from", values}, {"to", values}, {"skipped", 0}});
    CHECK(values.to_vector() == std::vector<float>{10, 21, 11});
  });
}

TEST_CASE("repeated launches convert nothing") {
  for_each_gl([](const Device& device) {
    std::vector<Shader> shaders = {fragment(kTurnFragment)};
    if (has_compute(device)) {
      shaders.push_back(compute(kTurnCompute));
    }
    for (const Shader& shader : shaders) {
      const auto a = device.upload(counting(15), {3, 5});
      const auto b = device.stream<float>({3, 5});
      for (int round = 0; round < 3; ++round) {
        shader({{"from", a}, {"to", b}});
        shader({{"from", b}, {"to", a}});
        device.finish();
        // Converting back would give it an allocation beside its kept form.
        const Contents& contents = *detail::Access::view(b).contents;
        CHECK((contents.allocation == nullptr) != (contents.foreign == nullptr));
      }
      CHECK(a.to_vector() == counting(15, 6));
    }
  });
}

TEST_CASE("a buffer that is dense already is bound as it is") {
  const Device device = Device::open({.backend = Backend::kCompute});
  const auto a = device.upload(counting(1001));
  const auto b = device.upload(counting(1001));
  const Contents& written = *detail::Access::view(b).contents;
  const Allocation* before = written.allocation.get();
  compute(kTurnCompute)({{"from", a}, {"to", b}});
  CHECK(b.to_vector()[0] == 1001);
  CHECK(written.allocation.get() == before);
  CHECK(written.foreign == nullptr);
}

TEST_CASE("a loop that the driver cuts short is a failure, which spreads until it is overwritten" *
          kOldestGl) {
  const std::string loop = "uint t = 0u; for (int i = 0; i < passes; ++i) t = t * 3u + 1u;";
  const Shader shaders[] = {
      fragment("uniform int passes; out uint r; void main() { " + loop + " r = t; }"),
      fragment("uniform int passes; uniform uint wanted = 0u; out uint r; void main() { " + loop +
               " if (t != wanted) discard; else r = t; }"),
      compute("uniform int passes; buffer R { uint r[]; }; layout(local_size_x = 1) in; void main() { " +
              loop + " r[0] = t; return; }")};
  const Shader copy =
      fragment("uniform usampler2D x; out uint r; void main() { r = texelFetch(x, ivec2(0), 0).x; }");
  for_each_gl([&](const Device& device) {
    for (std::size_t which = 0; which < (has_compute(device) ? 3 : 2); ++which) {
      for (const int passes : {1000, 100'000}) {
        unsigned expected = 0;
        for (int i = 0; i < passes; ++i) {
          expected = expected * 3 + 1;
        }
        const auto r = device.stream<unsigned>({1});
        const auto later = device.stream<unsigned>({1});
        const std::vector<ShaderArgument> arguments = {{"passes", passes}, {"r", r}, {"wanted", expected}};
        shaders[which].call(std::span(arguments).first(which == 1 ? 3 : 2));
        copy({{"x", r}, {"r", later}});
        try {
          CHECK(later.to_vector()[0] == expected);
        } catch (const LaunchError& error) {
          CHECK(passes > 65535);
          CHECK(std::string(error.what()).find("ends an invocation's loops after") != std::string::npos);
          CHECK_THROWS_AS((void)r.to_vector(), LaunchError);
          shaders[0]({{"passes", 2}, {"r", r}});
          CHECK(r.to_vector()[0] == 4);
        }
      }
    }
  });
}

}  // namespace
}  // namespace runnel::test
