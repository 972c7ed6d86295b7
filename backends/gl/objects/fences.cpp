#include "backends/gl/objects/fences.hpp"

#include <runnel/error.hpp>

#include "backends/gl/context/quirks.hpp"

namespace runnel::gl {
namespace {

GLsync new_sync(const State& state) {
  // Beside a fence that was made, an error is that of earlier work, and the caller checks for it.
  const auto make = [&] {
    GLsync sync = state.gl().FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    if (sync == nullptr) {
      state.errors.check("set a fence");
    }
    return sync;
  };
  try {
    return make();
  } catch (const OutOfMemoryError&) {
    state.gl().Finish();  // The driver frees what its queued work held.
    state.errors.check_queued_work();
    return make();
  }
}

}  // namespace

Fence Fences::insert(State& state) {
  const Fence previous = last_passed_ + pending_.size();
  (void)passed(state, previous, false);  // Frees the ones that nobody asks about.
  if (state.caps().has(Quirk::kEarlyFences)) {
    state.gl().Finish();  // A flush would do on Mesa 26, but on Mesa 22 it brings the fault about.
  }
  pending_.push_back(new_sync(state));
  state.barriers.note_fence_set();
  state.gl().Flush();
  state.errors.check_queued_work();
  return previous + 1;
}

bool Fences::passed(State& state, Fence fence, bool wait) {
  constexpr GLuint64 kSecond = 1'000'000'000;
  while (last_passed_ < fence) {
    const GLenum status = state.gl().ClientWaitSync(pending_.front(), 0, wait ? kSecond : 0);
    if (status == GL_WAIT_FAILED) {
      state.errors.check_queued_work();
      throw DeviceError(state.caps().renderer + " failed to wait for a fence");
    }
    if (status != GL_TIMEOUT_EXPIRED) {
      state.gl().DeleteSync(pending_.front());
      pending_.pop_front();
      ++last_passed_;
      state.barriers.note_fence_passed();
      read_passed_timestamps(state);
    } else if (!wait) {
      return false;
    } else {
      state.errors.check_reset();
    }
  }
  state.errors.check_queued_work();  // A lost context signals all its fences.
  return true;
}

std::shared_ptr<const std::int64_t> Fences::timestamp(const State& state) {
  Timestamp& stamp = timestamps_.emplace_back(Timestamp{.fence = last_passed_ + pending_.size() + 1,
                                                        .nanoseconds = std::make_shared<std::int64_t>()});
  state.gl().GenQueries(1, &stamp.query);
  state.gl().QueryCounter(stamp.query, GL_TIMESTAMP);
  return stamp.nanoseconds;
}

void Fences::read_passed_timestamps(const State& state) {
  for (; !timestamps_.empty() && timestamps_.front().fence <= last_passed_; timestamps_.pop_front()) {
    const Timestamp& stamp = timestamps_.front();
    state.gl().GetQueryObjecti64v(stamp.query, GL_QUERY_RESULT, stamp.nanoseconds.get());
    state.gl().DeleteQueries(1, &stamp.query);
  }
}

void Fences::discard(State& state) noexcept {
  for (const Timestamp& stamp : timestamps_) {
    state.names.delete_query(stamp.query);
  }
  timestamps_.clear();
  for (GLsync sync : pending_) {
    state.names.delete_sync(sync);
  }
  pending_.clear();
}

}  // namespace runnel::gl
