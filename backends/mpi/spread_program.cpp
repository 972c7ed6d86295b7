#include "backends/mpi/spread_program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "backends/mpi/division.hpp"
#include "backends/mpi/exchange.hpp"

namespace runnel::ranks {
namespace {

template <typename Number>
void add_numbers(std::span<std::byte> totals, std::span<const std::byte> terms, std::size_t first,
                 std::size_t stride) {
  for (std::size_t at = first; at < totals.size(); at += stride) {
    Number total{};
    Number term{};
    std::memcpy(&total, &totals[at], sizeof total);
    std::memcpy(&term, &terms[at], sizeof term);
    total += term;
    if (term != 0) {  // Adding nothing would change the sign of a zero, or the bits of a NaN.
      std::memcpy(&totals[at], &total, sizeof total);
    }
  }
}

void add_elements(const ElementType& type, std::span<std::byte> totals, std::span<const std::byte> terms) {
  for (const Component& component : type.components) {
    if (size_of(component.scalar) >= 4) {
      const auto add =
          component.scalar == Scalar::kFloat
              ? add_numbers<float>
              : (component.scalar == Scalar::kDouble ? add_numbers<double> : add_numbers<std::uint32_t>);
      add(totals, terms, component.offset, type.size);
    }
  }
}

/// One pass, as this rank runs it.
class SpreadPass {
 public:
  SpreadPass(Conference& conference, LocalDevice& device, Backend backend, const ir::Kernel& kernel,
             const Pass& pass, const Division& division)
      : conference_(conference),
        device_(device),
        backend_(backend),
        kernel_(kernel),
        pass_(pass),
        division_(division),
        results_(pass.bindings.size()) {}

  Traffic run() {
    Exchange fetch(conference_, device_, traffic_);
    place_results();
    std::vector<std::vector<Part>> parts;
    bool first_waits = false;
    for (int rank = 0; rank < conference_.count(); ++rank) {
      for (const Piece& piece : division_.pieces[rank]) {
        const std::int64_t earlier = traffic_.messages;
        std::vector<Part> found = find_parts(fetch, piece, rank);
        if (rank == conference_.rank()) {
          first_waits = parts.empty() ? traffic_.messages > earlier : first_waits;
          parts.push_back(std::move(found));
        }
      }
    }
    fetch.start();
    std::size_t done = 0;
    if (!parts.empty() && !first_waits) {
      launch(own_pieces()[done++], parts[0]);
    }
    fetch.finish();
    for (; done < parts.size(); ++done) {
      launch(own_pieces()[done], parts[done]);
    }
    deliver_results();
    return traffic_;
  }

 private:
  using Way = Division::Way;

  [[nodiscard]] const std::vector<Piece>& own_pieces() const { return division_.pieces[conference_.rank()]; }
  [[nodiscard]] const Holding& holding(std::size_t slot) const {
    return SpreadArray::of(pass_.bindings[slot]).holding;
  }
  [[nodiscard]] ParameterKind kind(std::size_t slot) const { return kernel_.parameters()[slot].kind; }

  /// Where the launches write: to the stream's own rows, or else to others that are delivered afterwards.
  void place_results() {
    for (std::size_t slot = 0; slot < results_.size(); ++slot) {
      if (!is_written(kind(slot))) {
        continue;
      }
      Holding& result = results_[slot] = holding(slot);
      if (kind(slot) == ParameterKind::kOutput) {
        result.held = division_.shares;
      } else if (division_.way == Way::kSummed) {
        result.own = result.new_part(rows_of(pass_.bindings[slot].box, result.axis()));
        continue;
      } else if (division_.way == Way::kOnFirst) {
        const Rows needed = division_.pieces[0][0].needs[slot];
        result.held.assign(result.held.size(), {needed.end, needed.end});
        result.held[0] = needed;
      }
      if (const Rows own = result.held[conference_.rank()]; own != result.own.rows) {
        result.own = result.new_part(own);
      }
    }
  }

