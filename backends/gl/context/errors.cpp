#include "backends/gl/context/errors.hpp"

#include <fmt/format.h>

#include <utility>

#include "runtime/backend/driver.hpp"

namespace runnel::gl {
namespace {

constexpr std::string_view kWasReset = "the driver reset its GL context";
constexpr std::string_view kDroppedWork = "it ran out of memory for work that it had already taken";

std::string_view cause_of_loss(GLenum error) {
  return error == GL_CONTEXT_LOST    ? kWasReset
         : error == GL_OUT_OF_MEMORY ? kDroppedWork
                                     : "it refused a pass";
}

/// Clears all errors, and returns the gravest. A driver may hold one of each kind, and a lost context
/// reports for ever.
GLenum take_errors(const Functions& gl) {
  constexpr int kErrorKinds = 8;
  GLenum gravest = gl.GetError();
  for (int kind = 0; kind < kErrorKinds && gravest != GL_NO_ERROR && gravest != GL_CONTEXT_LOST; ++kind) {
    const GLenum next = gl.GetError();
    if (next == GL_NO_ERROR) {
      break;
    }
    gravest = next == GL_CONTEXT_LOST || next == GL_OUT_OF_MEMORY ? next : gravest;
  }
  return gravest;
}

std::string explain(GLenum error) {
  switch (error) {
    case GL_OUT_OF_MEMORY:
      return "the device is out of memory";
    case GL_INVALID_ENUM:
      return "GL_INVALID_ENUM";
    case GL_INVALID_VALUE:
      return "GL_INVALID_VALUE";
    case GL_INVALID_OPERATION:
      return "GL_INVALID_OPERATION";
    case GL_INVALID_FRAMEBUFFER_OPERATION:
      return "GL_INVALID_FRAMEBUFFER_OPERATION";
    default:
      return fmt::format("GL error {:#x}", error);
  }
}

}  // namespace

void Errors::check(std::string_view action) const {
  require_alive();
  const GLenum error = take_errors(gl_);
  const bool may_be_earlier = std::exchange(has_unchecked_launches_, false);
  if (error == GL_NO_ERROR) {
    return;
  }
  if (error == GL_CONTEXT_LOST || may_be_earlier) {
    lose(cause_of_loss(error));
  }
  check_reset();
  const std::string message = fmt::format("{} failed to {}: {}", caps_.renderer, action, explain(error));
  if (error == GL_OUT_OF_MEMORY) {
    throw OutOfMemoryError(message);
  }
  throw DeviceError(message);
}

void Errors::check_reset() const {
  if (gl_.GetGraphicsResetStatus != nullptr && gl_.GetGraphicsResetStatus() != GL_NO_ERROR) {
    lose(kWasReset);
  }
}

void Errors::check_queued_work() const {
  try {
    check("finish its work");
  } catch (const OutOfMemoryError&) {
    lose(kDroppedWork);
  }
  check_reset();
}

void Errors::lose(std::string_view cause) const {
  loss_ = cause;
  throw DeviceLostError(fmt::format("{} was lost, and its streams with it: {}; {}", caps_.renderer, cause,
                                    borrowed_ ? "make a new context, and borrow that" : "open a new device"));
}

void Errors::require_alive() const {
  if (!loss_.empty()) {
    lose(loss_);
  }
}

void Errors::note_new_object() {
  note_trusted_failure();
  has_new_objects_ = true;
}

void Errors::trust_next_launch() {
  trusts_next_launch_ = !has_new_objects_ && !borrowed_ && caps_.processor == Processor::kGpu;
}

void Errors::check_launch(std::string_view action) {
  if (!std::exchange(trusts_next_launch_, false)) {
    return check(action);
  }
  require_alive();
  has_unchecked_launches_ = true;
}

void Errors::note_trusted_failure() {
  trusts_next_launch_ = false;
  if (std::exchange(has_unchecked_launches_, false)) {
    if (const GLenum error = take_errors(gl_); error != GL_NO_ERROR) {
      loss_ = cause_of_loss(error);
    }
  }
}

void Errors::note_earlier_failure() {
  has_new_objects_ = false;
  if (const GLenum error = take_errors(gl_); error == GL_OUT_OF_MEMORY || error == GL_CONTEXT_LOST) {
    loss_ = cause_of_loss(error);
  }
}

}  // namespace runnel::gl
