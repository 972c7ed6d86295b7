#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "backends/shader/lower/grid_texel.hpp"

namespace runnel::shader {

/// Marks each kScatter that is followed by another to the same row, so that the two can share a test
/// of their bounds and a store. A software driver pays for each store, whatever its width.
[[nodiscard]] ir::Kernel with_joined_scatters(ir::Kernel kernel);

/// Emits the reads and writes of one stream parameter, by the formulas of layout.hpp.
class StreamAccess {
 public:
  StreamAccess(ShaderBuilder& builder, const GridTexel& own, const ir::Kernel& kernel, std::int32_t slot);

  /// A component of one of the invocation's own elements.
  [[nodiscard]] ir::Value input(std::int32_t component, int element);
  /// A component at an index that is clamped to the view. Neighbouring indices share their fetch.
  [[nodiscard]] ir::Value gather(const ir::Instruction& instruction, int element);

  /// Takes a component of one of the invocation's own elements, for `store_plane`.
  void set_output(std::int32_t component, int element, ir::Value value);
  /// `number` is that of the own texel.
  void store_plane(std::int32_t plane, ir::Value number);
  [[nodiscard]] std::int32_t plane_count() const { return static_cast<std::int32_t>(planes_.size()); }

  /// Carries out a kScatter, or keeps it until the last of those that it is joined with.
  void scatter(const ir::Instruction& instruction);
  [[nodiscard]] ir::Value scatter_atomic(const ir::Instruction& instruction);

 private:
  /// Where a component lies in its plane's slot.
  struct Field {
    std::int32_t plane;
    std::int32_t offset;
    std::int32_t slot_bytes;
    Scalar scalar;
  };
  /// x and y in a texture; in a buffer, the texel's number and no y.
  using Address = std::array<ir::Value, 2>;
  /// Where some neighbours in a texel of a scatter array start.
  struct Spot {
    ir::Value inside;
    ir::Value texel;
    ir::Value lane;
  };
  /// A word of which only the bits in `mask` are written.
  struct MaskedWord {
    ir::Value bits = ir::kNone;
    std::uint32_t mask = 0;
  };

  [[nodiscard]] Field field(std::int32_t component) const;
  [[nodiscard]] Resource describe(std::int32_t plane) const;
  [[nodiscard]] ir::Value last(int axis) { return b_.uniform(Word::Kind::kLast, slot_, axis); }
  [[nodiscard]] ir::Value absolute(ir::Value position, int axis);
  [[nodiscard]] ir::Value clamped(ir::Value index, int axis);
  /// The row through a position in the view.
  [[nodiscard]] ir::Value row_of(const Place& place);
  [[nodiscard]] ir::Value number_of(ir::Value column, ir::Value row);
  [[nodiscard]] Address address_of(ir::Value column, ir::Value row, ir::Value number);
  [[nodiscard]] ir::Value fetch(const Field& field, const Address& address);
  /// The texel that is `column` texels into a row of a view whose start is aligned.
  [[nodiscard]] ir::Value fetch_in_view(const Field& field, ir::Value column, ir::Value row);
  [[nodiscard]] ir::Value read_anywhere(const Field& field, ir::Value x, ir::Value row);
  [[nodiscard]] ir::Value read_aligned(const Field& field, ir::Value base, std::int32_t offset,
                                       ir::Value row);
  /// Whether read_run takes fewer fetches than one for each element.
  [[nodiscard]] bool reads_runs() const;
  /// Element `element` of a run that starts at x = `first`, which may be anywhere in a texel.
  /// `read(aligned, offset)` gives the element at `aligned + offset`.
  [[nodiscard]] ir::Value read_run(ir::Value first, int element,
                                   const std::function<ir::Value(ir::Value, int)>& read);
  [[nodiscard]] ir::Value extract(const Field& field, ir::Value texel, ir::Value lane);
  /// Word `word` of the group of lanes that holds `lane`, among `count` groups from `first`.
  [[nodiscard]] ir::Value pick_word(const Field& field, ir::Value texel, ir::Value lane, int word, int first,
                                    int count);
  /// The one or two words of a value.
  [[nodiscard]] std::vector<ir::Value> words_of(ir::Value value);

  /// Of the `together` elements from `x`, in the row through `index`.
  [[nodiscard]] Spot spot_of(ir::Value x, std::span<const ir::Value> index, int together);
  [[nodiscard]] std::int32_t scatter_resource(std::int32_t plane);
  /// How many neighbours the joined scatters always write together, within one texel.
  [[nodiscard]] int elements_together(ir::Value base) const;
  void store_words(const Spot& spot, std::int32_t plane, int together,
                   const std::array<MaskedWord, 4>& words);

  ShaderBuilder& b_;
  const GridTexel& own_;
  std::int32_t slot_;
  const ElementType& type_;
  const StreamForm& form_;
  bool signed_words_;
  int lane_bits_;
  std::vector<Plane> planes_;
  std::vector<std::array<ir::Value, 4>> output_words_;  ///< By plane.
  /// The values of scatters that wait for the next, by the constant part of x and by component.
  std::map<std::pair<std::int32_t, std::int32_t>, ir::Value> joined_;
};

}  // namespace runnel::shader
