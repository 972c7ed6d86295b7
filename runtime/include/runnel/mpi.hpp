#pragma once

// Devices over MPI. All of it is in this header, so it works with whichever MPI the program is built with.
// Link `Runnel::mpi`.
#include <mpi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <runnel/ranks.hpp>
#include <vector>

namespace runnel::mpi {

namespace detail {

class Communicator final : public Ranks {
 public:
  explicit Communicator(MPI_Comm given) {
    int is_started = 0;
    int has_ended = 0;
    MPI_Initialized(&is_started);
    MPI_Finalized(&has_ended);
    if (is_started == 0 || has_ended != 0) {
      throw DeviceError("MPI is not running; call runnel::mpi::open between MPI_Init and MPI_Finalize");
    }
    MPI_Comm_dup(given, &own_);
    MPI_Comm_set_errhandler(own_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(own_, &rank_);
    MPI_Comm_size(own_, &count_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(own_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &rank_on_machine_);
    MPI_Comm_free(&machine);
    // MPI_Finalize first deletes the attributes of MPI_COMM_SELF.
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end, &key_, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key_, this);
  }
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() override {
    if (own_ != MPI_COMM_NULL) {
      MPI_Comm_delete_attr(MPI_COMM_SELF, key_);
      MPI_Comm_free_keyval(&key_);
    }
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int count() const override { return count_; }
  [[nodiscard]] int rank_on_machine() const override { return rank_on_machine_; }

  void all_gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    const auto size = static_cast<int>(own.size());
    MPI_Allgather(own.data(), size, MPI_BYTE, all.data(), size, MPI_BYTE, own_);
  }

  void start(std::span<const Message> sends, std::span<const Message> receives) override {
    post(receives, MPI_Irecv);
    post(sends, MPI_Isend);
  }

  void wait() override {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    requests_.clear();
  }

 private:
  static int end(MPI_Comm /*self*/, int /*key*/, void* value, void* /*extra*/) {
    Communicator& communicator = *static_cast<Communicator*>(value);
    if (communicator.before_end) {
      communicator.before_end();
    }
    return MPI_Comm_free(&communicator.own_);
  }

  void post(std::span<const Message> messages, auto begin) {
    constexpr std::size_t kLongest = std::size_t{1} << 30;
    for (const auto& [peer, bytes] : messages) {
      for (std::size_t at = 0; at < bytes.size(); at += kLongest) {
        begin(&bytes[at], static_cast<int>(std::min(bytes.size() - at, kLongest)), MPI_BYTE, peer, 0, own_,
              &requests_.emplace_back());
      }
    }
  }

  MPI_Comm own_ = MPI_COMM_NULL;
  int key_ = MPI_KEYVAL_INVALID;
  int rank_ = 0;
  int count_ = 1;
  int rank_on_machine_ = 0;
  std::vector<MPI_Request> requests_;
};

/// For `runnel run --mpi`, before `main`.
inline void spread_program() {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
  std::atexit([] { MPI_Finalize(); });
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank > 0) {
    runnel::detail::keep_quiet(rank);
  }
  spread_all_devices(std::make_unique<Communicator>(MPI_COMM_WORLD));
}

}  // namespace detail

/// See `open_over`. The device works on a duplicate of the communicator, and ends at MPI_Finalize.
[[nodiscard]] inline Device open(MPI_Comm communicator, const DeviceOptions& options = {}) {
  return open_over(std::make_unique<detail::Communicator>(communicator), options);
}

}  // namespace runnel::mpi
