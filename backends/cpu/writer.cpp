#include "backends/cpu/writer.hpp"

#include <algorithm>

namespace runnel::cpu {

std::string_view Writer::scalar_type(ir::Type type) {
  static constexpr std::string_view kNames[] = {"void", "int", "int", "uint", "float", "double"};
  return kNames[static_cast<int>(type)];
}

std::string_view Writer::vector_type(ir::Type type) {
  static constexpr std::string_view kNames[] = {"void", "Ints", "Ints", "Uints", "Floats", "Doubles"};
  return kNames[static_cast<int>(type)];
}

std::string Writer::lanes(ir::Value value) const {
  const std::optional<std::int32_t> stride = divergence_.stride(value);
  if (!stride) {
    return name(value);
  }
  return *stride == 0 ? fmt::format("splat(v{})", value) : fmt::format("ramp(v{}, {}, @)", value, *stride);
}

std::string Writer::name(ir::Value value) const {
  return divergence_.stride(value) ? scalar(value) : fmt::format("v{}_@", value);
}

std::string_view Writer::type(ir::Value value) const {
  return divergence_.stride(value) ? scalar_type(kernel_[value].type) : vector_type(kernel_[value].type);
}

std::string Writer::joined(std::string_view pattern, std::string_view separator) const {
  if (pattern.find('@') == std::string_view::npos) {
    return std::string(pattern);
  }
  std::string result;
  for (int vector = 0; vector < vectors_; ++vector) {
    std::string copy(pattern);
    std::replace(copy.begin(), copy.end(), '@', static_cast<char>('0' + vector));
    result += vector == 0 ? "" : separator;
    result += copy;
  }
  return result;
}

void Writer::write(std::string_view pattern) {
  depth_ -= pattern.starts_with('}') ? 1 : 0;
  text_ += joined(fmt::format("{:{}}{}\n", "", 2 * depth_, pattern), "");
  depth_ += pattern.ends_with('{') ? 1 : 0;
}

}  // namespace runnel::cpu
