#pragma once

#include <sstream>
#include <string>
#include <vector>

#include "tests/runtime/io/files.hpp"

namespace runnel::test {

/// A folder with a file of kernels, "k.br".
class Applier : public Workspace {
 public:
  explicit Applier(const std::string& kernels) { write("k.br", kernels); }

  template <typename T>
  void put(const std::string& name, const std::vector<T>& values, const Shape& shape) const {
    io::save(path(name), values, shape);
  }

  template <typename T>
  [[nodiscard]] std::vector<T> get(const std::string& name, const Shape& shape) const {
    const io::Array array = io::read(path(name));
    CHECK(to_string(array.shape) == to_string(shape));
    CHECK(array.type == element_type<T>());
    return values_of<T>(array);
  }

  /// `line` is a kernel's name and then words between spaces.
  [[nodiscard]] CommandResult attempt(const std::string& line, const std::string& command = "apply",
                                      const std::string& backend = "compute") const {
    std::vector<std::string> words = {command, "k.br", "--kernel"};
    std::istringstream text(line);
    for (std::string word; text >> word;) {
      words.push_back(word);
    }
    return runnel(words, {"RUNNEL_BACKEND=" + backend, "HOME=" + path("home")});
  }

  CommandResult succeed(const std::string& line) const {
    CommandResult result = attempt(line);
    REQUIRE_MESSAGE(result.status == 0, line, ": ", result.err);
    return result;
  }
};

}  // namespace runnel::test
