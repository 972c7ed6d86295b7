#pragma once

// Device memory and waiting, for the peers that run on CUDA.

#include <cuda_runtime.h>

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "bench/gpu/peer.hpp"

namespace runnel::bench {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) {
    throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
  }
}

class CudaRun final : public PeerRun {
 public:
  std::function<void()> work;
  std::function<void()> undo = [] {};
  const void* output = nullptr;

  /// The memory lasts as long as the run.
  template <typename T>
  T* allocate(std::size_t count) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, count * sizeof(T)));
    allocations_.emplace_back(memory, cudaFree);
    return static_cast<T*>(memory);
  }

  template <typename T>
  T* allocate_output(std::size_t count) {
    T* memory = allocate<T>(count);
    output = memory;
    return memory;
  }

  template <typename T>
  T* upload(const Input& input) {
    T* memory = allocate<T>(input.bytes / sizeof(T));
    check(cudaMemcpy(memory, input.data, input.bytes, cudaMemcpyHostToDevice));
    return memory;
  }

  void call() override { work(); }
  void restore() override { undo(); }
  void finish() override { check(cudaDeviceSynchronize()); }
  void read(void* result, std::size_t bytes) override {
    check(cudaMemcpy(result, output, bytes, cudaMemcpyDeviceToHost));
  }

 private:
  std::vector<std::shared_ptr<void>> allocations_;
};

}  // namespace runnel::bench
