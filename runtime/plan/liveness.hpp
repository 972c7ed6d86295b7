#pragma once

#include <unordered_map>

#include "runtime/plan/launch.hpp"

namespace runnel {

/// Which streams may still be read after a point in the queue, as that point moves backwards.
class StreamLiveness {
 public:
  [[nodiscard]] bool is_live(const Contents& contents) const {
    const auto known = known_.find(&contents);
    return known != known_.end() ? known->second : !contents.abandoned || contents.sharing.is_active();
  }

  void step_back_over(const Launch& launch) {
    for (const bool overwrites : {true, false}) {
      for (std::size_t slot = 0; slot < launch.views.size(); ++slot) {
        const View& view = launch.views[slot];
        if (view.contents && overwrites == launch.replaces(slot)) {
          known_[view.contents.get()] = !overwrites;
        }
      }
    }
  }

 private:
  std::unordered_map<const Contents*, bool> known_;
};

}  // namespace runnel
