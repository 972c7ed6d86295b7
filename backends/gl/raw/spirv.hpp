#pragma once

#include <map>
#include <set>
#include <spirv_cross/spirv_cross.hpp>
#include <string>
#include <vector>

namespace runnel::gl {

/// SPIRV-Cross reads the declarations. This adds what it does not tell: what the code does with each of them.
class SpirvModule : public spirv_cross::Compiler {
 public:
  using Id = std::uint32_t;
  /// In place of a member's number.
  static constexpr std::uint32_t kWhole = UINT32_MAX;

  struct Use {
    bool used = false;
    bool read = false;
    bool written = false;
  };

  explicit SpirvModule(const std::vector<std::uint32_t>& words);

  /// Of a global variable, or of one member of a block.
  [[nodiscard]] Use use(Id variable, std::uint32_t member = kWhole) const;
  /// The bits of a constant's numbers, in order.
  [[nodiscard]] std::vector<std::uint64_t> numbers(Id constant) const;

  std::vector<const spirv_cross::SPIRVariable*> globals;
  std::set<std::string> identifiers;
  bool has_loops = false;
  bool discards = false;

 private:
  using Place = std::pair<Id, std::uint32_t>;

  void read_code(spv::Op op, const std::uint32_t* operands, std::uint32_t count);
  void derive(Id result, Id from, Id first_index = 0);
  void note(Id pointer, bool read, bool written);

  std::map<Id, Place> places_;  ///< What each pointer or image leads to.
  std::map<Place, Use> uses_;
};

}  // namespace runnel::gl
