#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <thread>

#include "backends/fragment/gl_runner.hpp"
#include "backends/gl/context/egl.hpp"
#include "backends/gl/context/unreachable.hpp"
#include "backends/gl/run/candidates.hpp"
#include "runtime/support/files.hpp"
#include "tests/backends/gl/context/drivers.hpp"
#include "tests/runtime/stream/host_model.hpp"
#include "tests/support/skip.hpp"

using namespace runnel;
using namespace runnel::gl;
using namespace runnel::test;

namespace {

bool round_trips(GlDriver& driver) {
  Random random(1);
  driver.enter();
  const bool intact = ModelledStream(driver, random, random_layout(driver, random, Storage::k2d)).is_intact();
  driver.leave();
  return intact;
}

}  // namespace

TEST_CASE("the caller keeps its own context, its API and its objects") {
  const Egl egl = Egl::load();
  const std::vector<Api> apis =
      can_test(Api::kGles) ? std::vector{Api::kGl, Api::kGles} : std::vector{Api::kGl};
  for (const Api callers_api : apis) {
    const auto application = open_gl({.api = callers_api});
    application->enter();
    EGLContext context = egl.GetCurrentContext();
    const EGLenum bound_api = egl.QueryAPI();
    {
      Random random(1);
      ModelledStream owned(*application, random, random_layout(*application, random, Storage::k2d));
      for (const Api api : apis) {
        CHECK(round_trips(*open_gl({.api = api})));
        CHECK(egl.GetCurrentContext() == context);
        CHECK(egl.QueryAPI() == bound_api);
      }
      CHECK(owned.is_intact());
    }
    application->leave();
    CHECK(egl.GetCurrentContext() == EGL_NO_CONTEXT);
  }
}

TEST_CASE("an EGL that finds only extensions, or that leaves out what its version implies, still works") {
  if (lacks_compiler()) {
    return;
  }
  if (!can_test(Api::kGles)) {
    return;
  }
  static const Egl real = Egl::load();
  const auto usual = open_gl({});
  usual->enter();
  EGLDisplay display = real.GetCurrentDisplay();
  usual->leave();

  Egl frugal = real;
  frugal.QueryString = [](EGLDisplay /*display*/, EGLint name) {
    return name == EGL_VERSION ? "1.5 Example" : "";
  };
  frugal.GetProcAddress = [](const char* name) {
    const std::string_view text = name;
    return text.ends_with("EXT") || text.ends_with("OES") || text.ends_with("KHR") ? real.GetProcAddress(name)
                                                                                   : nullptr;
  };
  const StageRunner stages[] = {fragment::gl_runner()};
  GlDriver driver(create_private_context(frugal, display, Api::kGles), {}, stages);
  CHECK(round_trips(driver));

  frugal.QueryString = [](EGLDisplay /*display*/, EGLint name) {
    return name == EGL_VERSION ? "1.4 Example" : "";
  };
  CHECK_THROWS_WITH_AS(static_cast<void>(create_private_context(frugal, display, Api::kGles)),
                       doctest::Contains("EGL_KHR_surfaceless_context"), DeviceError);
}

TEST_CASE("a driver moves between threads") {
  const auto driver = open_gl({});
  for (int turn = 0; turn < 3; ++turn) {
    std::thread([&] { CHECK(round_trips(*driver)); }).join();
    CHECK(round_trips(*driver));
  }
}

TEST_CASE("without EGL there is one candidate, which says what to install") {
  constexpr struct {
    const char* library;
    const char* message;
  } kCases[] = {{"libEGL-that-is-absent.so", "apt install libegl1"}, {"libm.so.6", "it lacks eglBindAPI"}};
  for (const auto& each : kCases) {
    Candidates candidates;
    add_candidates(candidates, {}, each.library);
    REQUIRE(candidates.size() == 1);
    CHECK_THROWS_WITH_AS(static_cast<void>(candidates[0]->open({})), doctest::Contains(each.message),
                         DeviceError);
  }
}

TEST_CASE("a setting that the device lacks is refused with what it needs") {
  if (!can_test(Api::kGles)) {
    return;
  }
  CHECK_THROWS_WITH_AS(open_gl({.api = Api::kGles, .storage = Storage::kRect}),
                       doctest::Contains("the rect storage needs desktop OpenGL"), DeviceError);
  CHECK_THROWS_WITH_AS(open_gl({.api = Api::kGles, .shaders = Shaders::kSpirv}),
                       doctest::Contains("GL_ARB_gl_spirv"), DeviceError);
  CHECK(Egl::load().GetCurrentContext() == EGL_NO_CONTEXT);
}

TEST_CASE("a GPU that EGL cannot reach gets a cause and a fix") {
  std::string folder = std::filesystem::temp_directory_path() / "runnel-dev-XXXXXX";
  REQUIRE(mkdtemp(folder.data()) != nullptr);
  const auto reasons = [&](const ListedGpus& listed) {
    std::string text;
    for (const UnreachableGpu& gpu : find_unreachable_gpus(listed, folder)) {
      text += gpu.reason;
    }
    return text;
  };
  CHECK(reasons({}).empty());

  std::filesystem::create_directory(folder + "/dri");
  write_file(folder + "/dri/renderD129", "");
  CHECK(reasons({.any = true}).empty());
  CHECK(reasons({}).find("no EGL library drives it") != std::string::npos);

  write_file(folder + "/nvidiactl", "");
  CHECK(reasons({.any = true}).find("libegl-nvidia0") != std::string::npos);
  CHECK(reasons({.any = true, .nvidia = true}).empty());

  chmod((folder + "/dri/renderD129").c_str(), 0);
  if (getuid() == 0) {
    skip_part("permissions do not bind root");
  } else {
    CHECK(reasons({.any = true, .nvidia = true}).find("usermod -aG render") != std::string::npos);
  }
  std::filesystem::remove_all(folder);
}
