#include "runtime/execute/call_log.hpp"

#include <algorithm>
#include <utility>

#include "runtime/execute/device_state.hpp"
#include "runtime/execute/host_copies.hpp"

namespace runnel {
namespace {

struct ThreadCall {
  std::string_view name;
  CallKind kind = CallKind::kKernel;
  bool is_open = false;
  std::weak_ptr<CallLog>* log = nullptr;  ///< Owned. A pointer, so that a thread has nothing to destroy.
};

thread_local ThreadCall thread_call;

bool is_in_library() { return thread_call.is_open && thread_call.kind == CallKind::kLibrary; }

}  // namespace

bool begin_user_call(std::string_view name, CallKind kind) {
  ThreadCall& call = thread_call;
  if (call.is_open) {
    return false;
  }
  call = {name, kind, true};
  return true;
}

void end_user_call() noexcept {
  const std::unique_ptr<std::weak_ptr<CallLog>> followed(std::exchange(thread_call, {}).log);
  if (const std::shared_ptr<CallLog> log = followed ? followed->lock() : nullptr) {
    log->end_call();
  }
}

std::string_view user_call() { return thread_call.name; }

std::string_view CallLog::lasting_name(std::string_view otherwise) {
  const std::string_view name = thread_call.is_open ? thread_call.name : otherwise;
  const auto known = names_.find(name);
  return known != names_.end() ? *known : *names_.emplace(name).first;
}

void CallLog::note_launch(Launch& launch) {
  launch.call = lasting_name(launch.name());
  for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
    if (is_written(launch.kind(slot))) {
      note_write(launch.views[slot], launch.call);
    }
  }
}

void CallLog::note_write(const View& view, std::string_view otherwise) {
  if (!witness_) {
    return;
  }
  view.contents->last_writer = lasting_name(otherwise);
  if (!witness_->follows_calls() || !thread_call.is_open) {
    return;
  }
  if (thread_call.log == nullptr) {
    thread_call.log = new std::weak_ptr(weak_from_this());
  }
  if (std::ranges::none_of(written_, [&](const auto& earlier) { return earlier.lock() == view.contents; })) {
    written_.push_back(view.contents);
  }
}

void CallLog::note_upload(const View& view) {
  if (!is_in_library()) {
    note_write(view, "upload");
  }
}

void CallLog::note_read(const View& view) {
  if (witness_ && !witness_->follows_calls() && !is_in_library()) {
    show(view, ++readbacks_);
  }
}

void CallLog::end_call() {
  const auto lock = device_.lock();
  ++calls_;
  for (const std::weak_ptr<Contents>& written : std::exchange(written_, {})) {
    if (const std::shared_ptr<Contents> contents = written.lock();
        contents && !contents->abandoned && witness_) {
      show({contents, contents->all()}, calls_);
    }
  }
}

void CallLog::show(const View& view, std::int64_t number) {
  const Contents& contents = *view.contents;
  std::vector<std::byte> elements;
  try {
    device_.with_driver([&](Driver&) {
      if (!view.failure()) {
        elements.resize(volume(view.box.extents) * contents.type.size);
        copy_to_host(device_.runner(), view, elements.data(),
                     dense_strides(view.box.extents, contents.type.size));
      }
    });
  } catch (const std::exception&) {
    return;  // The program meets the same failure by itself.
  }
  if (!elements.empty() &&
      !witness_->see({contents.last_writer, number, contents.type, view.box.extents, elements})) {
    witness_.reset();
  }
}

void CallLog::note_mapped(const View& view) {
  if (device_.observers().empty() || (open_mappings_ == 0 && !is_in_library())) {
    return;
  }
  if (open_mappings_++ == 0) {
    native_work_ = {.name = "native code",
                    .call = lasting_name(""),
                    .backend = device_.default_backend(),
                    .note = "it runs inside the call",
                    .start = Activity::Clock::now()};
  }
  native_work_.elements = std::max(native_work_.elements, volume(view.box.extents));
  native_work_.bytes += volume(view.box.extents) * view.contents->type.size;
}

void CallLog::note_unmapped() {
  if (open_mappings_ > 0 && --open_mappings_ == 0) {
    native_work_.end = Activity::Clock::now();
    for (const std::shared_ptr<Observer>& observer : device_.observers()) {
      observer->observe(native_work_);
    }
  }
}

}  // namespace runnel
