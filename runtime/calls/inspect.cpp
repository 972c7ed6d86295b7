#include "runtime/calls/inspect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <mutex>
#include <set>

#include "runtime/calls/collisions.hpp"
#include "runtime/calls/image_call.hpp"
#include "runtime/calls/map.hpp"
#include "runtime/calls/probe.hpp"
#include "runtime/calls/stand_ins.hpp"

namespace runnel {
namespace {

using detail::Access;
using language::Finding;

constexpr std::int64_t kMostShownPrints = 1000;  // In one launch.
/// Elements of a row that print are probed together, unless more than this many lie between them.
constexpr std::int32_t kWidestProbedGap = 1024;

/// In the order of Finding.
constexpr std::string_view kFaultNames[] = {"out-of-range gather",      "out-of-range scatter",
                                            "out-of-range index",       "new NaN",
                                            "integer division by zero", "failed assertion"};

void write_out(std::FILE* file, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), file);
  std::fflush(file);
}

/// Whether a device has yet to say this, so that a loop of launches says it once.
bool is_news(const Call& call, std::string subject) {
  struct Said {
    std::mutex mutex;
    std::map<std::weak_ptr<detail::DeviceState>, std::set<std::string>, std::owner_less<>> by_device;
  };
  static auto* const said = new Said;  // Never freed, so that static destructors may launch.
  const std::lock_guard lock(said->mutex);
  std::erase_if(said->by_device, [](const auto& entry) { return entry.first.expired(); });
  const AnyStream any = call.device.stream<std::uint32_t>({0});
  return said->by_device[Access::state(any).device].insert(std::move(subject)).second;
}

/// What a probe wrote for the elements of a box.
struct Findings {
  Box box;
  std::size_t width = 1;
  std::vector<std::uint32_t> words{};

  [[nodiscard]] std::size_t size() const { return words.size() / width; }
  [[nodiscard]] std::span<const std::uint32_t> operator[](std::size_t index) const {
    return std::span(words).subspan(index * width, width);
  }

  [[nodiscard]] Coordinates position(std::size_t index) const {
    Coordinates at = box.origin;
    for (int axis = 0; axis < kMaxRank; ++axis) {
      at[axis] += static_cast<std::int32_t>(index % box.extents[axis]);
      index /= box.extents[axis];
    }
    return at;
  }

  [[nodiscard]] std::size_t index(const Coordinates& at) const {
    std::size_t flat = 0;
    for (int axis = kMaxRank - 1; axis >= 0; --axis) {
      flat = flat * box.extents[axis] + (at[axis] - box.origin[axis]);
    }
    return flat;
  }
};

class Inspector {
 public:
  Inspector(const Call& call, const Operands& operands, const Derivation& derivation,
            const language::MarkedKernel& marked)
      : call_(call), operands_(operands), derivation_(derivation), marked_(marked) {}

  void run() {
    const Findings summary = probe(ProbeKind::kSummary, operands_.region);
    print(summary);
    std::uint32_t seen = 0;
    for (std::size_t i = 0; i < summary.size(); ++i) {
      for (std::size_t fault = 0; (summary.words[i] & ~seen) != 0 && fault < std::size(kFaultNames);
           ++fault) {
        if ((summary.words[i] & ~seen & 1U << fault) != 0) {
          report(static_cast<Finding>(fault), summary, i);
        }
      }
      seen |= summary.words[i];
    }
  }

 private:
  /// An element, and how many of its prints are shown.
  struct Printer {
    Coordinates position;
    std::uint32_t count;
  };

  [[nodiscard]] const std::string& name() const { return call_.kernel.code.signature.name; }

  [[nodiscard]] Key key(ProbeKind kind) const {
    Key result("probe", marked_.serial, kind);
    add_streamed_constants(result, call_, marked_.code);
    add_image_formats(result, call_, marked_.code);
    return result.add_text(derivation_.key.bytes());
  }

  [[nodiscard]] std::shared_ptr<const ir::Kernel> source(ProbeKind kind) const {
    return call_.state().kernels().source(key(kind), [&] {
      const ir::Kernel code = with_stored_pixels(call_, with_streamed_constants(call_, marked_.code));
      return make_probe(derivation_.derive ? derivation_.derive(code) : code, marked_.points, kind);
    });
  }

