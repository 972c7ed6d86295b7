// Every fenced block of the manual is tested by its language:
//
//   cpp        Built and run. One without `main` may use `expect`, and what given/PAGE.inc declares.
//   c, glsl    Compiled with no warning.
//   console    Each line after "$ " is run, and prints the lines below it. "..." stands for any text.
//              A backslash continues a command, as in the shell.
//   python     Run by tests/python/test_manual.py.
//   sh, text   Commands that need the reader's files or take long, and output. Neither is run.
//
// Any other block needs one of these marks on the line above it:
//
//   <!-- file: PATH -->        It is a copy of that file, which another test builds.
//   <!-- untested: REASON -->  It is left out.
//
// A block that is marked as a file, or starts with the comment "// NAME.br", is saved for the commands and
// programs of its page.

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <runnel/io.hpp>
#include <runnel/module.hpp>
#include <runnel/shader.hpp>
#include <set>
#include <sstream>

#include "runtime/support/files.hpp"
#include "tests/support/command.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/manual.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/skip.hpp"

namespace runnel::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFileMark = "file: ";

bool is_tested_as(const Block& block, std::string_view language) {
  return block.language == language && !block.mark.starts_with("untested: ");
}

bool is_program(const Block& block) { return contains(block.text, "int main("); }

std::string place_of(const Page& page, const Block& block) {
  return fmt::format("{}:{}", page.path, block.line);
}

std::string file_name_of(const Block& block) {
  const std::string first_line = block.text.substr(0, block.text.find('\n'));
  if (block.mark.starts_with(kFileMark)) {
    return fs::path(block.mark.substr(kFileMark.size())).filename();
  }
  return first_line.starts_with("// ") && first_line.ends_with(".br")
             ? first_line.substr(3)
             : fmt::format("line_{}.{}", block.line, block.language == "c" ? "br" : block.language);
}

/// A folder that stands for the root of the checkout, with a picture of the reader's in it.
class Reader : public Workspace {
 public:
  Reader() {
    fs::create_directory_symlink(source_path("docs"), path("docs"));
    fs::create_symlink("docs/images/tutorial/lake.png", path("photo.png"));
  }

  void save(const Block& block) const { write(file_name_of(block), block.text); }
};

TEST_CASE("each block is tested, or has a mark that says why not") {
  const std::set<std::string> tested = {"cpp", "c", "glsl", "console", "python", "sh", "text"};
  for (const Page& page : manual_pages()) {
    for (const Block& block : page.blocks) {
      INFO(place_of(page, block));
      if (block.mark.starts_with(kFileMark)) {
        CHECK(block.text == read_file(source_path(block.mark.substr(kFileMark.size()))));
      } else if (!block.mark.starts_with("untested: ")) {
        CHECK(block.mark.empty());
        CHECK(tested.contains(block.language));
        CHECK_FALSE_MESSAGE((block.language == "c" && is_program(block)),
                            "host code needs a file that is run");
      }
    }
  }
}

TEST_CASE("the kernels and shaders compile with no warning") {
  const Reader reader;
  const ScopedVariable cache("RUNNEL_CACHE_DIR", reader.path("cache").c_str());
  int compiled = 0;
  for (const Page& page : manual_pages()) {
    for (const Block& block : page.blocks) {
      INFO(place_of(page, block));
      reader.save(block);
      const std::string path = reader.path(file_name_of(block));
      if (is_tested_as(block, "c")) {
        const Module module = is_program(block) ? compile_file(path) : compile(block.text);
        CHECK_MESSAGE(module.warnings().empty(), module.warnings());
        ++compiled;
      } else if (is_tested_as(block, "glsl")) {
        const Shader shader = compile_shader_file(path);
        CHECK_MESSAGE(shader.warnings().empty(), shader.warnings());
      }
    }
  }
  CHECK(compiled > 0);
}

/// Runnel's headers take longer to compile than any example, so all that use the umbrella header share one
/// program.
class SharedProgram {
 public:
  static bool takes(const Block& block) {
    return !is_program(block) || (contains(block.text, "<runnel/runnel.hpp>") &&
                                  block.text.find("<runnel/") == block.text.rfind("<runnel/"));
  }

  /// Returns the argument that makes the program run this block. `kernels` is the file of those above it.
  std::string add(const Page& page, const Block& block, const std::string& kernels) {
    std::string code = fmt::format("#line {} \"{}\"\n", block.line, page.path);
    std::istringstream lines(block.text);
    for (std::string line; std::getline(lines, line); code += '\n') {
      const bool is_include = line.starts_with("#include <");
      includes_ += is_include ? line + '\n' : "";
      code += is_include ? "" : line;
    }
    if (!is_program(block)) {
      const std::string own =
          source_path(fmt::format("tests/manual/given/{}.inc", fs::path(page.path).stem().string()));
      code = fmt::format(
          "int main() {{\nconst char* kernels_above = \"{}\";\n#include \"{}\"\n{{\n{}}}\nreturn "
          "failures;\n}}\n",
          kernels, fs::exists(own) ? own : source_path("tests/manual/given/default.inc"), code);
    }
    blocks_ += fmt::format("namespace block_{} {{\n{}}}\n", count_, code);
    mains_ += fmt::format("block_{}::main, ", count_);
    return std::to_string(count_++);
  }

