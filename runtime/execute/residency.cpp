#include "runtime/execute/residency.hpp"

#include <algorithm>

#include "runtime/backend/memory_retry.hpp"
#include "runtime/execute/runner.hpp"

namespace runnel {

const Allocation& Residency::materialize(Contents& contents) {
  if (!contents.allocation && (contents.foreign || contents.sharing.mirror)) {
    runner_.driver().order_passes();
  }
  if (!contents.allocation && contents.foreign && !contents.sharing.mirror) {
    with_memory_retry(runner_.pool(), [&] { contents.foreign->restore(runner_, contents); });
  }
  if (!contents.allocation && contents.sharing.mirror) {
    with_memory_retry(runner_.pool(), [&] {
      const View copy = new_view(contents.type, contents.extents);
      contents.sharing.mirror->load(runner_, copy);
      contents.allocation = std::move(copy.contents->allocation);
    });
  }
  if (!contents.allocation) {
    Pool::Loan zeros = runner_.pool().take(runner_.layouts().default_layout(contents));
    for (const std::unique_ptr<Slab>& slab : zeros->slabs) {
      with_memory_retry(runner_.pool(), [&] { runner_.driver().clear(*slab); });
    }
    contents.allocation = std::move(zeros);
  }
  return *contents.allocation;
}

void Residency::note_written(const View& view) {
  ++view.contents->version;
  view.contents->foreign.reset();
  if (view.contents->sharing.mirror && std::ranges::count(stale_mirrors_, view.contents) == 0) {
    stale_mirrors_.push_back(view.contents);
  }
}

void Residency::note_foreign(const std::shared_ptr<Contents>& contents) {
  if (with_foreign_.insert(contents).second && with_foreign_.size() > 2 * live_with_foreign_) {
    std::erase_if(with_foreign_, [](const std::weak_ptr<Contents>& known) { return known.expired(); });
    live_with_foreign_ = with_foreign_.size();
  }
}

void Residency::drop_foreign_copies() {
  for (const std::weak_ptr<Contents>& known : with_foreign_) {
    if (const std::shared_ptr<Contents> contents = known.lock(); contents && contents->foreign) {
      contents->foreign->drop_copies();
    }
  }
}

std::vector<std::shared_ptr<Failure>> Residency::store_mirrors() noexcept {
  std::vector<std::shared_ptr<Failure>> failures;
  for (const std::shared_ptr<Contents>& contents : std::exchange(stale_mirrors_, {})) {
    try {
      if (!contents->damage.has_lost_all(contents->all())) {
        with_memory_retry(runner_.pool(), [&] {
          contents->sharing.mirror->store(runner_, {contents, contents->all()});
        });
      }
    } catch (const std::exception& error) {
      failures.push_back(View{contents, contents->all()}.lose(
          std::string("a stream could not be copied to the object that it wraps: ") + error.what()));
    }
  }
  return failures;
}

}  // namespace runnel
