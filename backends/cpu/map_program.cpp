#include <algorithm>
#include <atomic>
#include <map>

#include "backends/cpu/private_copies.hpp"
#include "backends/cpu/program.hpp"
#include "backends/cpu/rewrite/fold_rows.hpp"
#include "backends/cpu/scratch.hpp"
#include "backends/cpu/threads.hpp"

namespace runnel::cpu {
namespace {

constexpr std::int32_t kMostFoldedWidth = 8;
constexpr std::int64_t kMostFoldedCost = 1500;
constexpr std::int64_t kLeastFoldedRows = 256;
constexpr std::int64_t kMostShortRowBytes = 128;
constexpr std::int64_t kStreamAlignment = 32;

/// A guess at the operations for one element, with loops included.
std::int64_t element_cost(const ir::Kernel& kernel) {
  constexpr std::int64_t kAssumedLoopPasses = 1000;
  const std::int64_t passes =
      ir::Structure(kernel).loop_passes(kAssumedLoopPasses).value_or(kAssumedLoopPasses);
  return (ir::cost(kernel) + 1) * std::max<std::int64_t>(passes, 1);
}

/// Makes stores that bypassed the cache visible to other threads.
void finish_streaming() {
#if defined(__x86_64__)
  __builtin_ia32_sfence();
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

class MapProgram final : public NativeProgram {
 public:
  MapProgram(const Jit& compiler, const ir::Kernel& code)
      : NativeProgram(compiler, code),
        knows_its_place_(code.contains(ir::Op::kPosition) || code.group_size > 0),
        cost_(ir::cost(code)),
        element_cost_(element_cost(code)) {
    for (std::size_t slot = 0; slot < code.parameters().size(); ++slot) {
      const ParameterKind kind = code.parameters()[slot].kind;
      if (kind == ParameterKind::kInput || kind == ParameterKind::kOutput) {
        in_step_.push_back(slot);
      }
      if (kind == ParameterKind::kGather && code.parameters()[slot].rank > 1 &&
          slot < Assumptions().row_widths.size()) {
        tables_.push_back(slot);
      }
    }
  }

  void run(const Pass& pass) override {
    const std::int64_t blocks = copies_.blocks_for(pass);
    if (blocks == 0) {
      return NativeProgram::run(pass);
    }
    Prepared prepared;
    prepare(pass, false, copies_.slots(), prepared);
    const Scratch copies(pass.pool, blocks, copies_.bytes_for(pass));
    const Scratch workspaces(pass.pool, thread_count(), prepared.workspace_bytes);
    std::vector<std::vector<View>> views(blocks, prepared.views);
    const std::int64_t elements = volume(pass.domain);
    const std::int64_t unit = std::max(kernel().group_size, prepared.row_width);
    const auto start = [&](std::int64_t block) { return elements / unit * block / blocks * unit; };
    share_out(blocks, 1, [&](std::int64_t first, std::int64_t end, int thread) {
      for (std::int64_t block = first; block < end; ++block) {
        copies_.start_block(pass, copies.share(block), views[block]);
        run_range(prepared, views[block], start(block), start(block + 1), workspaces.share(thread));
      }
    });
    copies_.merge(pass, copies.share(0), blocks, prepared.views);
  }

  void prepare(const Pass& pass, bool in_tiles, Prepared& prepared) override {
    prepare(pass, in_tiles, 0, prepared);
  }

  void run_range(const Prepared& prepared, std::span<View> views, std::int64_t first, std::int64_t end,
                 std::byte* workspace) const override {
    const Coordinates& domain = prepared.domain;
    // A stream has fewer than 2^31 elements.
    auto at = static_cast<std::int32_t>(first) / prepared.row_width;
    for (const auto last = static_cast<std::int32_t>(end) / prepared.row_width; at < last;) {
      const std::int32_t row = at / domain[0];
      Span span{.begin = at % domain[0],
                .y = row % domain[1],
                .z = row / domain[1] % domain[2],
                .w = row / domain[1] / domain[2],
                .width = domain[0]};
      span.end = std::min(span.begin + last - at, domain[0]);
      span.end_y =
          span.y +
          (span.end - span.begin == domain[0] ? std::min((last - at) / domain[0], domain[1] - span.y) : 1);
      prepared.routine->entry.get()(views.data(), prepared.constants, workspace, &span);
      at += (span.end - span.begin) * (span.end_y - span.y);
    }
    if (prepared.bypasses_cache) {
      finish_streaming();
    }
  }

 private:
  [[nodiscard]] bool are_dense(const Prepared& prepared, int axes) const {
    return std::ranges::all_of(in_step_,
                               [&](std::size_t slot) { return is_dense(prepared.views[slot], axes); });
  }

  /// Chooses what the vectors run along: all elements as one row, y where rows are short, or else x.
  void choose_axis(const Pass& pass, Prepared& prepared) const {
    const Coordinates& domain = pass.domain;
    prepared.domain = domain;
    prepared.row_width = 1;
    prepared.folds_rows = false;
    if (!knows_its_place_ && are_dense(prepared, kMaxRank)) {
      prepared.domain = {static_cast<std::int32_t>(volume(domain)), 1, 1, 1};
    } else if (domain[0] <= kMostFoldedWidth && domain[1] >= kLeastFoldedRows &&
               domain[0] * cost_ <= kMostFoldedCost && kernel().group_size == 0 && are_dense(prepared, 2)) {
      prepared.domain = {domain[1], domain[2], domain[3], 1};
      prepared.row_width = domain[0];
      prepared.folds_rows = true;
      for (const std::size_t slot : in_step_) {
        auto& stride = prepared.views[slot].stride;
        std::rotate(stride.begin(), stride.begin() + 1, stride.end());
      }
    }
  }

  /// Outputs that cannot stay in the cache anyway need not be read into it.
  [[nodiscard]] bool should_bypass_cache(const Pass& pass, bool in_tiles, const Prepared& prepared) const {
    std::int64_t bytes = 0;
    for (std::size_t slot = 0; slot < pass.bindings.size(); ++slot) {
      bytes += pass.bindings[slot].allocation != nullptr
                   ? volume(pass.bindings[slot].box.extents) * kernel().parameters()[slot].type.size
                   : 0;
    }
    if (bytes <= 2 * jit().machine().cache_bytes || kernel().group_size > 0 || kernel().scatters()) {
      return false;
    }
    const bool is_cut_between_rows =
        prepared.domain[1] * prepared.domain[2] * prepared.domain[3] > 1 ||
        (in_tiles && !prepared.folds_rows && volume(pass.domain) > pass.domain[0]);
    return std::ranges::all_of(in_step_, [&](std::size_t slot) {
      const Allocation* allocation = pass.bindings[slot].allocation;
      const View& view = prepared.views[slot];
      return kernel().parameters()[slot].kind == ParameterKind::kInput ||
             (allocation != nullptr &&
              std::ranges::count(pass.bindings, allocation, &Binding::allocation) == 1 &&
              reinterpret_cast<std::uintptr_t>(view.data) % kStreamAlignment == 0 &&
              (!is_cut_between_rows || view.stride[1] % kStreamAlignment == 0));
    });
  }

  void prepare(const Pass& pass, bool in_tiles, std::uint64_t own_arrays, Prepared& prepared) {
    Assumptions assumptions{.has_plain_streams = bind(pass, prepared), .own_arrays = own_arrays};
    choose_axis(pass, prepared);
    for (int lanes = kWidestStep / 2; lanes >= std::max(prepared.domain[0], jit().machine().lanes);
         lanes /= 2) {
      assumptions.most_lanes = lanes;
    }
    for (const std::size_t slot : tables_) {
      const View& view = prepared.views[slot];
      const bool has_short_rows = view.stride[1] <= kMostShortRowBytes &&
                                  view.stride[1] == view.stride[0] * (view.last[0] + 1) &&
                                  view.last[1] >= kLeastFoldedRows;
      assumptions.row_widths[slot] = has_short_rows ? view.last[0] + 1 : 0;
    }
    prepared.bypasses_cache = assumptions.bypasses_cache =
        !pass.keeps_in_cache && should_bypass_cache(pass, in_tiles, prepared);
    const std::int32_t folded_width = prepared.folds_rows ? prepared.row_width : 0;
    auto routine = routines_.find({folded_width, assumptions});
    if (routine == routines_.end()) {
      const auto generate = [&] {
        const ir::Kernel code = own_arrays != 0 ? copies_.kernel() : kernel();
        return map_source(folded_width > 0 ? with_rows_folded(code, folded_width) : code, jit().machine(),
                          assumptions);
      };
      routine = routines_.emplace(std::pair(folded_width, assumptions), load(pass, generate)).first;
    }
    prepared.routine = &routine->second;
    prepared.workspace_bytes = routine->second.workspace_bytes;
    const std::int64_t wanted = ceil_div(kTaskCost, element_cost_ * prepared.row_width);
    const std::int32_t width = prepared.domain[0];
    const bool cuts_rows = wanted < width && (width % kWidestStep == 0 || !prepared.bypasses_cache ||
                                              width == volume(prepared.domain));
    const std::int64_t unit = kernel().group_size > 0 ? kernel().group_size : kWidestStep;
    prepared.grain = ceil_div<std::int64_t>(wanted, cuts_rows ? unit : width) * (cuts_rows ? unit : width) *
                     prepared.row_width;
  }

  bool knows_its_place_;
  std::int64_t cost_;
  std::int64_t element_cost_;
  std::vector<std::size_t> in_step_;  ///< The inputs and the outputs.
  std::vector<std::size_t> tables_;   ///< The gather arrays that may have short rows.
  PrivateCopies copies_{kernel()};
  std::map<std::pair<std::int32_t, Assumptions>, Routine> routines_;
};

}  // namespace

std::unique_ptr<Program> make_map_program(const Jit& jit, const ir::Kernel& kernel) {
  return std::make_unique<MapProgram>(jit, kernel);
}

}  // namespace runnel::cpu
