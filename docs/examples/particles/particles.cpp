// Particles in a flow around a sphere. Each frame they are moved, sorted back to front, and drawn with
// blending from the sorted buffer. It runs on each GL backend in turn, and prints the time of each stage.

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <runnel/io.hpp>

#include "checks.hpp"
#include "renderer.hpp"

namespace {

using example::require;

constexpr float kSecondsPerFrame = 1.0F / 60;

constexpr const char* kUsage = R"(usage: particles [OPTION...]
  --count=N     particles (300000)
  --frames=N    on each backend (600 in a window, and otherwise 30)
  --height=N    of a frame, in pixels; it is twice as wide (480)
  --out=FOLDER  write PNG frames there, and open no window (particle-frames, if there is no display)
  --every=N     write each Nth frame and the last (10)
  --check       check the drawn buffer in each frame)";

struct Options {
  int count = 300'000;
  int frames = 0;
  int height = 480;
  int every = 10;
  std::filesystem::path out;
  bool check = false;
};

Options parse(const std::vector<std::string>& arguments) {
  Options options;
  const std::pair<std::string, int*> numbers[] = {{"--count=", &options.count},
                                                  {"--frames=", &options.frames},
                                                  {"--height=", &options.height},
                                                  {"--every=", &options.every}};
  for (const std::string& argument : arguments) {
    const std::string value = argument.substr(argument.find('=') + 1);
    const auto* number =
        std::ranges::find_if(numbers, [&](const auto& each) { return argument.starts_with(each.first); });
    if (number != std::end(numbers)) {
      const bool is_number = value.size() < 10 && value.find_first_not_of("0123456789") == std::string::npos;
      *number->second = is_number ? std::atoi(value.c_str()) : 0;
      require(*number->second > 0, argument + " needs a whole number above 0");
    } else if (argument.starts_with("--out=") && !value.empty()) {
      options.out = value;
    } else {
      require(argument == "--check", kUsage);
      options.check = true;
    }
  }
  return options;
}

/// Sets `options.out` if there is to be no window.
std::unique_ptr<example::Canvas> open_canvas(Options& options) {
  if (options.out.empty()) {
    try {
      return std::make_unique<example::Canvas>(2 * options.height, options.height, example::Profile::kCore,
                                               example::Surface::kWindow);
    } catch (const std::runtime_error& error) {
      options.out = "particle-frames";
      std::printf("No window (%s), so frames go to %s\n", error.what(), options.out.c_str());
    }
  }
  std::filesystem::create_directories(options.out);
  return std::make_unique<example::Canvas>(2 * options.height, options.height);
}

bool is_closed([[maybe_unused]] const Options& options) {
#ifdef EXAMPLE_HAS_GLFW
  return options.out.empty() && glfwWindowShouldClose(glfwGetCurrentContext()) == GLFW_TRUE;
#else
  return false;
#endif
}

/// The times of one stage. Each waits for GL, which an application would not.
class Stage {
 public:
  template <typename Work>
  void time(const runnel::Device& device, Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    device.finish();
    glFinish();
    times_.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }

  /// It leaves out the first frame's compiles.
  [[nodiscard]] double median() {
    std::ranges::sort(times_);
    return times_.at((times_.size() - 1) / 2);
  }

 private:
  std::vector<double> times_;
};

void run(const runnel::Device& device, const example::Canvas& canvas, const example::Renderer& renderer,
         const Options& options) {
  const std::string backend(runnel::to_string(device.backend()));
  const example::Simulation simulation(device, options.count);
  Stage move;
  Stage sort;
  Stage share;
  Stage draw;
  for (int frame = 1; frame <= options.frames && (frame == 1 || !is_closed(options)); ++frame) {
    const float time = kSecondsPerFrame * static_cast<float>(frame);
    const example::Camera camera = example::Camera::at_time(time);
    runnel::gl::VertexBuffer buffer;

    move.time(device, [&] { simulation.advance(time, kSecondsPerFrame); });
    const auto unsorted =
        options.check ? simulation.particles().to_vector() : std::vector<example::Particle>();
    sort.time(device, [&] { simulation.sort_back_to_front(camera); });
    share.time(device, [&] { buffer = runnel::gl::as_vertex_buffer(simulation.particles()); });
    draw.time(device, [&] { renderer.draw(camera, buffer, options.count); });

    if (options.check) {
      example::check_order(unsorted, example::read_particles(buffer, unsorted.size()), camera);
      example::check_picture(canvas.pixels());
    }
    if (!options.out.empty() && (frame % options.every == 0 || frame == options.frames)) {
      std::array<char, 32> name{};
      std::snprintf(name.data(), name.size(), "%s-%04d.png", backend.c_str(), frame);
      runnel::io::save(options.out / name.data(), canvas.pixels(), {options.height, 2 * options.height},
                       {.bottom_up = true});
    }
    canvas.present();
  }
  require(glGetError() == GL_NO_ERROR, "GL has recorded an error");
  std::printf("| %s | %.1f | %.1f | %.1f | %.1f |\n", backend.c_str(), move.median(), sort.median(),
              share.median(), draw.median());
}

void run_backends(Options options) {
  const std::unique_ptr<example::Canvas> canvas = open_canvas(options);
  if (options.frames == 0) {
    options.frames = options.out.empty() ? 600 : 30;
  }
  const example::Renderer renderer(2 * options.height, options.height);
  const runnel::DeviceInfo info = runnel::gl::borrow_context({.backend = runnel::Backend::kFragment}).info();
  std::printf("%d particles on %s%s\n\n", options.count, info.name.c_str(),
              info.software ? ", a software driver" : "");
  std::printf(
      "| Milliseconds | Move | Sort | To a vertex buffer | Draw |\n| --- | --: | --: | --: | --: |\n");
  for (const runnel::Backend backend : {runnel::Backend::kCompute, runnel::Backend::kFragment}) {
    if (std::ranges::count(info.backends, backend) == 0) {
      std::printf("| %s is not on offer in %s |\n", runnel::to_string(backend).data(), info.api.c_str());
    } else if (!is_closed(options)) {
      run(runnel::gl::borrow_context({.backend = backend}), *canvas, renderer, options);
    }
  }
}

}  // namespace

int main(int count, char** words) {
  try {
    run_backends(parse({words + 1, words + count}));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
