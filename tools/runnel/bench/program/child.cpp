#include "tools/runnel/bench/program/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <future>
#include <runnel/error.hpp>

namespace runnel::tool {
namespace {

using ChildClock = std::chrono::steady_clock;

std::atomic<bool> was_interrupted = false;

/// The child has a process group of its own, so the terminal's signals reach only us.
class InterruptionsNoted {
 public:
  InterruptionsNoted() {
    for (const int signal : kSignals) {
      earlier_.push_back(std::signal(signal, [](int) { was_interrupted = true; }));
    }
  }
  InterruptionsNoted(const InterruptionsNoted&) = delete;
  InterruptionsNoted& operator=(const InterruptionsNoted&) = delete;
  ~InterruptionsNoted() {
    for (std::size_t i = 0; i < earlier_.size(); ++i) {
      std::signal(kSignals[i], earlier_[i]);
    }
  }

 private:
  static constexpr int kSignals[] = {SIGINT, SIGTERM, SIGHUP};
  std::vector<void (*)(int)> earlier_;
};

std::vector<char*> null_ended(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

pid_t start_child(std::vector<std::string> words, const Variables& variables,
                  const std::string& output_file) {
  std::vector<std::string> assignments;
  for (char** ours = environ; *ours != nullptr; ++ours) {
    if (!variables.contains(std::string(*ours, std::strcspn(*ours, "=")))) {
      assignments.emplace_back(*ours);
    }
  }
  for (const auto& [name, value] : variables) {
    assignments.push_back(fmt::format("{}={}", name, value));
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output_file.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                   S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int code = posix_spawnp(&child, words[0].c_str(), &actions, &attributes, null_ended(words).data(),
                                null_ended(assignments).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) {
    throw Error(fmt::format("cannot run '{}': {}", words[0], std::strerror(code)));
  }
  return child;
}

}  // namespace

ChildOutcome run_child(const std::vector<std::string>& words, const Variables& variables,
                       const std::string& output_file, double timeout) {
  const InterruptionsNoted interruptions;
  const ChildClock::time_point start = ChildClock::now();
  const auto elapsed = [start] { return std::chrono::duration<double>(ChildClock::now() - start).count(); };
  const pid_t child = start_child(words, variables, output_file);
  int status = 0;
  std::future<double> ended = std::async(std::launch::async, [&] {
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    return elapsed();
  });
  bool hangs = false;
  while (ended.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    hangs = elapsed() > timeout;
    if (hangs || was_interrupted) {
      kill(-child, SIGKILL);
    }
  }
  ChildOutcome outcome{ended.get()};
  if (was_interrupted) {
    throw Error("interrupted");
  }
  if (hangs) {
    outcome.problem = fmt::format("had not ended after {:g} s; --timeout allows more", timeout);
  } else if (WIFSIGNALED(status)) {
    outcome.problem = fmt::format("ended with signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  } else if (WEXITSTATUS(status) != 0) {
    outcome.problem = fmt::format("ended with status {}", WEXITSTATUS(status));
  }
  return outcome;
}

}  // namespace runnel::tool
