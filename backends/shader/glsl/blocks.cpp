#include "backends/shader/glsl/blocks.hpp"

#include <fmt/format.h>

namespace runnel::shader {

void GlslBlocks::line(std::string_view statement) {
  text_.append(std::size_t{2} * indent_, ' ').append(statement).push_back('\n');
}

void GlslBlocks::effect(std::string_view statement) {
  is_flat() ? line(fmt::format("if ({}) {{ {} }}", flags_.back(), statement)) : line(statement);
}

void GlslBlocks::open(std::string_view head) {
  line(fmt::format("{} {{", head));
  ++indent_;
}

void GlslBlocks::close() {
  --indent_;
  line("}");
}

std::string GlslBlocks::reached_and(std::string_view condition) const {
  return is_flat() ? fmt::format("({} && {})", flags_.back(), condition) : std::string(condition);
}

void GlslBlocks::push_flag(std::string_view condition) {
  std::string flag = fmt::format("taken{}", flags_made_++);
  line(fmt::format("bool {} = {};", flag, reached_and(condition)));
  flags_.push_back(std::move(flag));
}

void GlslBlocks::begin_if(std::string_view condition) {
  if (branches_ == max_branches_) {
    return push_flag(condition);
  }
  ++branches_;
  open(fmt::format("if ({})", condition));
}

void GlslBlocks::begin_else() {
  if (!is_flat()) {
    --indent_;
    return open("} else");
  }
  const std::string not_taken = "!" + flags_.back();
  flags_.pop_back();
  push_flag(not_taken);
}

void GlslBlocks::end_if() {
  if (is_flat()) {
    return flags_.pop_back();
  }
  --branches_;
  close();
}

void GlslBlocks::begin_loop() { open("while (true)"); }

void GlslBlocks::loop_while(std::string_view condition) {
  line(fmt::format("if (!{}) break;", reached_and(condition)));
}

void GlslBlocks::end_loop() { close(); }

}  // namespace runnel::shader
