#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "backends/mpi/conference.hpp"
#include "backends/mpi/spread_array.hpp"

namespace runnel::ranks {

/// Of all ranks together.
struct Traffic {
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
};

/// One round of messages. All ranks ask for the same moves in the same order, and each does its side of them.
class Exchange {
 public:
  /// Takes the dense elements of a box of the stream.
  using Delivery = std::function<void(const Box& box, std::span<const std::byte> elements)>;

  Exchange(Conference& conference, LocalDevice& device, Traffic& traffic)
      : conference_(conference), device_(device), traffic_(traffic) {}

  /// Brings a box of a stream to the rank `to`, which gives its `target`. What that holds itself is copied at
  /// once.
  void move(const Holding& from, const Box& box, int to, const Part& target);
  /// The same to the host. `deliver` gets the pieces in order, in `finish`.
  void move(const Holding& from, const Box& box, int to, const Delivery& deliver);

  void start();
  void finish();

 private:
  struct Parcel {
    int peer = 0;
    Box box{};
    std::vector<std::byte> bytes{};
    Delivery deliver{};
  };

  /// Calls `own` for the piece that `to` holds itself, if that is this rank.
  void post(const Holding& from, const Box& box, int to, const Delivery& deliver,
            const std::function<void(const Box&)>& own);

  Conference& conference_;
  LocalDevice& device_;
  Traffic& traffic_;
  std::vector<Parcel> outgoing_;
  std::vector<Parcel> incoming_;
  bool crosses_ranks_ = false;
};

}  // namespace runnel::ranks
