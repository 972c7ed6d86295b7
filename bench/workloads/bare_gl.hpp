#pragma once

// Just enough OpenGL 4.5 for the baselines. It shares no code with Runnel.
//
//   style           element  input                    output           work per invocation
//   plain           float    texelFetch, 2D texture   target or image  one element
//   tuned fragment  vec4     imageLoad, 2D texture    target           one vec4
//   tuned compute   vec4     texelFetch, buffer       storage buffer   a slice of a row
//
// The tuning is for llvmpipe. A hardware GPU would want many more, smaller invocations.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "bench/workloads/variant.hpp"

namespace runnel::bench {

/// Makes the baselines' context current while it lives.
class BareContext {
 public:
  BareContext();
  BareContext(const BareContext&) = delete;
  BareContext& operator=(const BareContext&) = delete;
  ~BareContext();

  /// Call it once, first. Takes the first EGL device, or the surfaceless platform. Throws DeviceError.
  static void open();
  [[nodiscard]] static std::string renderer();
  /// Waits for all work. Throws DeviceError if a call has failed.
  static void finish();
};

struct Style {
  Stage stage = Stage::kFragment;
  bool tuned = false;
  /// The passes are small. llvmpipe batches such draws only if they bind no image.
  bool small = false;

  [[nodiscard]] bool reads_images() const { return stage == Stage::kFragment && tuned && !small; }
  [[nodiscard]] bool uses_buffers() const { return stage == Stage::kCompute && tuned; }
};

/// A handle to `width` by `height` elements of `lanes` floats.
class Grid {
 public:
  Grid(Style style, int width, int height, int lanes, std::span<const float> data = {});

  /// A grid of scalars, packed four to an element in the tuned styles.
  [[nodiscard]] static Grid scalars(Style style, int width, int height, std::span<const float> data = {});

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] std::size_t floats() const { return std::size_t{1} * width_ * height_ * lanes_; }

  void upload(std::span<const float> data) const;
  void download(std::span<float> data) const;

 private:
  friend class Pass;
  struct Objects;

  [[nodiscard]] unsigned format() const;

  int width_;
  int height_;
  int lanes_;
  std::shared_ptr<Objects> objects_;
};

/// One draw or dispatch over its outputs. `body` sees the position p, the uniform k and the element
/// type T. It reads in0(p), in1(p)... and assigns out0, out1...
class Pass {
 public:
  Pass(Style style, std::vector<Grid> inputs, std::vector<Grid> outputs, const std::string& body,
       const std::string& functions = "");

  void operator()(float k) const;
  [[nodiscard]] const std::vector<Grid>& outputs() const { return outputs_; }
  /// The floats of all outputs.
  [[nodiscard]] std::vector<float> results() const;

 private:
  [[nodiscard]] std::string element_function(const std::string& body) const;
  void attach(unsigned stage, const std::string& text) const;

  Style style_;
  std::vector<Grid> inputs_;
  std::vector<Grid> outputs_;
  unsigned program_ = 0;
  unsigned framebuffer_ = 0;
  int uniform_ = -1;
  int groups_x_ = 1;
  int groups_y_ = 1;
};

}  // namespace runnel::bench
