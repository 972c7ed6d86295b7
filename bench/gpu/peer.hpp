#pragma once

// What the benchmark asks of a peer. Each peer is a plugin beside the program, so that a machine without its
// libraries still runs the rest.

#include <cstddef>

#include "tools/rows/job.hpp"

namespace runnel::bench {

/// A job whose inputs and scratch memory are on the device. Its members throw std::runtime_error.
class PeerRun {
 public:
  virtual ~PeerRun() = default;

  /// Queues the work once.
  virtual void call() = 0;
  /// Puts back the input that a call changed.
  virtual void restore() = 0;
  virtual void finish() = 0;
  /// Fills `result` from the start of the last call's output.
  virtual void read(void* result, std::size_t bytes) = 0;
};

/// What a plugin exports. Null for an operation that its library lacks.
extern "C" __attribute__((visibility("default"))) PeerRun* runnel_prepare_peer(const Job& job);

}  // namespace runnel::bench
