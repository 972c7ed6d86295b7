#pragma once

// Writes the reads and writes of streams and arrays.

#include <string>
#include <string_view>

#include "backends/cpu/windows.hpp"
#include "backends/cpu/writer.hpp"

namespace runnel::cpu {

/// The code runs in a step that starts at `x`, has `count` elements, and is number `step` of its
/// work group.
class AccessWriter {
 public:
  explicit AccessWriter(Writer& writer);

  /// Once for a row: where its streams are.
  void begin_row();
  /// Once for a work group, and once for each of its steps: arrays start as zeros.
  void clear_arrays(bool shared);
  /// Each time a step starts or resumes.
  void open_inputs();
  /// An instruction that reads or writes memory, other than kOutput. `mask` has the active lanes.
  void access(ir::Value value, std::string_view mask);
  /// At the end of a step, for all its kOutputs.
  void write_outputs();

 private:
  /// A component of a stream's elements, or an entry of a shared array.
  struct Place {
    std::string view;
    std::string_view stored;
    std::uint32_t size = 0;  ///< Of the element.
    std::uint32_t offset = 0;
  };

  [[nodiscard]] Place place_of(const ir::Instruction& instruction) const;
  /// The clamped index of an element, from those of the axes from `first_axis` on.
  [[nodiscard]] std::string element(const Place& place, std::span<const ir::Value> indices, bool scalar,
                                    std::size_t first_axis = 0) const;
  void read(ir::Value value);
  void read_window(ir::Value value, const WindowRead& read);
  void write(ir::Value value, std::string_view mask);
  void access_private(ir::Value value, std::string_view mask);
  [[nodiscard]] std::string output_words(std::int32_t slot) const;

  Writer& writer_;
  const ir::Kernel& kernel_;
  Windows windows_;
};

}  // namespace runnel::cpu
