#include <array>
#include <string>

#include "backends/gl/context/quirks.hpp"
#include "backends/gl/objects/linked_program.hpp"
#include "backends/gl/objects/slab.hpp"
#include "tests/backends/gl/context/drivers.hpp"
#include "tests/support/glsl_errors.hpp"

using namespace runnel;
using namespace runnel::gl;
using shader::Stage;
using test::for_each_api;

namespace {

using Texel = std::array<std::uint32_t, 4>;
constexpr Rect kOneTexel{0, 0, 1, 1};

std::unique_ptr<GlSlab> slab_of(GlDriver& driver, Storage storage, const Texel& texel = {}) {
  auto slab = std::make_unique<GlSlab>(driver.state(), SlabShape{storage, sizeof(texel), 1, 1});
  slab->upload(kOneTexel, reinterpret_cast<const std::byte*>(texel.data()), sizeof(texel));
  return slab;
}

Texel read(GlSlab& slab) {
  Texel texel{};
  slab.download(kOneTexel, reinterpret_cast<std::byte*>(texel.data()), sizeof(texel));
  return texel;
}

std::string with_header(const GlDriver& driver, const std::string& body) {
  return driver.caps().glsl_header + "precision highp int;\n" + body;
}

std::vector<Shaders> forms(const GlDriver& driver) {
  return driver.caps().features.spirv ? std::vector{Shaders::kGlsl, Shaders::kSpirv}
                                      : std::vector{Shaders::kGlsl};
}

/// Declares the sampler at unit 0, and `fetch()` for its first texel.
std::string fetch_from(const GlDriver& driver, Storage storage) {
  const std::string layout = driver.caps().features.explicit_layouts ? "layout(binding = 0) " : "";
  const char* type = storage == Storage::k2d ? "2D" : storage == Storage::kRect ? "2DRect" : "Buffer";
  const char* at = storage == Storage::k2d ? "ivec2(0), 0" : storage == Storage::kRect ? "ivec2(0)" : "0";
  return layout + "uniform highp usampler" + type + " source;\nuvec4 fetch() { return texelFetch(source, " +
         at + "); }\n";
}

}  // namespace

TEST_CASE("a fragment shader reads every storage and writes two targets, with names reused") {
  for_each_api({}, [](GlDriver& driver) {
    State& state = driver.state();
    for (const Storage storage : driver.info().storages) {
      if (storage == Storage::kBuffer && !driver.caps().features.texture_buffers) {
        continue;
      }
      for (const Shaders form : forms(driver)) {
        const LinkedProgram program(state, Stage::kFragment,
                                    with_header(driver, fetch_from(driver, storage) + R"(
            layout(location = 0) out uvec4 first;
            layout(location = 1) out uvec4 second;
            void main() { first = fetch() + 1u; second = fetch() * 2u; })"),
                                    form);
        for (const std::uint32_t value : {5U, 0x7fc00001U}) {
          const auto source = slab_of(driver, storage, {value, 1, 2, 3});
          const auto first = slab_of(driver, Storage::k2d);
          const auto second = slab_of(driver, Storage::k2d);
          program.use();
          source->bind_sampler(0);
          GlSlab::bind_targets(std::array{first.get(), second.get()});
          state.draw(kOneTexel);
          CHECK(read(*first) == Texel{value + 1, 2, 3, 4});
          CHECK(read(*second) == Texel{value * 2, 2, 4, 6});
        }
      }
    }
  });
}

TEST_CASE("images and storage blocks are written by each stage that has them") {
  for_each_api({}, [](GlDriver& driver) {
    const Features& has = driver.caps().features;
    State& state = driver.state();
    const std::string body = R"(
        layout(binding = 1, rgba32ui) uniform writeonly highp uimage2D image;
        layout(binding = 2, std430) buffer Block { uvec4 texels[]; };
        void main() { imageStore(image, ivec2(0), uvec4(1, 2, 3, 4)); texels[0] = uvec4(5, 6, 7, 8); })";
    for (const Stage stage : {Stage::kCompute, Stage::kFragment}) {
      const bool compute = stage == Stage::kCompute;
      if (compute ? !has.compute : !(has.fragment_images && has.fragment_storage_blocks)) {
        continue;
      }
      for (const Shaders form : forms(driver)) {
        const LinkedProgram program(
            state, stage, with_header(driver, (compute ? "layout(local_size_x = 1) in;" : "") + body), form);
        const auto image = slab_of(driver, Storage::k2d);
        const auto block = slab_of(driver, Storage::kBuffer);
        program.use();
        image->bind_image(1, GL_WRITE_ONLY);
        block->bind_storage_block(2, 0, sizeof(Texel));
        if (compute) {
          state.dispatch(1);
        } else {
          state.bindings.bind_no_targets(1, 1);
          state.draw(kOneTexel);
        }
        state.barriers.publish_shader_writes();
        CHECK(read(*image) == Texel{1, 2, 3, 4});
        CHECK(read(*block) == Texel{5, 6, 7, 8});
        CHECK_THROWS_AS(block->bind_storage_block(2, 0, driver.caps().limits.storage_block_bytes + 16),
                        DeviceError);
      }
    }
  });
}

TEST_CASE("a shader that does not compile is a DeviceError with the compiler's words") {
  for_each_api({}, [](GlDriver& driver) {
    for (const Shaders form : forms(driver)) {
      CHECK_THROWS_WITH_AS(LinkedProgram(driver.state(), Stage::kFragment,
                                         with_header(driver, "void main() { absent = 1; }"), form),
                           doctest::Contains("absent"), DeviceError);
    }
    CHECK_NOTHROW(driver.wait());
  });
}

TEST_CASE("the loop cap is found where the driver is known to have one") {
  for_each_api({}, [](GlDriver& driver) {
    const int cap = driver.loop_cap().value_or(0);
    if (driver.info().driver.find("Mesa 22.") != std::string::npos) {
      CHECK(cap == (driver.caps().has(Quirk::kLoopCap) ? 65535 : 0));
    } else {
      CHECK((cap == 0 || driver.caps().has(Quirk::kLoopCap)));
    }
  });
}

TEST_CASE("GLSL is validated by the rules of its own version, with no context") {
  const std::string body = "\nlayout(location = 0) out highp uint r;\nvoid main() { r = uint(bitCount(7)); }";
  CHECK(glsl_errors(Stage::kFragment, "#version 310 es" + body).empty());
  CHECK(glsl_errors(Stage::kFragment, "#version 450 core" + body).empty());
  CHECK(glsl_errors(Stage::kFragment, "#version 300 es" + body).find("bitCount") != std::string::npos);
  CHECK(glsl_errors(Stage::kFragment, "#version 330 core" + body).find("bitCount") != std::string::npos);
  CHECK(glsl_errors(Stage::kFragment, "#version 300 es\nvoid main() {}").empty());
  CHECK(shader::compile_spirv(Stage::kFragment, "#version 450 core" + body).at(0) == 0x07230203);
}
