#include "kernels/select/native_runs.hpp"

#include <algorithm>
#include <numeric>
#include <runnel/library_support.hpp>
#include <runnel/mapping.hpp>
#include <vector>

#include "kernels/common.hpp"
#include "kernels/host_operators.hpp"
#include "kernels/threads.hpp"

namespace runnel::algorithms {
namespace {

/// A task takes the runs that start in one tile, each to its end. So no total depends on the threads.
class RunsOfKeys {
 public:
  RunsOfKeys(const std::uint32_t* keys, std::size_t length)
      : keys_(keys), length_(length), firsts_((length + kTile - 1) / kTile + 1) {
    run_tasks(tiles(), [&](std::size_t tile) {
      std::size_t heads = tile == 0 ? 1 : 0;
      for (std::size_t i = std::max<std::size_t>(tile * kTile, 1), end = end_of(tile); i < end; ++i) {
        heads += keys[i] != keys[i - 1] ? 1 : 0;
      }
      firsts_[tile + 1] = heads;
    });
    std::partial_sum(firsts_.begin(), firsts_.end(), firsts_.begin());
  }

  [[nodiscard]] std::size_t count() const { return firsts_.back(); }

  template <typename Op, typename T>
  void reduce(const T* values, std::uint32_t* out_keys, T* out_totals) const {
    run_tasks(tiles(), [=, this](std::size_t tile) {
      if (firsts_[tile] == firsts_[tile + 1]) {
        return;
      }
      const std::size_t end = next_head(end_of(tile));
      const std::uint32_t* const keys = keys_;
      std::size_t i = next_head(tile * kTile);
      std::size_t run = firsts_[tile];
      std::uint32_t previous = keys[i];
      // Indexed by whether an element is a head, since a branch on that would often be mispredicted.
      typename Op::Total before[2] = {Op::kIdentity, Op::kIdentity};
      for (; i < end; ++i) {
        const bool is_head = keys[i] != previous;
        run += is_head;
        before[0] = Op::combine(before[is_head], values[i]);
        out_keys[run] = previous = keys[i];
        out_totals[run] = static_cast<T>(before[0]);
      }
    });
  }

 private:
  static constexpr std::size_t kTile = 1 << 15;

  [[nodiscard]] std::size_t tiles() const { return firsts_.size() - 1; }
  [[nodiscard]] std::size_t end_of(std::size_t tile) const { return std::min((tile + 1) * kTile, length_); }

  [[nodiscard]] std::size_t next_head(std::size_t from) const {
    while (from > 0 && from < length_ && keys_[from] == keys_[from - 1]) {
      ++from;
    }
    return from;
  }

  const std::uint32_t* keys_;
  std::size_t length_;
  std::vector<std::size_t> firsts_;  ///< The number of each tile's first run, and then the count.
};

}  // namespace

bool has_native_runs(const AnyStream& keys, const AnyStream& values) {
  return capabilities(keys.device()).host_memory && keys.size() > 0 && is_host_word(keys.type()) &&
         keys.type() != element_type<float>() && is_host_word(values.type());
}

void reduce_runs_natively(const AnyStream& keys, const AnyStream& values, Operator::Builtin op,
                          const std::function<KeysAndTotals(std::size_t)>& outputs_for) {
  const DeviceLock lock(keys.device());
  const Mapping<const std::byte> key_bytes = map_read(keys);
  const Mapping<const std::byte> value_bytes = map_read(values);
  const RunsOfKeys runs(reinterpret_cast<const std::uint32_t*>(key_bytes.data()), keys.size());
  const auto [out_keys, out_totals] = outputs_for(runs.count());
  const Mapping<std::byte> out_key_bytes = map_write(out_keys);
  const Mapping<std::byte> out_total_bytes = map_write(out_totals);
  visit_host_word(values.type().components[0].scalar, [&]<typename T>(T /*type*/) {
    const auto with = [&]<typename Op>(Op /*op*/) {
      runs.reduce<Op>(reinterpret_cast<const T*>(value_bytes.data()),
                      reinterpret_cast<std::uint32_t*>(out_key_bytes.data()),
                      reinterpret_cast<T*>(out_total_bytes.data()));
    };
    switch (op) {
      case Operator::kSum:
        return with(HostSum<T>());
      case Operator::kMin:
        return with(HostExtreme<T, false>());
      case Operator::kMax:
        return with(HostExtreme<T, true>());
    }
  });
}

}  // namespace runnel::algorithms
