#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/ir/ir.hpp"

namespace runnel::cpu {

/// A type of LLVM.
struct Form {
  enum class Kind : std::uint8_t { kInteger, kReal, kPointer };

  Kind kind = Kind::kInteger;
  int bits = 32;
  int lanes = 0;  ///< 0 for a scalar.

  /// A bool is an integer of all ones or all zeros, as vector comparisons give it.
  [[nodiscard]] static Form of(ir::Type type, int lanes = 0) {
    return {ir::is_real(type) ? Kind::kReal : Kind::kInteger, type == ir::Type::kDouble ? 64 : 32, lanes};
  }
  [[nodiscard]] Form times(int count) const { return {kind, bits, count}; }
  [[nodiscard]] Form integers(int width) const { return {Kind::kInteger, width, lanes}; }
  [[nodiscard]] Form reals(int width) const { return {Kind::kReal, width, lanes}; }
  [[nodiscard]] int bytes() const { return bits / 8 * (lanes > 0 ? lanes : 1); }
  [[nodiscard]] std::string text() const;
  /// As the name of an intrinsic has it.
  [[nodiscard]] std::string suffix() const;

  friend bool operator==(const Form&, const Form&) = default;
};

inline constexpr Form kInt32{};
inline constexpr Form kInt64{.bits = 64};
inline constexpr Form kPointer{Form::Kind::kPointer, 64};

/// A value of LLVM.
struct Term {
  Form form{};
  std::string name{};
  std::string truth{};  ///< Of a bool that a comparison gave: the same in one bit.

  [[nodiscard]] std::string text() const { return form.text() + ' ' + name; }
};

using Terms = std::vector<Term>;
using Label = std::string;

/// The text of an Entry in LLVM's assembly language, as it grows.
class Function {
 public:
  enum class Odds : std::uint8_t { kEven, kLikely, kUnlikely };

  explicit Function(bool has_mask_registers) : has_mask_registers_(has_mask_registers) {}
  [[nodiscard]] bool has_mask_registers() const { return has_mask_registers_; }

  /// In every lane, if the form has lanes. For a real form, these are its bits.
  Term constant(Form form, std::int64_t bits);
  /// `step` times the number of each lane.
  [[nodiscard]] static Term ramp(int lanes, std::int32_t step = 1);
  [[nodiscard]] static Term list(const std::vector<int>& numbers);

  Term instruction(Form result, const std::string& text);
  Term binary(std::string_view op, const Term& a, const Term& b);
  Term binary(std::string_view op, const Term& a, std::int64_t b) {
    return binary(op, a, constant(a.form, b));
  }
  Term cast(std::string_view op, const Term& a, Form to);
  Term bitcast(const Term& a, Form to) { return cast("bitcast", a, to); }
  /// Named by the form of its first argument.
  Term intrinsic(std::string_view name, const Terms& arguments);
  Term call(Form result, const std::string& name, const Terms& arguments);

  /// Takes LLVM's predicate, such as "slt" or "oeq", and gives a bool.
  Term compare(std::string_view predicate, const Term& a, const Term& b);
  /// A bool in one bit.
  Term truth(const Term& condition);
  Term from_truth(const Term& bit);
  /// "and", "or" or "xor" of bools.
  Term logic(std::string_view op, const Term& a, const Term& b);
  Term select(const Term& condition, const Term& yes, const Term& no);
  /// An integer with one bit for each lane of a bool.
  Term lane_bits(const Term& condition);
  Term any(const Term& condition);
  Term all(const Term& condition);

  /// A vector stays as it is.
  Term splat(const Term& a, int lanes);
  /// Lane i is lane `pick(i)` of `a` followed by `b`.
  Term shuffle(const Term& a, const Term& b, int lanes, const std::function<int(int)>& pick);
  /// A power of two of vectors as one.
  Term concatenate(Terms vectors);
  Term extract(const Term& vector, int lane);

  Term offset(const Term& pointer, const Term& bytes);
  Term offset(const Term& pointer, std::int64_t bytes) { return offset(pointer, constant(kInt64, bytes)); }
  Term load(Form form, const Term& pointer, std::string_view metadata = "");
  void store(const Term& value, const Term& pointer, bool bypasses_cache = false);
  /// Only the first `count` of a vector's elements, each of `size` bytes. Quick with mask registers.
  void store_part(const Term& elements, int size, const Term& pointer, const Term& count);
  void copy_bytes(const Term& to, const Term& from, const Term& count);
  void clear_bytes(const Term& to, std::int64_t count);

  /// Memory that LLVM keeps in registers if it can.
  Term variable(Form form);
  /// What an argument of the Entry points to, loaded once at the start.
  Term argument(std::string_view name, std::size_t at, Form form);
  /// The offset of so many new bytes of the workspace.
  std::int64_t reserve(std::int64_t bytes);
  Term workspace(std::int64_t at) { return offset({kPointer, "%workspace"}, at); }
  [[nodiscard]] std::int64_t workspace_bytes() const { return workspace_bytes_; }

  Label label() { return "b" + std::to_string(names_++); }
  /// Ends the present block with a jump.
  void jump(const Label& to);
  void branch(const Term& condition, const Label& yes, const Label& no, Odds odds = Odds::kEven);
  void begin(const Label& block);
  void if_else(const Term& condition, Odds odds, const std::function<void()>& yes,
               const std::function<void()>& no = {});
  /// The same, for arms that give values.
  Terms either(const Term& condition, const std::function<Terms()>& likely,
               const std::function<Terms()>& otherwise);
  /// `body` gets each number from `first` up to `end`.
  void count(const Term& first, const Term& end, int step, const std::function<void(const Term&)>& body);
  void line(std::string_view text);

  /// `write` fills a new Function from its parameters, and gives a result in the form of the first.
  /// It runs once for each name.
  Term call_subroutine(const std::string& name, const Terms& arguments,
                       const std::function<Term(Function&, const Terms&)>& write);

  [[nodiscard]] std::string text() const;

 private:
  Term new_term(Form form) { return {form, "%t" + std::to_string(names_++)}; }

  bool has_mask_registers_;
  std::string start_;
  std::string body_;
  std::set<std::string> declarations_;
  std::map<std::string, std::string> subroutines_;
  std::map<std::pair<std::string, std::size_t>, Term> arguments_;
  std::int64_t workspace_bytes_ = 0;
  int names_ = 0;
};

/// For `load`, of memory that the function does not write.
inline constexpr std::string_view kUnchanging = ", !invariant.load !{}";

}  // namespace runnel::cpu
