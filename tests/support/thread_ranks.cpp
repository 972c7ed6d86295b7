#include "tests/support/thread_ranks.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <stdexcept>
#include <thread>

namespace runnel::test {
namespace {

class PostOffice {
 public:
  void send(int from, int to, std::span<const std::byte> bytes) {
    const std::lock_guard lock(mutex_);
    letters_[{from, to}].emplace_back(bytes.begin(), bytes.end());
    arrived_.notify_all();
  }

  void receive(int from, int to, std::span<std::byte> bytes) {
    std::unique_lock lock(mutex_);
    std::deque<std::vector<std::byte>>& box = letters_[{from, to}];
    if (!arrived_.wait_for(lock, std::chrono::minutes(2), [&] { return !box.empty(); }) ||
        box.front().size() != bytes.size()) {
      throw std::logic_error("a message is missing, or has the wrong size");
    }
    std::ranges::copy(box.front(), bytes.begin());
    box.pop_front();
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::map<std::pair<int, int>, std::deque<std::vector<std::byte>>> letters_;
};

class ThreadRanks final : public Ranks {
 public:
  ThreadRanks(PostOffice& post, int own, int all) : post_(post), rank_(own), count_(all) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int count() const override { return count_; }
  [[nodiscard]] int rank_on_machine() const override { return rank_; }

  void all_gather(std::span<const std::byte> own, std::span<std::byte> all) override {
    for (int peer = 0; peer < count_; ++peer) {
      post_.send(rank_, peer, own);
    }
    for (int peer = 0; peer < count_; ++peer) {
      post_.receive(peer, rank_, all.subspan(peer * own.size(), own.size()));
    }
  }

  void start(std::span<const Message> sends, std::span<const Message> receives) override {
    for (const Message& message : sends) {
      post_.send(rank_, message.peer, message.bytes);
    }
    awaited_.assign(receives.begin(), receives.end());
  }

  void wait() override {
    for (const Message& message : awaited_) {
      post_.receive(message.peer, rank_, message.bytes);
    }
  }

 private:
  PostOffice& post_;
  int rank_;
  int count_;
  std::vector<Message> awaited_;
};

}  // namespace

std::vector<std::string> run_on_ranks(int count, const DeviceOptions& options,
                                      const std::function<void(const Device&)>& work) {
  PostOffice post;
  std::vector<std::string> errors(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int rank = 0; rank < count; ++rank) {
    threads.emplace_back([&, rank] {
      try {
        work(open_over(std::make_unique<ThreadRanks>(post, rank, count), options));
      } catch (const std::exception& error) {
        errors[rank] = error.what();
      }
    });
  }
  threads.clear();
  return errors;
}

}  // namespace runnel::test
