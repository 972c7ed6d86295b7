#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <string_view>

namespace runnel::tool {

/// Shows one line on standard error while it lives, if that is a terminal.
class Progress {
 public:
  Progress(std::size_t done, std::size_t total, std::string_view what) {
    show(fmt::format("[{}/{}] {}", done + 1, total, what));
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { show(""); }

 private:
  static void show(const std::string& text) {
    if (isatty(STDERR_FILENO) != 0) {
      std::fprintf(stderr, "\r\x1b[K%s", text.c_str());
    }
  }
};

}  // namespace runnel::tool
