#pragma once

// BrookGPU's C++ interface, and the standard headers that its programs expect with it.

#include <brook/gpu.hpp>
#include <cstdio>
#include <iostream>
#include <new>
#include <vector>

/// An allocator for the standard containers that takes its memory from brmalloc.
template <typename T>
class brallocator : public std::allocator<T> {
 public:
  template <typename Other>
  struct rebind {
    typedef brallocator<Other> other;
  };

  brallocator() {}
  template <typename Other>
  brallocator(const brallocator<Other>&) {}

  T* allocate(size_t count, const void* = 0) {
    void* memory = count <= static_cast<size_t>(-1) / sizeof(T) ? brmalloc(count * sizeof(T)) : 0;
    if (memory == 0) {
      throw std::bad_alloc();
    }
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, size_t) { brfree(memory); }
};
