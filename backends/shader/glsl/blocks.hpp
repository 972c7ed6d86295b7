#pragma once

// The statements of a GLSL function, and the branches and loops around them.

#include <string>
#include <string_view>
#include <vector>

namespace runnel::shader {

/// A branch that lies inside `max_branches` others opens no block. All its values are computed, and each of
/// its effects gets a condition of its own.
class GlslBlocks {
 public:
  explicit GlslBlocks(int max_branches) : max_branches_(max_branches) {}

  /// A statement that is harmless wherever it runs.
  void line(std::string_view statement);
  void effect(std::string_view statement);

  void begin_if(std::string_view condition);
  void begin_else();
  void end_if();
  void begin_loop();
  void loop_while(std::string_view condition);
  void end_loop();

  /// Whether an effect is now under a condition that no block tests.
  [[nodiscard]] bool is_flat() const { return !flags_.empty(); }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void open(std::string_view head);
  void close();
  /// `condition`, and those of the flat branches around it.
  [[nodiscard]] std::string reached_and(std::string_view condition) const;
  void push_flag(std::string_view condition);

  int max_branches_;
  int branches_ = 0;
  int indent_ = 1;
  int flags_made_ = 0;
  std::vector<std::string> flags_;  ///< For each open flat branch, the variable that says that it is taken.
  std::string text_;
};

}  // namespace runnel::shader