  /// Only those for this rank mean anything.
  std::vector<Part> find_parts(Exchange& fetch, const Piece& piece, int rank) {
    std::vector<Part> parts(piece.needs.size());
    for (std::size_t slot = 0; slot < parts.size(); ++slot) {
      const std::int32_t source = piece.kernel->sources[slot];
      if (kind(source) == ParameterKind::kConstant) {
        continue;
      }
      const Holding& stream = holding(source);
      const Rows needed = piece.needs[slot];
      const bool is_fetched = is_written(kind(source))
                                  ? kind(source) == ParameterKind::kScatter && division_.way == Way::kOnFirst
                                  : !stream.held[rank].contains(needed);
      if (is_written(kind(source))) {
        parts[slot] = results_[source].own;
      } else if (rank == conference_.rank()) {
        parts[slot] = is_fetched ? stream.new_part(needed) : stream.own;
      }
      if (is_fetched && !needed.empty()) {
        fetch.move(stream, with_rows(pass_.bindings[source].box, stream.axis(), needed), rank, parts[slot]);
      }
    }
    return parts;
  }

  void launch(const Piece& piece, const std::vector<Part>& parts) {
    conference_.locally([&] {
      Launch launch{.kernel = piece.kernel->local,
                    .backend = backend_,
                    .schedule = pass_.schedule,
                    .domain = with_rows({.extents = pass_.domain}, division_.axis, piece.rows).extents,
                    .constants = {pass_.constants.begin(), pass_.constants.end()}};
      std::vector<View> views(parts.size() + 1);
      std::vector<std::uint64_t> first_rows(views.size());
      first_rows[0] = piece.rows.begin;
      for (std::size_t slot = 0; slot < parts.size(); ++slot) {
        const std::int32_t source = piece.kernel->sources[slot];
        if (kind(source) != ParameterKind::kConstant) {
          const Box box = box_for(piece, slot, parts[slot]);
          const int axis = holding(source).axis();
          views[slot] = volume(box.extents) > 0 ? parts[slot].view(box) : unused_view(source);
          first_rows[1 + slot] =
              static_cast<std::uint32_t>(box.origin[axis] - pass_.bindings[source].box.origin[axis]);
        }
      }
      if (!kernel_.signature.reduction) {
        launch.constants.insert(launch.constants.end(), first_rows.begin(), first_rows.end());
      } else if (const std::int32_t input = find_parameter(kernel_, ParameterKind::kInput);
                 reduces_outer_axis(pass_, input)) {
        std::uint64_t& length = launch.constants[launch.constants.size() - 2];
        length = std::min<std::uint64_t>(length, piece.needs[input].count());
      }
      launch.bind(views);
      device_.runner().run(launch);
    });
  }

  /// What a launch sees of a stream, in that stream's coordinates.
  [[nodiscard]] Box box_for(const Piece& piece, std::size_t slot, const Part& part) const {
    const std::int32_t source = piece.kernel->sources[slot];
    Box box = pass_.bindings[source].box;
    const int axis = holding(source).axis();
    if (kind(source) == ParameterKind::kGather || kind(source) == ParameterKind::kScatter) {
      return with_rows(box, axis, rows_of(box, axis) & part.rows);
    }
    if (box.extents[division_.axis] == pass_.domain[division_.axis]) {
      box = with_rows(box, division_.axis, piece.rows.shifted(box.origin[division_.axis]));
    }
    return kind(source) == ParameterKind::kInput ? with_rows(box, axis, piece.needs[slot]) : box;
  }

  /// For an array that no element of a launch touches.
  [[nodiscard]] View unused_view(std::size_t slot) const {
    const Coordinates one{1, 1, 1, 1};
    return Part::of(one, holding(slot).element_bytes, {0, 1}).view({});
  }

  void deliver_results() {
    Exchange delivery(conference_, device_, traffic_);
    for (std::size_t slot = 0; slot < results_.size(); ++slot) {
      if (!is_written(kind(slot))) {
        continue;
      }
      const Holding& stream = holding(slot);
      const Box& box = pass_.bindings[slot].box;
      const bool is_summed = kind(slot) == ParameterKind::kScatter && division_.way == Way::kSummed;
      const Rows written{results_[slot].held.front().begin, results_[slot].held.back().end};
      for (int rank = 0; rank < conference_.count() && (is_summed || results_[slot].held != stream.held);
           ++rank) {
        const Box wanted =
            with_rows(box, stream.axis(), rows_of(box, stream.axis()) & stream.held[rank] & written);
        if (volume(wanted.extents) > 0) {
          is_summed ? add_partial_sums(delivery, slot, wanted, rank)
                    : delivery.move(results_[slot], wanted, rank, stream.own);
        }
      }
    }
    delivery.start();
    delivery.finish();
  }

