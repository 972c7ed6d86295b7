#pragma once

// Finds the functions of a context that is current, and asks it about itself.

#include <cstdint>
#include <string>
#include <string_view>

#include "backends/gl/context/capabilities.hpp"
#include "backends/gl/context/context.hpp"
#include "backends/gl/context/functions.hpp"

namespace runnel::gl {

/// Throws DeviceError.
[[nodiscard]] Functions load_functions(const Context& context);

/// glGetGraphicsResetStatus as an extension offers it, or null.
[[nodiscard]] PFNGLGETGRAPHICSRESETSTATUSPROC find_reset_status(const Context& context,
                                                                const ContextQueries& queries);

class CurrentContext final : public ContextQueries {
 public:
  explicit CurrentContext(const Functions& gl) : gl_(gl) {}

  [[nodiscard]] std::string text(unsigned name) const override;
  [[nodiscard]] std::int64_t number(unsigned name) const override;
  [[nodiscard]] std::int64_t number(unsigned name, unsigned index) const override;
  [[nodiscard]] bool has_extension(std::string_view name) const override;

 private:
  const Functions& gl_;
};

}  // namespace runnel::gl
