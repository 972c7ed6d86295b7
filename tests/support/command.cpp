#include "tests/support/command.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "runtime/support/files.hpp"
#include "runtime/support/process.hpp"

namespace runnel::test {

void Workspace::write(const std::string& name, const std::string& text) const {
  std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
  write_file(path(name), text);
}

std::string Workspace::read(const std::string& name) const { return read_file(path(name)); }

CommandResult Workspace::run(const std::vector<std::string>& words,
                             const std::vector<std::string>& variables) const {
  std::vector<std::string> command = {"sh", "-c", R"(cd "$0" && exec env "$@" 2>.stderr)", folder_.path()};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if ((variable.starts_with("RUNNEL_") && !variable.starts_with("RUNNEL_GL_DEBUG=")) ||
        variable.starts_with("BRT_") || variable.starts_with("CXXFLAGS=")) {
      command.insert(command.end(), {"-u", std::string(variable.substr(0, variable.find('=')))});
    }
  }
  command.push_back("RUNNEL_CACHE_DIR=" + path(".cache"));
  command.insert(command.end(), variables.begin(), variables.end());
  command.insert(command.end(), words.begin(), words.end());
  ProcessResult result = run_process(command, ProcessOutput::kCapture);
  return {result.status, std::move(result.output), read(".stderr")};
}

CommandResult Workspace::runnel(std::vector<std::string> words,
                                const std::vector<std::string>& variables) const {
  words.insert(words.begin(), build_path("bin/runnel"));
  return run(words, variables);
}

std::string source_path(const std::string& relative) {
  const char* moved = std::getenv("RUNNEL_TEST_SOURCE_ROOT");
  return std::string(moved != nullptr ? moved : RUNNEL_SOURCE_ROOT) + "/" + relative;
}

std::string build_path(const std::string& relative) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / relative;
}

}  // namespace runnel::test
