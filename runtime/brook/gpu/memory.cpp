// The brmalloc family. Its memory comes from the C library, so `free` takes it too.

#include <malloc.h>

#include <algorithm>
#include <brook/gpu.hpp>
#include <cstdint>

void* brmalloc(size_t size) {
  constexpr size_t kAlignment = 32;
  void* memory = nullptr;
  return posix_memalign(&memory, kAlignment, size) == 0 ? memory : nullptr;
}

void* brcalloc(size_t count, size_t size) {
  if (size != 0 && count > SIZE_MAX / size) {
    return nullptr;
  }
  void* memory = brmalloc(count * size);
  return memory == nullptr ? nullptr : memset(memory, 0, count * size);
}

void* brrealloc(void* memory, size_t size) {
  void* moved = brmalloc(size);
  if (moved != nullptr && memory != nullptr) {
    memcpy(moved, memory, std::min(size, malloc_usable_size(memory)));
    free(memory);
  }
  return moved;
}

void brfree(void* memory) { free(memory); }