  /// Whether elements see each other's work through a scatter array, so that none can run alone.
  [[nodiscard]] bool runs_whole() const {
    return find_parameter(*source(ProbeKind::kSummary), ParameterKind::kScatter) >= 0;
  }

  /// The least that can run and holds the part of a row from `first` to `last`.
  [[nodiscard]] Box box_around(const Coordinates& first, const Coordinates& last) const {
    if (runs_whole()) {
      return operands_.region;
    }
    const Coordinates group = marked_.code.group_extents();
    Box box{first, {}};
    for (int axis = 0; axis < kMaxRank; ++axis) {
      box.origin[axis] -= (first[axis] - operands_.region.origin[axis]) % group[axis];
      box.extents[axis] = ((last[axis] - box.origin[axis]) / group[axis] + 1) * group[axis];
    }
    return box;
  }

  [[nodiscard]] Findings probe(ProbeKind kind, const Box& box, Finding finding = {},
                               std::uint32_t ordinal = 0) const {
    const std::shared_ptr<const ir::Kernel> code = source(kind);
    Operands operands = operands_;
    operands.region = box;
    operands.written = {};
    std::vector<AnyStream> copies;
    for (std::size_t slot = 0; slot < call_.arguments.size(); ++slot) {
      if (code->parameters()[slot].kind == ParameterKind::kScatter &&
          call_.arguments[slot].stream->size() > 0) {
        const AnyStream& array = *call_.arguments[slot].stream;
        copies.push_back(call_.device.stream(array.type(), array.shape()));
        copies.back().copy_from(array);
        operands.views[slot] = Access::view(copies.back());
      }
    }
    const Coordinates& size = box.extents;
    const ElementType& type = code->parameters().back().type;
    const AnyStream output = call_.device.stream(type, {size[3], size[2], size[1], size[0]});
    View view = Access::view(output);
    std::ranges::transform(box.origin, view.box.origin.begin(), std::negate());  // `adapt` adds it back.
    operands.views.insert(operands.views.end(), {View{}, view});
    operands.constants.insert(operands.constants.end(), {static_cast<std::uint64_t>(finding), ordinal});
    submit(call_, adapt(call_.state().kernels(), key(kind).digest(), *code, std::move(operands)), {});

    Findings found{box, type.components.size()};
    found.words.resize(output.size() * found.width);
    output.download_bytes(found.words.data());
    return found;
  }

  [[nodiscard]] std::string describe(Coordinates position, std::uint32_t context) const {
    const int rank = derivation_.locate ? derivation_.rank : used_rank(operands_.domain);
    position = derivation_.locate ? derivation_.locate(position, context) : position;
    if (rank == 1) {
      return std::to_string(position[0]);
    }
    std::string text;
    for (int axis = 0; axis < rank; ++axis) {
      text += fmt::format("{}{}={}", axis == 0 ? "(" : ", ", "xyzw"[axis], position[axis]);
    }
    return text + ")";
  }

  /// `first` is the first element of the summary that has the fault.
  void report(Finding fault, const Findings& summary, std::size_t first) const {
    const Coordinates position = summary.position(first);
    const Findings records = probe(ProbeKind::kRecord, box_around(position, position), fault);
    // Atomics may fall out differently from run to run, and so move the fault to another element.
    for (std::size_t i = 0; i < records.size(); ++i) {
      const std::span<const std::uint32_t> record = records[i];
      if (record[kRecordPoint] == 0) {
        continue;
      }
      const language::CheckPoint& point = marked_.points[record[kRecordPoint] - 1];
      const std::string subject = fmt::format("{}:{}: {} in kernel '{}'", point.site.file, point.site.line,
                                              kFaultNames[static_cast<int>(fault)], name());
      if (is_news(call_, subject)) {
        std::string detail = language::render(point.message, record.subspan(kRecordMessage));
        detail.erase(detail.find_last_not_of('\n') + 1);
        write_out(stderr, fmt::format("{} at element {}: {}\n", subject,
                                      describe(records.position(i), record[kRecordContext]), detail));
      }
      return;
    }
  }

