#pragma once

#include <runnel/argument.hpp>
#include <runnel/signature.hpp>
#include <span>
#include <string>
#include <string_view>

namespace runnel {

/// "kernel 'name', argument 2 ('x'): " and then the problem.
[[nodiscard]] std::string about_argument(const Signature& signature, std::size_t slot,
                                         std::string_view problem);

inline constexpr std::string_view kVoutTakesNoView =
    "a vout gets a new stream as long as what was pushed, so it cannot fill a view or host memory; pass a "
    "null "
    "stream variable, and copy from that";

/// One argument beside its parameter. The checks throw ArgumentError, which names both.
class ArgumentCheck {
 public:
  ArgumentCheck(const Signature& signature, std::span<const Argument> arguments, std::size_t slot)
      : signature_(signature), argument_(arguments[slot]), slot_(slot) {}

 protected:
  [[nodiscard]] std::size_t slot() const { return slot_; }
  [[nodiscard]] const Parameter& parameter() const { return signature_.parameters[slot_]; }
  [[nodiscard]] const Argument& argument() const { return argument_; }

  [[noreturn]] void fail(std::string_view problem) const;
  [[noreturn]] void fail_type(std::string_view what, const ElementType& given) const;
  void require(bool holds, std::string_view problem) const {
    if (!holds) {
      fail(problem);
    }
  }
  /// A struct must group its numbers into members as the parameter's does.
  void check_grouping(const ElementType& given) const;

 private:
  const Signature& signature_;
  const Argument& argument_;
  std::size_t slot_;
};

}  // namespace runnel
