#pragma once

#include <doctest/doctest.h>

#include <brook/brook.hpp>
#include <functional>
#include <string>
#include <vector>

using Floats = std::vector<float>;

/// The numbers of a float stream of any width.
inline Floats floats_of(const brook::stream& source) {
  std::size_t count = source->getElementSize() / sizeof(float);
  for (unsigned int axis = 0; axis < source->getDimension(); ++axis) {
    count *= source->getDomainMax()[axis] - source->getDomainMin()[axis];
  }
  Floats values(count);
  source.write(values.data());
  return values;
}

inline void fill(const brook::stream& target, const Floats& values) { target.read(values.data()); }

/// The messages that the error handler gets during `call`.
inline doctest::String failure_of(const std::function<void()>& call) {
  static std::string messages;
  messages.clear();
  const brook::ErrorHandler before = brook::setErrorHandler([](const char* message) { messages += message; });
  call();
  brook::setErrorHandler(before);
  return messages.c_str();
}
