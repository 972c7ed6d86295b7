#include "runtime/brook/plus/stream.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <runnel/capabilities.hpp>

namespace runnel::bridge {
namespace {

/// Bounds the log of a program that fails in a loop and never reads it.
constexpr std::size_t kLongestLog = 1 << 16;

template <typename MakeShape>
PlusStream* declare(const Layout& layout, MakeShape make_shape) {
  auto* state = new PlusStream{.device = chosen_device()};
  state->errors->guard(brook::BR_ERROR_DECLARATION,
                       [&] { state->stream = plus_device().stream(to_element_type(layout), make_shape()); });
  return state;
}

/// Another handle to the same elements and errors, which `narrow` restricts.
template <typename Narrow>
PlusStream* derive(const PlusStream& parent, brook::BRerror code, Narrow narrow) {
  auto* state =
      new PlusStream{.errors = parent.errors, .transfers = parent.transfers, .device = parent.device};
  state->errors->guard(code, [&] { narrow(*state); });
  return state;
}

void require_pointer(const void* pointer, const char* call) {
  if (pointer == nullptr) {
    throw ArgumentError(fmt::format("{} was given a null pointer", call));
  }
}

bool is_async(const char* flags) { return flags != nullptr && std::strstr(flags, "async") != nullptr; }

/// Reads one element, which waits for this stream's work and throws its failure and no other's.
void wait_for(const AnyStream& stream) {
  if (!stream || stream.size() == 0) {
    return;
  }
  Index begin = stream.shape();
  Index end = stream.shape();
  for (int axis = 0; axis < begin.rank(); ++axis) {
    begin[axis] = 0;
    end[axis] = 1;
  }
  std::vector<std::byte> element(stream.type().size);
  stream.view(begin, end).download_bytes(element.data());
}

}  // namespace

void StickyErrors::raise(brook::BRerror code, const std::string& message) {
  if (!any() || first_message() != message) {
    fprintf(stderr, "Brook+ error: %s\n", message.c_str());
  }
  inherit(code, message);
}

void StickyErrors::inherit(brook::BRerror code, const std::string& message) {
  const std::lock_guard lock(mutex_);
  if (!any()) {
    code_ = code;
    first_message_ = message;
  }
  if (log_.size() < kLongestLog) {
    log_ += message + "\n";
  }
}

std::string StickyErrors::first_message() const {
  const std::lock_guard lock(mutex_);
  return first_message_;
}

const char* StickyErrors::take_log() {
  const std::lock_guard lock(mutex_);
  taken_log_ = std::exchange(log_, "");
  return taken_log_.c_str();
}

Transfers::~Transfers() {
  if (std::any_of(pending_.begin(), pending_.end(),
                  [](const Transfer& each) { return each.code == brook::BR_ERROR_WRITE; })) {
    fputs("Brook+ warning: a stream ended before its \"async\" write arrived; call finish() first\n", stderr);
  }
}

void Transfers::add(Event event, brook::BRerror code) {
  const std::lock_guard lock(mutex_);
  pending_.push_back({std::move(event), code});
}

bool Transfers::empty() const {
  const std::lock_guard lock(mutex_);
  return pending_.empty();
}

bool Transfers::settle(StickyErrors& errors, bool wait) {
  const std::lock_guard lock(mutex_);
  for (; !pending_.empty(); pending_.pop_front()) {
    const Transfer& oldest = pending_.front();
    bool running = false;
    errors.guard(oldest.code, [&] {
      running = !wait && !oldest.event.ready();
      if (!running) {
        oldest.event.wait();
      }
    });
    if (running) {
      return false;
    }
  }
  return true;
}

const AnyStream& PlusStream::values() const {
  if (!stream) {
    throw ArgumentError("a stream is used whose declaration or domain failed");
  }
  return stream;
}

}  // namespace runnel::bridge

