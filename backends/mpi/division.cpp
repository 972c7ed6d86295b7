#include "backends/mpi/division.hpp"

#include <algorithm>

#include "runtime/ir/analysis/forecast.hpp"
#include "runtime/ir/analysis/structure.hpp"

namespace runnel::ranks {
namespace {

using Way = Division::Way;

const Holding& holding_of(const Binding& binding) { return SpreadArray::of(binding).holding; }

/// Whether a rank holds all that a piece needs of the parameters of a kind.
bool holds(const Pass& pass, const Piece& piece, int rank, ParameterKind kind) {
  for (std::size_t slot = 0; slot < piece.needs.size(); ++slot) {
    if (piece.kernel->global.parameters()[slot].kind == kind &&
        !holding_of(pass.bindings[piece.kernel->sources[slot]]).held[rank].contains(piece.needs[slot])) {
      return false;
    }
  }
  return true;
}

/// The rows of an input's view that some rows of the domain take.
Rows input_rows(const ir::Kernel& kernel, const Pass& pass, std::size_t slot, Rows rows) {
  const Binding& input = pass.bindings[slot];
  const int axis = holding_of(input).axis();
  if (kernel.signature.reduction && reduces_outer_axis(pass, slot)) {
    const Runs runs = runs_of(pass.constants);
    const std::int64_t per_block = ceil_div(runs.length, runs.fan_in);
    const auto start = [&](std::int64_t run) {
      return static_cast<std::int32_t>(run / per_block * runs.length + run % per_block * runs.fan_in);
    };
    return {start(rows.begin), start(rows.end)};
  }
  return axis == outer_axis(pass.domain) && input.box.extents[axis] == pass.domain[axis]
             ? rows
             : Rows{0, input.box.extents[axis]};
}

/// Of a stream that it gathers from, and that is split.
bool needs_all_rows(const Piece& piece, const Pass& pass) {
  for (std::size_t slot = 0; slot < piece.needs.size(); ++slot) {
    const Binding& binding = pass.bindings[piece.kernel->sources[slot]];
    if (piece.kernel->global.parameters()[slot].kind == ParameterKind::kGather &&
        holding_of(binding).is_split() &&
        piece.needs[slot] == rows_of(binding.box, holding_of(binding).axis())) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool reduces_outer_axis(const Pass& pass, std::size_t input) {
  const int axis = holding_of(pass.bindings[input]).axis();
  return pass.bindings[input].box.extents[axis] != pass.domain[axis];
}

std::shared_ptr<const Division> Divider::divide(const Pass& pass) {
  Key key(pass.domain);
  const auto* constant = pass.constants.data();
  for (std::size_t slot = 0; slot < pass.bindings.size(); ++slot) {
    const Parameter& parameter = kernel_.parameters()[slot];
    if (parameter.kind != ParameterKind::kConstant) {
      key.add(pass.bindings[slot].box, holding_of(pass.bindings[slot]).extents);
      continue;
    }
    for (const Component& component : parameter.type.components) {
      key.add(ir::is_real(ir::value_type(component.scalar)) ? 0 : *constant);  // A forecast knows no floats.
      ++constant;
    }
  }
  return divisions_.get(key, [&] { return std::make_shared<const Division>(make(pass)); });
}

Division Divider::make(const Pass& pass) {
  bool is_large = volume(pass.domain) >= least_split_;
  bool scatters_to_split = true;
  bool only_adds = true;
  for (std::int32_t slot = 0; slot < std::ssize(pass.bindings); ++slot) {
    const ParameterKind kind = kernel_.parameters()[slot].kind;
    const bool is_split = kind != ParameterKind::kConstant && holding_of(pass.bindings[slot]).is_split();
    is_large = is_large || is_split;
    scatters_to_split = scatters_to_split && (kind != ParameterKind::kScatter || is_split);
    only_adds = only_adds && (kind != ParameterKind::kScatter || only_adds_to(kernel_, slot));
  }
  const bool scatters = find_parameter(kernel_, ParameterKind::kScatter) >= 0;
  if (ranks_ == 1 || (!is_large && !scatters)) {
    return in_way(pass, Way::kEverywhere);
  }
  if (scatters_to_split) {
    Division shared = in_way(pass, Way::kShared);
    bool stays_home = true;
    for (int rank = 0; rank < ranks_; ++rank) {
      stays_home = stays_home && (shared.pieces[rank].empty() ||
                                  holds(pass, shared.pieces[rank][0], rank, ParameterKind::kScatter));
    }
    if (stays_home) {
      return shared;
    }
  }
  return in_way(pass, only_adds && is_large ? Way::kSummed : Way::kOnFirst);
}

Division Divider::in_way(const Pass& pass, Way way) {
  Division division{way, outer_axis(pass.domain)};
  const std::shared_ptr<const ShiftedKernel> kernel = shifted(pass, way, /*gathers_apart=*/false);
  const bool can_overlap = way == Way::kShared && !kernel->local->has_side_effects;
  for (int rank = 0; rank < ranks_; ++rank) {
    const Rows share = division.shares.emplace_back(share_for(pass, way, rank));
    std::vector<Piece>& pieces = division.pieces.emplace_back();
    if (!share.empty()) {
      pieces = {piece_of(pass, share, kernel)};
    }
    if (!share.empty() && can_overlap && !holds(pass, pieces[0], rank, ParameterKind::kGather)) {
      pieces = interior_and_edges(pass, rank, pieces[0]);
    }
  }
  return division;
}

Rows Divider::share_for(const Pass& pass, Way way, int rank) const {
  const int axis = outer_axis(pass.domain);
  const std::int32_t rows = pass.domain[axis];
  if (way == Way::kEverywhere || way == Way::kOnFirst) {
    return {way == Way::kEverywhere || rank == 0 ? 0 : rows, rows};
  }
  const std::int32_t input = find_parameter(kernel_, ParameterKind::kInput);
  if (!kernel_.signature.reduction) {
    return share_of_rows(rows, rank, ranks_, axis == 0 ? std::max(kernel_.group_size, 1) : 1);
  }
  const Binding& binding = pass.bindings[input];
  const Holding& holding = holding_of(binding);
  const Runs runs = runs_of(pass.constants);
  const auto per_block = static_cast<std::int32_t>(ceil_div(runs.length, runs.fan_in));
  if (!reduces_outer_axis(pass, input)) {
    const bool shortens_rows = axis != holding.axis() && pass.domain[axis] != binding.box.extents[axis];
    return shortens_rows ? Rows{rank == 0 ? 0 : rows, rows} : share_of_rows(rows, rank, ranks_);
  }
  if (rows > per_block || !holding.is_split()) {
    return share_of_rows(rows, rank, ranks_, per_block);
  }
  // Each run goes to the rank that holds its start.
  const auto first_run = [&](std::int64_t row) {
    return static_cast<std::int32_t>(ceil_div(
        std::clamp<std::int64_t>(row - binding.box.origin[holding.axis()], 0, runs.length), runs.fan_in));
  };
  return {first_run(holding.held[rank].begin), first_run(holding.held[rank].end)};
}

std::shared_ptr<const ShiftedKernel> Divider::shifted(const Pass& pass, Way way, bool gathers_apart) {
  std::vector<int> axes(pass.bindings.size(), -1);
  Key key(outer_axis(pass.domain), gathers_apart);
  for (std::size_t slot = 0; slot < axes.size(); ++slot) {
    const ParameterKind kind = kernel_.parameters()[slot].kind;
    if ((kind == ParameterKind::kGather || (kind == ParameterKind::kScatter && way != Way::kSummed)) &&
        (kind == ParameterKind::kScatter || holding_of(pass.bindings[slot]).is_split())) {
      axes[slot] = holding_of(pass.bindings[slot]).axis();
    }
    key.add(axes[slot]);
  }
  return kernels_.get(key, [&] {
    return std::make_shared<const ShiftedKernel>(kernel_, outer_axis(pass.domain), axes, gathers_apart);
  });
}

Piece Divider::piece_of(const Pass& pass, Rows rows, std::shared_ptr<const ShiftedKernel> kernel) const {
  ir::RangeBox positions = ir::positions_in(pass.domain);
  positions[outer_axis(pass.domain)] = {static_cast<double>(rows.begin), rows.end - 1.0};
  const auto indices = ir::forecast_indices(kernel->global, pass.constants, positions);
  std::vector<Rows> needs(kernel->sources.size());
  for (std::size_t slot = 0; slot < needs.size(); ++slot) {
    const Binding& binding = pass.bindings[kernel->sources[slot]];
    const ParameterKind kind = kernel->global.parameters()[slot].kind;
    if (kind == ParameterKind::kConstant || kind == ParameterKind::kOutput) {
      continue;
    }
    const int axis = holding_of(binding).axis();
    const auto inside = [&](double index) {
      return static_cast<std::int32_t>(std::clamp(index, 0.0, binding.box.extents[axis] - 1.0));
    };
    if (kind == ParameterKind::kInput) {
      needs[slot] = input_rows(kernel_, pass, slot, rows);
    } else if (kernel_.signature.reduction) {
      needs[slot] = {0, binding.box.extents[axis]};
    } else if (const std::optional<ir::RangeBox>& used = indices[slot]) {
      needs[slot] = {inside((*used)[axis].low), inside((*used)[axis].high) + 1};
    }
    needs[slot] = needs[slot].shifted(binding.box.origin[axis]);
  }
  return {rows, std::move(kernel), std::move(needs)};
}

std::vector<Piece> Divider::interior_and_edges(const Pass& pass, int rank, const Piece& whole) {
  const auto is_at_home = [&](Rows rows) {
    return holds(pass, piece_of(pass, rows, whole.kernel), rank, ParameterKind::kGather);
  };
  const Rows share = whole.rows;
  std::int32_t margin = 1;
  for (; !is_at_home({share.begin + margin, std::max(share.end - margin, share.begin + margin + 1)});
       margin *= 2) {
    if (4 * margin > share.count()) {
      return cut_at_wraps(pass, whole);
    }
  }
  Rows interior{share.begin + margin, share.end - margin};
  if (interior.empty()) {
    return cut_at_wraps(pass, whole);
  }
  interior.begin = is_at_home({share.begin, interior.end}) ? share.begin : interior.begin;
  interior.end = is_at_home({interior.begin, share.end}) ? share.end : interior.end;

  // All of the share saves the copy from a temporary. But a loop might never end on the wrong data at its
  // edges.
  std::vector<Piece> pieces{piece_of(pass, interior, whole.kernel)};
  if (ir::Structure(kernel_).loop_passes(1 << 16, 0)) {
    pieces[0].rows = share;
    for (std::size_t slot = 0; slot < whole.needs.size(); ++slot) {
      pieces[0].needs[slot] = kernel_.parameters()[slot].kind == ParameterKind::kInput
                                  ? whole.needs[slot]
                                  : pieces[0].needs[slot];
    }
  }
  const std::shared_ptr<const ShiftedKernel> apart = shifted(pass, Way::kShared, /*gathers_apart=*/true);
  for (const Rows edge : {Rows{share.begin, interior.begin}, Rows{interior.end, share.end}}) {
    if (!edge.empty()) {
      std::ranges::move(cut_at_wraps(pass, piece_of(pass, edge, apart)), std::back_inserter(pieces));
    }
  }
  return pieces;
}

std::vector<Piece> Divider::cut_at_wraps(const Pass& pass, const Piece& whole) {
  const std::shared_ptr<const ShiftedKernel> apart = shifted(pass, Way::kShared, /*gathers_apart=*/true);
  std::vector<Piece> pieces;
  for (std::vector left{whole.rows}; !left.empty();) {
    const Rows rows = left.back();
    left.pop_back();
    Piece piece = piece_of(pass, rows, apart);
    if (!needs_all_rows(piece, pass)) {
      pieces.push_back(std::move(piece));
    } else if (rows.count() == 1) {
      return {whole};
    } else {
      const std::int32_t middle = rows.begin + rows.count() / 2;
      left.insert(left.end(), {{middle, rows.end}, {rows.begin, middle}});
    }
  }
  return pieces.size() > 1 ? pieces : std::vector{whole};
}

}  // namespace runnel::ranks
