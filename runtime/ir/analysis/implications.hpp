#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace runnel::ir {

/// Numbered facts, and rules of the form "if this holds, so does that". Solving them takes one step for each
/// rule, where sweeping the code until nothing changes may take one sweep for each variable.
class Implications {
 public:
  using Fact = std::int32_t;

  explicit Implications(std::size_t facts) : last_rule_(facts, -1) {}

  void add_rule(Fact premise, Fact conclusion) {
    rules_.push_back({conclusion, last_rule_[premise]});
    last_rule_[premise] = static_cast<std::int32_t>(rules_.size() - 1);
  }

  void assume(Fact fact) { assumed_.push_back(fact); }

  /// By fact: whether it is assumed, or follows from one that is.
  [[nodiscard]] std::vector<bool> solve() const {
    std::vector<bool> holds(last_rule_.size());
    for (std::vector<Fact> pending = assumed_; !pending.empty();) {
      const Fact fact = pending.back();
      pending.pop_back();
      if (holds[fact]) {
        continue;
      }
      holds[fact] = true;
      for (std::int32_t rule = last_rule_[fact]; rule >= 0; rule = rules_[rule].earlier) {
        pending.push_back(rules_[rule].conclusion);
      }
    }
    return holds;
  }

 private:
  struct Rule {
    Fact conclusion;
    std::int32_t earlier;  ///< The previous rule with the same premise, or -1.
  };

  std::vector<std::int32_t> last_rule_;
  std::vector<Rule> rules_;
  std::vector<Fact> assumed_;
};

}  // namespace runnel::ir
