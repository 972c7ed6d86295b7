#include "backends/mpi/exchange.hpp"

#include <algorithm>

namespace runnel::ranks {

void Exchange::post(const Holding& from, const Box& box, int to, const Delivery& deliver,
                    const std::function<void(const Box&)>& own) {
  const int self = conference_.rank();
  const Rows wanted = rows_of(box, from.axis());
  const bool has_all = from.held[to].contains(wanted);
  const auto first =
      std::ranges::partition_point(from.held, [&](Rows held) { return held.end <= wanted.begin; });
  for (int holder = has_all ? to : static_cast<int>(first - from.held.begin());
       holder < (has_all ? to + 1 : conference_.count()) && from.held[holder].begin < wanted.end; ++holder) {
    const Box piece = with_rows(box, from.axis(), wanted & from.held[holder]);
    const std::int64_t bytes = volume(piece.extents) * from.element_bytes;
    if (bytes > 0 && holder != to) {
      crosses_ranks_ = true;
      ++traffic_.messages;
      traffic_.bytes += bytes;
    }
    if (bytes == 0 || (self != to && self != holder)) {
      continue;
    }
    conference_.locally([&] {
      if (holder == to) {
        own(piece);
      } else if (self == to) {
        incoming_.push_back({holder, piece, std::vector<std::byte>(bytes), deliver});
      } else {
        outgoing_.push_back({to, piece, device_.read(from.own.view(piece))});
      }
    });
  }
}

void Exchange::move(const Holding& from, const Box& box, int to, const Part& target) {
  const Delivery write = [this, target](const Box& piece, std::span<const std::byte> bytes) {
    device_.write(target.view(piece), bytes);
  };
  post(from, box, to, write, [&](const Box& piece) {
    if (target.contents != from.own.contents) {
      device_.copy(from.own.view(piece), target.view(piece));
    }
  });
}

void Exchange::move(const Holding& from, const Box& box, int to, const Delivery& deliver) {
  post(from, box, to, deliver, [&](const Box& piece) {
    incoming_.push_back({to, piece, device_.read(from.own.view(piece)), deliver});
  });
}

void Exchange::start() {
  if (!crosses_ranks_) {
    return;
  }
  conference_.agree();
  const auto messages_of = [&](std::vector<Parcel>& parcels) {
    std::vector<Ranks::Message> messages;
    for (Parcel& parcel : parcels) {
      if (parcel.peer != conference_.rank()) {
        messages.push_back({parcel.peer, parcel.bytes});
      }
    }
    return messages;
  };
  conference_.ranks().start(messages_of(outgoing_), messages_of(incoming_));
}

void Exchange::finish() {
  if (crosses_ranks_) {
    conference_.ranks().wait();
  }
  conference_.locally([&] {
    for (const Parcel& parcel : incoming_) {
      parcel.deliver(parcel.box, parcel.bytes);
    }
  });
}

}  // namespace runnel::ranks
