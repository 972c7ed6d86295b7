// A saved module holds preprocessed kernel text, which loading compiles, so the IR is free to change.
//
//   runnel-module VERSION CHECKSUM      the checksum is of all that follows this line
//   unit DIALECT RULES CHECKED LENGTH TEXT   a module, after those of its operators; format 1 has no RULES
//   type NAME SIZE COUNT (SCALAR OFFSET)...
//   constant NAME IS_REAL BITS          the bits of a double
//   long NAME IS_NEGATIVE BITS          an integer of 2^53 or more; not in format 1
//   kernel NAME UNIT KERNEL             units count from 0
//   end                                 of a unit and its values
//
// One space or line end follows each field. Numbers are decimal.

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <runnel/error.hpp>
#include <runnel/module.hpp>

#include "runtime/api/module_state.hpp"
#include "runtime/calls/access.hpp"
#include "runtime/language/compiled.hpp"
#include "runtime/language/source/limits.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/text.hpp"

namespace runnel {
namespace {

using language::Compiled;

constexpr std::string_view kModuleMagic = "runnel-module ";
constexpr std::uint32_t kModuleFormat = 2;
/// In the order of language::Rules.
constexpr std::string_view kRulesNames[] = {"runnel", "brook", "format-1"};

class ModuleWriter {
 public:
  /// Returns the unit's number.
  std::size_t add(const Compiled& unit) {
    if (const auto known = std::ranges::find(units_, &unit); known != units_.end()) {
      return known - units_.begin();
    }
    if (++begun_ > language::kMaxSavedUnits) {
      throw Error(
          fmt::format("cannot save a module that is made of more than {} modules", language::kMaxSavedUnits));
    }
    std::string values;
    for (const auto& [name, value] : unit.values.by_name) {
      values += std::visit([&, &name = name](const auto& given) { return spell(name, given); }, value);
    }
    text_ += fmt::format("unit {} {} {:d} {}\n{}\n{}end\n", to_string(unit.dialect),
                         kRulesNames[static_cast<int>(unit.rules)], unit.checked, unit.kernel_text.size(),
                         unit.kernel_text, values);
    units_.push_back(&unit);
    return units_.size() - 1;
  }

  [[nodiscard]] std::string bytes() const {
    return fmt::format("{}{} {}\n{}", kModuleMagic, kModuleFormat, digest_of(text_), text_);
  }

 private:
  static std::string spell(const std::string& name, const ElementType& type) {
    std::string line = fmt::format("type {} {} {}", name, type.size, type.components.size());
    for (const Component& component : type.components) {
      line += fmt::format(" {} {}", language::number_type(component.scalar)->name, component.offset);
    }
    return line + "\n";
  }

  static std::string spell(const std::string& name, const language::ConstantValue& constant) {
    if (constant.long_bits) {
      return fmt::format("long {} {:d} {}\n", name, constant.number < 0, *constant.long_bits);
    }
    return fmt::format("constant {} {:d} {}\n", name, constant.is_real,
                       std::bit_cast<std::uint64_t>(constant.number));
  }

  std::string spell(const std::string& name, const language::Definition& kernel) {
    return fmt::format("kernel {} {} {}\n", name, add(*kernel.unit), kernel.function->name);
  }

  std::vector<const Compiled*> units_;
  std::size_t begun_ = 0;
  std::string text_;
};

std::string text_of(std::string_view bytes, std::string_view subject) {
  try {
    return std::string(trimmed(decode_text(bytes))) + '\n';
  } catch (const Error& error) {
    throw Error(fmt::format("{} is not a saved Runnel module: {}", subject, error.what()));
  }
}

class ModuleReader {
 public:
  /// `subject` names the bytes in errors.
  ModuleReader(std::string_view bytes, std::string subject)
      : text_(text_of(bytes, subject)), rest_(text_), subject_(std::move(subject)) {}