  void print(const Findings& summary) const {
    std::vector<Printer> printers;
    std::int64_t total = 0;
    for (std::size_t i = 0; i < summary.size(); ++i) {
      const std::int64_t count = summary.words[i] >> kPrintCountShift;
      if (count > 0 && total < kMostShownPrints) {
        printers.push_back(
            {summary.position(i), static_cast<std::uint32_t>(std::min(count, kMostShownPrints - total))});
      }
      total += count;
    }
    const bool together = printers.empty() || runs_whole();
    const auto are_apart = [&](const Printer& a, const Printer& b) {
      return !together && (b.position[0] - a.position[0] > kWidestProbedGap ||
                           !std::equal(a.position.begin() + 1, a.position.end(), b.position.begin() + 1));
    };
    for (auto first = printers.begin(); first != printers.end();) {
      const auto last = std::adjacent_find(first, printers.end(), are_apart);
      const auto end = last == printers.end() ? last : last + 1;
      print_run({first, end});
      first = end;
    }
    if (total > kMostShownPrints) {
      write_out(stderr, fmt::format("runnel: kernel '{}' printed {} times; the first {} are shown\n", name(),
                                    total, kMostShownPrints));
    }
  }

  void print_run(std::span<const Printer> printers) const {
    const Box box = box_around(printers.front().position, printers.back().position);
    const std::uint32_t most = std::ranges::max(printers, {}, &Printer::count).count;
    std::vector<std::string> texts(printers.size());
    for (std::uint32_t ordinal = 0; ordinal < most; ++ordinal) {
      const Findings records = probe(ProbeKind::kRecord, box, Finding::kPrint, ordinal);
      for (std::size_t i = 0; i < printers.size(); ++i) {
        const std::span<const std::uint32_t> record = records[records.index(printers[i].position)];
        if (ordinal < printers[i].count && record[kRecordPoint] != 0) {
          texts[i] += language::render(marked_.points[record[kRecordPoint] - 1].message,
                                       record.subspan(kRecordMessage));
        }
      }
    }
    for (const std::string& text : texts) {
      write_out(stdout, text);
    }
  }

  const Call& call_;
  const Operands& operands_;
  const Derivation& derivation_;
  const language::MarkedKernel& marked_;
};

void report_collisions(const Call& call, const Launch& launch) {
  for (const Collision& collision : find_collisions(call, launch)) {
    const std::string subject = fmt::format("{}:{}: colliding stores in kernel '{}'", collision.site.file,
                                            collision.site.line, call.kernel.code.signature.name);
    if (is_news(call, subject)) {
      write_out(stderr, fmt::format("{}: {}\n", subject, collision.description));
    }
  }
}

/// Such a launch will not run, and a probe of it would use up the failure's one report.
bool reads_failure(const Operands& operands, const ir::Kernel& kernel) {
  for (std::size_t slot = 0; slot < kernel.parameters().size(); ++slot) {
    const View& view = operands.views[slot];
    const bool overwritten = kernel.parameters()[slot].kind == ParameterKind::kOutput &&
                             !kernel.contains(ir::Op::kInput, static_cast<std::int32_t>(slot));
    if (view.contents && view.failure() && !overwritten) {
      return true;
    }
  }
  return operands.mask.contents && operands.mask.failure();
}

}  // namespace

void inspect(const Call& call, const Operands& operands, const Derivation& derivation) {
  detail::DeviceState& state = call.state();
  if (!state.settings().check) {
    return;
  }
  const ir::Kernel& kernel = call.kernel.code;
  std::optional<Launch> launch;
  if (!derivation.derive && call.find(ParameterKind::kVout) < 0) {
    launch = adapt(state.kernels(), call.kernel.identity, kernel, operands);
    static_cast<void>(state.choose_backend(*launch->kernel, call.options.backend, Backend::kAuto));
  }
  try {
    const language::MarkedKernel* marked = language::marked_kernel(call.kernel.definition);
    if (marked == nullptr || (marked->points.empty() && !kernel.contains(ir::Op::kScatter))) {
      return;
    }
    state.flush();
    if (reads_failure(operands, kernel)) {
      return;
    }
    Inspector(call, operands, derivation, *marked).run();
    if (launch) {
      report_collisions(call, *launch);
    }
  } catch (const Error& error) {
    const std::string subject =
        fmt::format("runnel: kernel '{}' could not be checked", kernel.signature.name);
    if (is_news(call, subject)) {
      write_out(stderr, fmt::format("{}: {}\n", subject, error.what()));
    }
  }
}

}  // namespace runnel