namespace brook {
inline namespace plus {

using namespace runnel::bridge;

StreamBase::StreamBase(const Layout& layout, unsigned int rank, const unsigned int* dimensions)
    : state_(declare(layout, [&] {
        require_pointer(dimensions, "a stream's constructor");
        if (rank < 1 || rank > runnel::kMaxRank) {
          throw runnel::ShapeError(fmt::format("a stream has rank 1 to 4, not {}", rank));
        }
        return from_x_first(dimensions, static_cast<int>(rank));
      })) {}

StreamBase::StreamBase(const Layout& layout, const Extents& extents)
    : state_(declare(layout, [&] { return to_shape(extents); })) {}

StreamBase::StreamBase(const StreamBase& other) : state_(acquire(other.state_)) {}
StreamBase::~StreamBase() { release(state_); }

StreamBase& StreamBase::operator=(const StreamBase& other) {
  if (this != &other) {
    share(state_, other.state_);
  }
  return *this;
}

void StreamBase::read(const void* data, const char* flags) {
  state_->transfers->settle(*state_->errors, false);
  state_->errors->guard(BR_ERROR_READ, [&] {
    require_pointer(data, "read");
    if (is_async(flags)) {
      state_->transfers->add(state_->values().upload_bytes_async(data), BR_ERROR_READ);
    } else {
      state_->values().upload_bytes(data);
    }
  });
}

void StreamBase::write(void* data, const char* flags) const {
  // An earlier write to the same memory must not arrive after a blocking one.
  state_->transfers->settle(*state_->errors, !is_async(flags));
  state_->errors->guard(BR_ERROR_WRITE, [&] {
    require_pointer(data, "write");
    if (is_async(flags)) {
      state_->transfers->add(state_->values().download_bytes_async(data), BR_ERROR_WRITE);
    } else {
      state_->values().download_bytes(data);
    }
  });
}

void StreamBase::finish() {
  state_->transfers->settle(*state_->errors, true);
  state_->errors->guard(BR_ERROR_KERNEL, [&] { wait_for(state_->stream); });
}

bool StreamBase::isSync() {
  if (!state_->transfers->empty()) {
    return state_->transfers->settle(*state_->errors, false);
  }
  finish();
  return true;
}

BRerror StreamBase::error() {
  state_->transfers->settle(*state_->errors, true);
  if (!state_->errors->any()) {
    finish();
  }
  return state_->errors->take_code();
}

const char* StreamBase::errorLog() { return state_->errors->take_log(); }

Device* StreamBase::getDevices(unsigned int* count) {
  Device* device = state_->device;
  if (device == nullptr && state_->stream) {
    const bool on_cpu = runnel::capabilities(state_->stream.device()).host_memory;
    device = plus::getDevices(on_cpu ? "cpu" : "cal", nullptr);
  }
  if (count != nullptr) {
    *count = device != nullptr ? 1 : 0;
  }
  return device;
}

void StreamBase::setProperty(const char* name, void* /*value*/) {
  state_->errors->raise(BR_ERROR_NOT_SUPPORTED,
                        fmt::format("streams have no property '{}'", name != nullptr ? name : ""));
}

StreamBase StreamBase::view(const unsigned int* begin, const unsigned int* end) const {
  return StreamBase(derive(*state_, BR_ERROR_DOMAIN, [&](PlusStream& view) {
    require_pointer(begin, "domain");
    require_pointer(end, "domain");
    const int rank = state_->values().shape().rank();
    view.stream = state_->values().view(from_x_first(begin, rank), from_x_first(end, rank));
  }));
}

StreamBase StreamBase::view(const int* begin, const int* end, int rank) const {
  return StreamBase(derive(*state_, BR_ERROR_DOMAIN, [&](PlusStream& view) {
    view.stream = state_->values().view(from_x_first(begin, rank), from_x_first(end, rank));
  }));
}

StreamBase StreamBase::limited(int threads) const {
  return StreamBase(derive(*state_, BR_ERROR_INVALID_PARAMATER, [&](PlusStream& part) {
    const runnel::Shape& shape = state_->values().shape();
    if (shape.rank() != 1 || threads < 1 || threads > shape[0]) {
      throw runnel::ShapeError(fmt::format("execDomain({}) needs a rank-1 stream at least that long, not {}",
                                           threads, to_string(shape)));
    }
    part.stream = state_->stream;
    part.threads = threads;
  }));
}

void StreamBase::copy(const StreamBase& source) {
  const PlusStream& from = source.state();
  if (from.errors->any()) {
    state_->errors->inherit(BR_ERROR_ASSIGN, from.errors->first_message());
    return;
  }
  state_->errors->guard(BR_ERROR_ASSIGN, [&] { state_->values().copy_from(from.values()); });
}

}  // namespace plus
}  // namespace brook
