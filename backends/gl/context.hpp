#pragma once

#include <runnel/options.hpp>

namespace runnel::gl {

/// A GL context, wherever it comes from.
class Context {
 public:
  using Function = void (*)();

  virtual ~Context() = default;

  /// kGl or kGles.
  [[nodiscard]] virtual Api api() const = 0;
  [[nodiscard]] virtual Function find_function(const char* name) const = 0;

  /// Makes it current on the calling thread. Throws DeviceError, and has then changed nothing.
  virtual void enter() = 0;
  /// Submits its work, and puts back what the thread had before `enter`.
  virtual void leave() noexcept = 0;
};

}  // namespace runnel::gl
