#include <fmt/format.h>

#include <cmath>

#include "runtime/brook/gpu/failure.hpp"
#include "runtime/brook/gpu/stream.hpp"

namespace runnel::bridge {
namespace {

void print_number(float value) {
  if (std::isnan(value)) {
    printf("NaN");
  } else if (std::isinf(value)) {
    printf("inf");
  } else {
    fmt::print("{:3.2f}", std::fabs(value) < 1e-6 ? 0.0 : value);
  }
}

void print_element(const ElementType& type, const std::byte* element) {
  const bool scalar = type.components.size() == 1;
  const char* before = scalar ? "" : "{";
  for (const Component& component : type.components) {
    float value = 0;
    memcpy(&value, element + component.offset, sizeof value);
    printf("%s", std::exchange(before, ", "));
    print_number(value);
  }
  printf(scalar ? " " : "}");
}

void print_stream(const AnyStream& stream) {
  const ElementType& type = stream.type();
  for (const Component& component : type.components) {
    if (component.scalar != Scalar::kFloat) {
      throw ArgumentError(fmt::format("streamPrint takes float data, not {}", to_string(type)));
    }
  }
  std::vector<std::byte> bytes(stream.size() * type.size);
  stream.download_bytes(bytes.data());
  const std::size_t row = stream.shape()[stream.shape().rank() - 1];
  for (std::size_t i = 0; i < stream.size(); ++i) {
    print_element(type, &bytes[i * type.size]);
    if ((i + 1) % row == 0) {
      printf("\n");
    }
  }
}

}  // namespace
}  // namespace runnel::bridge

void streamPrint(brook::StreamInterface* source, bool /*flat*/) {
  using namespace runnel::bridge;
  guarded([&] { print_stream(state_of(source).stream); });
}
