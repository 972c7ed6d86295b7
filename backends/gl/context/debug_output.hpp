#pragma once

// KHR_debug. Without Features::debug_output these do nothing. They need the context current.

#include <functional>

#include "backends/gl/context/capabilities.hpp"
#include "backends/gl/context/context.hpp"
#include "backends/gl/context/functions.hpp"

namespace runnel::gl {

/// Whether RUNNEL_GL_DEBUG is on. Throws ArgumentError for a value that is not known.
[[nodiscard]] bool gl_errors_are_fatal();

/// Makes a wrong GL call print the driver's message and abort, with that call on the stack. A lack of memory
/// and a lost context are not wrong calls. Returns what undoes it.
std::function<void()> trap_gl_errors(const Functions& gl, const Capabilities& caps, const Context& context);

/// Hides errors that are provoked on purpose from the debug output, the application's too. glGetError still
/// has them.
class ExpectedErrors {
 public:
  ExpectedErrors(const Functions& gl, const Capabilities& caps);
  ExpectedErrors(const ExpectedErrors&) = delete;
  ExpectedErrors& operator=(const ExpectedErrors&) = delete;
  ~ExpectedErrors();

 private:
  const Functions& gl_;
  bool was_reporting_;
};

}  // namespace runnel::gl
