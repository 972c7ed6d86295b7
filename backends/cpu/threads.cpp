#include "backends/cpu/threads.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "runtime/stream/box.hpp"

namespace runnel::cpu {
namespace {

/// The grains that one thread starts on, and that others take from once theirs are done.
struct alignas(64) Share {
  std::atomic<std::int64_t> next;
  std::int64_t end = 0;
};

}  // namespace

int thread_count() { return tbb::this_task_arena::max_concurrency(); }

// A thread gets the same share in every pass, so it finds the data in its own cache.
void share_out(std::int64_t count, std::int64_t grain, const Task& task) {
  const std::int64_t grains = ceil_div(count, grain);
  const auto threads = grains > 1 ? static_cast<int>(std::min<std::int64_t>(thread_count(), grains)) : 1;
  if (threads == 1) {
    return task(0, count, 0);
  }
  std::vector<Share> shares(threads);
  for (int thread = 0; thread < threads; ++thread) {
    shares[thread].next = grains * thread / threads;
    shares[thread].end = grains * (thread + 1) / threads;
  }
  const auto work = [&](int thread) {
    for (int turn = 0; turn < threads; ++turn) {
      Share& share = shares[(thread + turn) % threads];
      for (std::int64_t left = 0; (left = share.end - share.next.load(std::memory_order_relaxed)) > 0;) {
        const std::int64_t taken = ceil_div<std::int64_t>(left, 4);
        const std::int64_t first = share.next.fetch_add(taken, std::memory_order_relaxed);
        if (first < share.end) {
          task(first * grain, std::min(std::min(first + taken, share.end) * grain, count), thread);
        }
      }
    }
  };
  // The caller may itself be a task of the pool, and holds the device's lock. So while it waits,
  // it must not take up other tasks, nor be cancelled along with them.
  tbb::this_task_arena::isolate([&] {
    tbb::task_group_context context(tbb::task_group_context::isolated);
    tbb::parallel_for(0, threads, work, tbb::simple_partitioner(), context);
  });
}

}  // namespace runnel::cpu
