#pragma once

#include <cstdint>
#include <vector>

#include "tools/runnel/apply/chain.hpp"

namespace runnel::tool {

/// A chain's streams on one device. The chain must outlive it.
///
/// A step hands each result to the parameters that will read it, and they let go of it when they have. So
/// no handle outlives its last use, which is what lets launches fuse and their storage be reused.
class ChainRun {
 public:
  /// Uploads the inputs.
  ChainRun(Device device, const Chain& chain);

  /// Records rounds until `done` of them are, which must not pass `Chain::next_readback`.
  void record_until(std::int64_t done);

  /// Waits, and gives the values of `Chain::results_after` the rounds so far.
  [[nodiscard]] std::vector<workloads::Array> read_back();

  [[nodiscard]] const Device& device() const { return device_; }

 private:
  /// The streams that wait at one parameter.
  struct Slot {
    AnyStream given;     ///< From a file or an earlier step.
    AnyStream fed;       ///< From the last round.
    AnyStream fed_next;  ///< For the next.
    AnyStream result;    ///< To be read back.
  };

  [[nodiscard]] Slot& slot(Port port) { return slots_[port.step][port.parameter]; }
  [[nodiscard]] bool is_last_round() const { return round_ + 1 == chain_->rounds; }
  [[nodiscard]] bool reads_back_now() const { return chain_->next_readback(round_) == round_ + 1; }
  [[nodiscard]] bool runs_now(const ChainStep& step) const;

  void record_step(std::size_t index);
  [[nodiscard]] AnyStream take(Port port);
  /// `streams` has what each parameter takes or starts from, and gets the results.
  void call_kernel(const ChainStep& step, std::vector<AnyStream>& streams) const;
  void hand_on(Port port, const AnyStream& result);

  Device device_;
  const Chain* chain_;
  std::vector<std::vector<Slot>> slots_;
  std::int64_t round_ = 0;  ///< How many are done.
};

}  // namespace runnel::tool
