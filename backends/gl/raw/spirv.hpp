#pragma once

// Reads the declarations of SPIR-V that shaderc has just made, and finds what its code does with them.

#include <array>
#include <cstdint>
#include <glslang/SPIRV/spirv.hpp>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

namespace runnel::gl {

class SpirvModule {
 public:
  using Id = std::uint32_t;
  /// In place of a member's number.
  static constexpr std::uint32_t kWhole = UINT32_MAX;

  /// A type, a constant or a variable. The operands follow its result.
  struct Definition {
    spv::Op op = spv::OpNop;
    Id type = 0;
    std::span<const std::uint32_t> operands{};
  };

  struct Use {
    bool used = false;
    bool read = false;
    bool written = false;
  };

  /// `words` must outlive it.
  explicit SpirvModule(std::span<const std::uint32_t> words);

  [[nodiscard]] const Definition& operator[](Id id) const { return definitions_.at(id); }
  [[nodiscard]] std::string name(Id id, std::uint32_t member = kWhole) const;
  /// Its operand, or 0 if it takes none.
  [[nodiscard]] std::optional<std::uint32_t> decoration(Id id, spv::Decoration which,
                                                        std::uint32_t member = kWhole) const;
  /// Of a global variable, or of one member of a block.
  [[nodiscard]] Use use(Id variable, std::uint32_t member = kWhole) const;
  /// The bits of a constant's numbers, in order.
  [[nodiscard]] std::vector<std::uint64_t> numbers(Id constant) const;

  std::vector<Id> globals;
  std::map<std::pair<Id, std::uint32_t>, std::string> names;
  std::array<std::uint32_t, 3> group_size{1, 1, 1};
  bool has_loops = false;
  bool discards = false;

 private:
  using Place = std::pair<Id, std::uint32_t>;

  void read_declaration(spv::Op op, std::span<const std::uint32_t> operands);
  void read_code(spv::Op op, std::span<const std::uint32_t> operands);
  void derive(Id result, Id from, Id first_index = 0);
  void note(Id pointer, bool read, bool written);

  std::map<Id, Definition> definitions_;
  std::map<std::tuple<Id, std::uint32_t, std::uint32_t>, std::uint32_t> decorations_;
  std::map<Id, Place> places_;  ///< What each pointer or image leads to.
  std::map<Place, Use> uses_;
};

}  // namespace runnel::gl
