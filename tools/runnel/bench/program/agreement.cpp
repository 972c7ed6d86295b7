#include "tools/runnel/bench/program/agreement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <optional>

#include "tools/runnel/apply/results.hpp"
#include "tools/runnel/arguments/values.hpp"

namespace runnel::tool {
namespace {

struct SeenValue {
  std::string call;
  std::int64_t number = 0;
  workloads::Array array;

  [[nodiscard]] bool is_like(const SeenValue& other) const {
    return array.type == other.array.type && array.shape == other.array.shape;
  }
  [[nodiscard]] std::string form() const {
    return fmt::format("{} of {}", shape_text(array.shape), to_string(array.type));
  }
};

/// The values of a run's processes, one at a time.
class SeenValues {
 public:
  explicit SeenValues(const ProgramRun& run) : files_(run.value_files) { advance(); }

  [[nodiscard]] const SeenValue* front() const { return front_ ? &*front_ : nullptr; }

  void advance() {
    std::string line;
    while (!std::getline(file_, line) && opened_ < files_.size()) {
      file_ = std::ifstream(files_[opened_++], std::ios::binary);
    }
    front_.reset();
    if (line.empty()) {
      return;
    }
    const auto head = nlohmann::json::parse(line).get<WatchedValue>();
    workloads::Array array{
        .role = workloads::Role::kOutput, .type = {{}, head.element_bytes}, .shape = Shape(head.shape)};
    for (const auto& [scalar, offset] : head.components) {
      array.type.components.push_back({scalar, offset});
    }
    array.bytes.resize(array.size_bytes());
    file_.read(reinterpret_cast<char*>(array.bytes.data()), std::ssize(array.bytes));
    front_ = {head.call, head.number, std::move(array)};
  }

  /// All that the next call wrote.
  std::vector<SeenValue> take_call() {
    std::vector<SeenValue> values;
    for (; front_ && (values.empty() || front_->number == values[0].number); advance()) {
      values.push_back(std::move(*front_));
    }
    return values;
  }

 private:
  const std::vector<std::string>& files_;
  std::size_t opened_ = 0;
  std::ifstream file_;
  std::optional<SeenValue> front_;
};

bool values_agree(const SeenValue& a, const SeenValue& b, double share) {
  return a.array.bytes == b.array.bytes || workloads::compare({&a.array, 1}, {&b.array, 1}).within(share);
}

}  // namespace

Agreement compare_readbacks(const ProgramRun& a, const ProgramRun& b, double share) {
  Agreement agreement;
  SeenValues ours(a);
  SeenValues theirs(b);
  for (; ours.front() != nullptr && theirs.front() != nullptr; ours.advance(), theirs.advance()) {
    const SeenValue& x = *ours.front();
    const SeenValue& y = *theirs.front();
    ++agreement.compared;
    if (!x.is_like(y) || !values_agree(x, y, share)) {
      agreement.parting =
          fmt::format("readback {}{}: {}", agreement.compared,
                      x.call.empty() ? "" : fmt::format(", a result of '{}'", x.call),
                      x.is_like(y) ? difference_text(x.array, y.array) : x.form() + " against " + y.form());
      return agreement;
    }
  }
  if ((ours.front() != nullptr && b.record.has_all_values) ||
      (theirs.front() != nullptr && a.record.has_all_values)) {
    agreement.parting = fmt::format("readback {}, which only one run makes", agreement.compared + 1);
  }
  return agreement;
}

Agreement compare_calls(const ProgramRun& a, const ProgramRun& b, double share) {
  Agreement agreement;
  SeenValues ours(a);
  SeenValues theirs(b);
  while (ours.front() != nullptr && theirs.front() != nullptr) {
    const std::vector<SeenValue> written = ours.take_call();
    std::vector<SeenValue> others = theirs.take_call();
    ++agreement.compared;
    if (written[0].call != others[0].call) {
      agreement.parting = fmt::format("call {}, which is '{}' in one run and '{}' in the other",
                                      written[0].number, written[0].call, others[0].call);
      return agreement;
    }
    for (const SeenValue& x : written) {
      const auto y = std::ranges::find_if(others, [&](const SeenValue& other) { return other.is_like(x); });
      if (y == others.end()) {
        continue;
      }
      if (!values_agree(x, *y, share)) {
        agreement.parting = fmt::format("call {}, '{}', in its {}: {}", x.number, x.call, x.form(),
                                        difference_text(x.array, y->array));
        return agreement;
      }
      others.erase(y);
    }
  }
  return agreement;
}

}  // namespace runnel::tool