  void add_partial_sums(Exchange& delivery, std::size_t slot, const Box& box, int to) {
    const auto add = [this, slot](const Box& piece, std::span<const std::byte> terms) {
      const View target = holding(slot).own.view(piece);
      std::vector<std::byte> totals = device_.read(target);
      add_elements(kernel_.parameters()[slot].type, totals, terms);
      device_.write(target, totals);
    };
    Holding partial = results_[slot];
    const Rows rows = rows_of(box, partial.axis());
    for (int from = 0; from < conference_.count(); ++from) {
      for (int rank = 0; rank < conference_.count(); ++rank) {
        partial.held[rank] = {rank <= from ? rows.begin : rows.end, rank < from ? rows.begin : rows.end};
      }
      if (!division_.shares[from].empty()) {
        delivery.move(partial, box, to, add);
      }
    }
  }

  Conference& conference_;
  LocalDevice& device_;
  Backend backend_;
  const ir::Kernel& kernel_;
  const Pass& pass_;
  const Division& division_;
  std::vector<Holding> results_;  ///< By parameter.
  Traffic traffic_;
};

std::string_view description_of(const Division& division) {
  switch (division.way) {
    case Division::Way::kEverywhere:
      return "each rank computes all of it";
    case Division::Way::kSummed:
      return "each rank adds to arrays of its own, which are then summed";
    case Division::Way::kOnFirst:
      return "rank 0 computes all of it, since it scatters to places that are not known to differ";
    case Division::Way::kShared:
      break;
  }
  const bool has_edges = std::ranges::any_of(
      division.pieces, [](const std::vector<Piece>& pieces) { return pieces.size() > 1; });
  return has_edges ? "each rank computes its interior while halos travel"
                   : "each rank fetches the rows that it lacks, and computes its share";
}

class SpreadProgram final : public Program {
 public:
  SpreadProgram(Conference& conference, LocalDevice& device, Backend backend, ir::Kernel kernel,
                std::int64_t least_split)
      : conference_(conference),
        device_(device),
        backend_(backend),
        kernel_(std::move(kernel)),
        divider_(kernel_, conference.count(), least_split) {}

  /// The edges of a share are computed after its interior, from the same inputs.
  [[nodiscard]] Placement placement() const override {
    return {.in_place = !kernel_.contains(ir::Op::kGather)};
  }

  void run(const Pass& pass) override {
    note(pass);
    device_.report_compiles_to(pass.observers);
    const std::shared_ptr<const Division> division = divider_.divide(pass);
    const Traffic traffic = SpreadPass(conference_, device_, backend_, kernel_, pass, *division).run();
    if (shows_plan_) {
      fmt::print(stderr, "over {} ranks, {}: {}; {} bytes in {} messages\n", conference_.count(), step_,
                 description_of(*division), traffic.bytes, traffic.messages);
    }
  }

 private:
  void note(const Pass& pass) {
    Key key(fingerprint_, pass.domain, backend_);
    for (const std::uint64_t constant : pass.constants) {
      key.add(constant);
    }
    for (std::size_t slot = 0; slot < pass.bindings.size(); ++slot) {
      if (const Binding& binding = pass.bindings[slot]; binding.allocation != nullptr) {
        const SpreadArray& array = SpreadArray::of(binding);
        key.add(binding.box, array.holding.extents,
                kernel_.parameters()[slot].kind == ParameterKind::kOutput ? 0 : array.lineage);
      }
    }
    const std::uint64_t digest = key.digest();
    conference_.note(step_, digest);
    for (std::size_t slot = 0; slot < pass.bindings.size(); ++slot) {
      if (is_written(kernel_.parameters()[slot].kind)) {
        SpreadArray::of(pass.bindings[slot]).lineage = digest + slot;
      }
    }
  }

  Conference& conference_;
  LocalDevice& device_;
  Backend backend_;
  ir::Kernel kernel_;
  std::uint64_t fingerprint_ = fingerprint(kernel_);
  std::string step_ = fmt::format("kernel '{}'", kernel_.signature.name);
  Divider divider_;
  bool shows_plan_ = conference_.rank() == 0 && switched_on("RUNNEL_PLAN");
};

}  // namespace

std::unique_ptr<Program> make_spread_program(Conference& conference, LocalDevice& device, Backend backend,
                                             const ir::Kernel& kernel, std::int64_t least_split) {
  return std::make_unique<SpreadProgram>(conference, device, backend, kernel, least_split);
}

}  // namespace runnel::ranks
