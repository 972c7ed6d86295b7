#include "runtime/support/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <runnel/error.hpp>
#include <string_view>
#include <system_error>

#include "runtime/support/environment.hpp"

namespace runnel {
namespace {

constexpr int kSignalStatus = 128;

[[noreturn]] void fail(const std::string& program, int code) {
  throw Error(fmt::format("cannot run '{}': {}", program, std::generic_category().message(code)));
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> words;
  for (std::size_t begin = 0; begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    if (end > begin) {
      words.emplace_back(text.substr(begin, end - begin));
    }
    begin = end + 1;
  }
  return words;
}

bool is_executable(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && access(path.c_str(), X_OK) == 0;
}

std::string read_to_end(int descriptor) {
  std::string text;
  std::array<char, 4096> chunk{};
  while (true) {
    const ssize_t count = read(descriptor, chunk.data(), chunk.size());
    if (count > 0) {
      text.append(chunk.data(), count);
    } else if (count == 0 || errno != EINTR) {
      return text;
    }
  }
}

/// Returns 0 or an error code. With a `sink`, both output streams go there.
int spawn(pid_t& child, const std::vector<std::string>& arguments, int sink) {
  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (const std::string& argument : arguments) {
    words.push_back(const_cast<char*>(argument.c_str()));
  }
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (sink >= 0) {
    posix_spawn_file_actions_adddup2(&actions, sink, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, sink, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }
  const int code = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return code;
}

std::vector<std::string> compiler_command(const std::string& named) {
  if (std::vector<std::string> words = split(named, ' '); !words.empty()) {
    if (const std::string whole = find_program(named); !whole.empty()) {
      return {whole};
    }
    words[0] = find_program(words[0]);
    if (words[0].empty()) {
      throw Error(fmt::format("CXX names '{}', which is not a program; correct it or unset it", named));
    }
    return words;
  }
  for (const char* name : {"c++", "g++", "clang++"}) {
    if (const std::string path = find_program(name); !path.empty()) {
      return {path};
    }
  }
  throw Error("no C++ compiler is on PATH; install g++ or clang++, or name one in CXX");
}

}  // namespace

ProcessResult run_process(const std::vector<std::string>& arguments, ProcessOutput output) {
  const std::string& program = arguments.at(0);
  std::array<int, 2> ends{-1, output == ProcessOutput::kToError ? STDERR_FILENO : -1};
  if (output == ProcessOutput::kCapture && pipe2(ends.data(), O_CLOEXEC) != 0) {
    fail(program, errno);
  }
  pid_t child = 0;
  const int code = spawn(child, arguments, ends[1]);
  ProcessResult result;
  if (output == ProcessOutput::kCapture) {
    close(ends[1]);
    result.output = read_to_end(ends[0]);
    close(ends[0]);
  }
  if (code != 0) {
    fail(program, code);
  }
  int status = 0;
  // If the host program ignores SIGCHLD, this waits and then fails: the status is lost, and reads as 0.
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  result.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  result.status = result.signal != 0 ? kSignalStatus + result.signal : WEXITSTATUS(status);
  return result;
}

std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_executable(name) ? name : "";
  }
  const char* folders = std::getenv("PATH");
  for (const std::string& folder : split(folders != nullptr ? folders : "/usr/bin:/bin", ':')) {
    if (std::string path = fmt::format("{}/{}", folder, name); is_executable(path)) {
      return path;
    }
  }
  return "";
}

HostCompiler find_host_compiler(const std::string& named) {
  HostCompiler compiler{.command = compiler_command(named.empty() ? environment("CXX") : named)};
  // Any word may be the real compiler, as in "ccache g++".
  for (const std::string& word : compiler.command) {
    struct stat status {};
    stat(find_program(word).c_str(), &status);
    compiler.identity += fmt::format("{} {} {}\n", word, status.st_size, status.st_mtime);
  }
  return compiler;
}

}  // namespace runnel
