#pragma once

#include "backends/gl/context/state.hpp"

namespace runnel::gl {

/// A framebuffer that lasts for one draw or one readback.
class BriefFramebuffer {
 public:
  explicit BriefFramebuffer(State& state) : state_(state) { state.gl().GenFramebuffers(1, &name_); }
  BriefFramebuffer(const BriefFramebuffer&) = delete;
  BriefFramebuffer& operator=(const BriefFramebuffer&) = delete;
  ~BriefFramebuffer() { state_.names.delete_framebuffer(name_); }

  [[nodiscard]] GLuint name() const { return name_; }

 private:
  State& state_;
  GLuint name_ = 0;
};

}  // namespace runnel::gl
