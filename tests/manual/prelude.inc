// Starts the program that the manual's C++ blocks share.

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <map>
#include <runnel/gl.hpp>
#include <runnel/runnel.hpp>
#include <string>
#include <vector>

#include "docs/examples/opengl/canvas.hpp"

int failures = 0;

void expect(bool holds, int line = __builtin_LINE()) {
  if (!holds) {
    std::fprintf(stderr, "the result on line %d is not the one shown\n", line);
    ++failures;
  }
}

template <typename T>
void expect(const runnel::Stream<T>& stream, const std::vector<T>& elements, int line = __builtin_LINE()) {
  expect(stream.to_vector() == elements, line);
}
