#pragma once

#include <map>

#include "backends/gl/context/capabilities.hpp"
#include "backends/gl/context/functions.hpp"

namespace runnel::gl {

/// Lists every extension, and gives one large number for every limit.
class GenerousContext final : public ContextQueries {
 public:
  explicit GenerousContext(int version, const char* renderer = "ExampleGPU", const char* driver = "1.0")
      : version_(version), renderer_(renderer), driver_(driver) {}

  [[nodiscard]] std::string text(unsigned name) const override {
    return name == GL_RENDERER ? renderer_ : driver_;
  }
  [[nodiscard]] std::int64_t number(unsigned name) const override {
    if (const auto found = numbers.find(name); found != numbers.end()) {
      return found->second;
    }
    return name == GL_MAJOR_VERSION ? version_ / 10 : name == GL_MINOR_VERSION ? version_ % 10 : 1 << 20;
  }
  [[nodiscard]] std::int64_t number(unsigned name, unsigned /*index*/) const override { return number(name); }
  [[nodiscard]] bool has_extension(std::string_view /*name*/) const override { return true; }

  std::map<unsigned, std::int64_t> numbers;  ///< The exceptions.

 private:
  int version_;
  const char* renderer_;
  const char* driver_;
};

}  // namespace runnel::gl