  Module read() {
    if (!rest_.starts_with(kModuleMagic)) {
      throw Error(fmt::format("{} is not a saved Runnel module", subject_));
    }
    rest_.remove_prefix(kModuleMagic.size());
    const auto format = number<std::uint32_t>();
    if (format > kModuleFormat) {
      throw Error(
          fmt::format("{} has module format {}, but Runnel {} reads formats up to {}; upgrade Runnel, or "
                      "save the module again from its source",
                      subject_, format, version(), kModuleFormat));
    }
    const auto checksum = number<std::uint64_t>();
    require(format > 0 && checksum == digest_of(rest_));
    do {
      read_unit(format);
    } while (!rest_.empty());
    return units_.back();
  }

 private:
  void require(bool holds) const {
    if (!holds) {
      throw Error(fmt::format("{} is damaged: it was cut short or changed after it was saved", subject_));
    }
  }

  std::string_view take(std::size_t length) {
    require(length < rest_.size());
    const std::string_view field = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return field;
  }

  std::string_view word() { return take(rest_.find_first_of(" \n")); }

  template <typename Number>
  Number number() {
    const std::string_view digits = word();
    Number value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    require(error == std::errc{} && end == digits.data() + digits.size());
    return value;
  }

  language::ExternValue value(std::string_view kind) {
    if (kind == "long") {
      const bool is_negative = number<int>() != 0;
      const auto bits = number<std::uint64_t>();
      return language::ConstantValue{is_negative ? -static_cast<double>(-bits) : static_cast<double>(bits),
                                     false, bits};
    }
    if (kind == "constant") {
      const bool is_real = number<int>() != 0;
      const auto constant = std::bit_cast<double>(number<std::uint64_t>());
      require(is_real || !std::isnan(constant));
      return language::ConstantValue{constant, is_real};
    }
    if (kind == "kernel") {
      const auto unit = number<std::size_t>();
      require(unit < units_.size());
      return detail::Access::state(units_[unit][word()]).definition;
    }
    require(kind == "type");
    ElementType type{{}, number<std::uint32_t>()};
    for (auto count = number<std::size_t>(); count > 0; --count) {
      const language::Type* scalar = language::find_builtin_type(word());
      require(scalar != nullptr && scalar->is_scalar());
      type.components.push_back({scalar->scalar, number<std::uint32_t>()});
    }
    return type;
  }

  language::Rules rules() {
    const auto* const found = std::ranges::find(kRulesNames, word());
    require(found != std::end(kRulesNames));
    return static_cast<language::Rules>(found - std::begin(kRulesNames));
  }

  void read_unit(std::uint32_t format) {
    require(word() == "unit" && units_.size() < language::kMaxSavedUnits);
    const auto dialect = parse_option<Dialect>(word());
    const language::Rules unit_rules = format == 1 ? language::Rules::kFormat1 : rules();
    const bool checked = number<int>() != 0;
    const std::string_view text = take(number<std::size_t>());
    language::ExternValues values;
    for (std::string_view kind = word(); kind != "end"; kind = word()) {
      const std::string name(word());
      values.by_name[name] = value(kind);
    }
    units_.push_back(
        detail::module_of(language::compile_with(text, dialect, unit_rules, checked, std::move(values))));
    if (format == 1) {  // Its author has not seen those that would now be errors.
      detail::deliver_warnings(units_.back().warnings(), {});
    }
  }

  std::string text_;  ///< As it was saved, whatever an editor or Git has done to its encoding and line ends.
  std::string_view rest_;
  std::string subject_;
  std::vector<Module> units_;
};

}  // namespace

std::string Module::to_bytes() const {
  ModuleWriter writer;
  writer.add(*detail::Access::state(*this).compiled);
  return writer.bytes();
}

void Module::save(const std::string& path) const { write_file(path, to_bytes()); }

Module module_from_bytes(std::string_view bytes) { return ModuleReader(bytes, "the data").read(); }

Module load_module(const std::string& path) {
  return ModuleReader(read_file(path), fmt::format("'{}'", path)).read();
}

}  // namespace runnel