  [[nodiscard]] std::string text() const {
    return fmt::format(
        "#include \"tests/manual/prelude.inc\"\n{}{}int (*mains[])() = {{{}}};\n"
        "int main(int, char** arguments) {{ return mains[std::stoi(arguments[1])](); }}\n",
        includes_, blocks_, mains_);
  }

 private:
  std::string includes_;
  std::string blocks_;
  std::string mains_;
  int count_ = 0;
};

TEST_CASE("the C++ builds, runs and gets the results that it shows") {
  const Reader reader;
  SharedProgram shared;
  std::vector<std::pair<std::string, std::vector<std::string>>> runs;  // Places, and what `runnel run` takes.
  for (const Page& page : manual_pages()) {
    const std::string prefix = fs::path(page.path).stem();
    std::string kernels;
    for (const Block& block : page.blocks) {
      const std::string own_file = fmt::format("{}_{}", prefix, file_name_of(block));
      reader.save(block);
      reader.write(own_file, block.text);
      kernels = block.language == "c" ? own_file : kernels;
      if (is_tested_as(block, "cpp")) {
        runs.emplace_back(place_of(page, block),
                          SharedProgram::takes(block)
                              ? std::vector<std::string>{"shared.cpp", "--", shared.add(page, block, kernels)}
                              : std::vector{own_file});
      }
    }
  }
  reader.write("shared.cpp", shared.text());
  CHECK(!runs.empty());
  // Some of them borrow a desktop context.
  const bool computes = offers(Device::open({.backend = Backend::kFragment, .api = Api::kGl}), "compute");
  for (auto& run : runs) {
    const bool falls_back = !computes && run.first.starts_with("docs/opengl.md");
    run.second.insert(run.second.begin(), {"run", "--backend", falls_back ? "fragment" : "compute", "-I",
                                           source_path(""), "-lOpenGL", "-lEGL"});
    const CommandResult result = reader.runnel(run.second, {"CXXFLAGS=-O0 -Wall -Wno-unused -Werror"});
    INFO(run.first, "\n", result.err);
    REQUIRE_FALSE(contains(result.err, "could not compile"));
    if (contains(result.err, "it uses double, which this driver lacks")) {
      skip_part("the device has no doubles");
    } else {
      CHECK(result.status == 0);
    }
  }
}

/// In the pattern, "..." stands for any text.
bool matches(std::string_view text, std::string_view pattern) {
  const std::size_t gap = pattern.find("...");
  if (gap == std::string_view::npos || !text.starts_with(pattern.substr(0, gap))) {
    return text == pattern;
  }
  for (std::size_t end = gap; end <= text.size(); ++end) {
    if (matches(text.substr(end), pattern.substr(gap + 3))) {
      return true;
    }
  }
  return false;
}

void run_console(const Reader& reader, std::string block) {
  while (!block.empty()) {
    REQUIRE(block.starts_with("$ "));
    std::size_t line_end = block.find('\n');
    while (block[line_end - 1] == '\\') {
      line_end = block.find('\n', line_end + 1);
    }
    const std::size_t next = std::min(block.find("\n$ "), block.size() - 1) + 1;
    const std::string command = block.substr(2, line_end - 2);
    const CommandResult result =
        reader.run({"sh", "-c", "PATH=$0:$PATH; exec 2>&1; " + command, build_path("bin")}, {"CXXFLAGS=-O0"});
    INFO(command, "\n", result.out);
    CHECK((result.status != 0) == contains(result.out, "error:"));
    CHECK(matches(result.out, block.substr(line_end + 1, next - line_end - 1)));
    block.erase(0, next);
  }
}

/// A page shows the pictures that its commands made from docs/images/PAGE. Returns how many.
int check_pictures(const Reader& reader, const Page& page) {
  int pictures = 0;
  std::error_code none;
  for (const auto& file :
       fs::directory_iterator(source_path("docs/images/") / fs::path(page.path).stem(), none)) {
    const io::Array made = io::read(reader.path(file.path().filename()));
    const io::Array shown = io::read(file.path());
    const auto close = [](std::byte a, std::byte b) {  // Backends may round a level differently.
      return std::abs(std::to_integer<int>(a) - std::to_integer<int>(b)) <= 2;
    };
    CHECK_MESSAGE((made.shape == shown.shape && std::ranges::equal(made.bytes, shown.bytes, close)),
                  file.path().string());
    ++pictures;
  }
  return pictures;
}

TEST_CASE("the commands print and draw what their page shows") {
  int pictures = 0;
  for (const Page& page : manual_pages()) {
    const Reader reader;
    for (const Block& block : page.blocks) {
      INFO(place_of(page, block));
      reader.save(block);
      if (is_tested_as(block, "console")) {
        run_console(reader, block.text);
      }
    }
    pictures += check_pictures(reader, page);
  }
  CHECK(pictures > 0);
}

}  // namespace
}  // namespace runnel::test
