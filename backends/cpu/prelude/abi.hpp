#pragma once

// What the library and generated code agree on. Like all of the prelude, it uses no system header.

namespace runnel::cpu {

/// Bytes past the end of a slab or a scratch area that a vector load may cover.
inline constexpr int kReadPadding = 64;

/// The elements that a stream parameter sees, x first.
struct View {
  char* data;  ///< The first element.
  int extent[4];
  int stride[4];  ///< In elements.
};

struct Arguments {
  const View* views;      ///< One per parameter.
  const void* constants;  ///< As Pass::constants.
  int domain[4];
  bool streaming;  ///< The outputs are too large to be worth keeping in the cache.
};

/// The elements from `begin` up to `end` along x. In a flattened pass, they run on into later rows.
struct Row {
  int begin, end, y, z, w;
};

/// The one symbol that generated code exports, as `runnel_entry`.
struct Entry {
  void (*run)(const Arguments& arguments, Row row, void* workspace);
  unsigned long workspace_bytes;  ///< Aligned to a cache line, and for one thread at a time.
  int step;                       ///< A row may be cut at any multiple of this.
};

}  // namespace runnel::cpu
