#include "tools/runnel/apply/result_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstdio>

#include "tools/runnel/apply/outputs.hpp"
#include "tools/runnel/apply/rounds.hpp"
#include "tools/runnel/arguments/values.hpp"
#include "tools/support/text.hpp"

namespace runnel::tool {
namespace {

std::atomic<bool> is_asked_to_end = false;

}  // namespace

ResultFiles::ResultFiles(const Chain& chain, int bits) : chain_(chain), bits_(bits) {
  // A limit on file sizes or a closed pipe is then an error, which cleans up, and not the end.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  if (chain.rounds_per_frame > 0) {
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
      catch_signal(signal);
    }
  }
}

ResultFiles::~ResultFiles() {
  for (const auto& [signal, action] : earlier_actions_) {
    sigaction(signal, &action, nullptr);
  }
}

void ResultFiles::catch_signal(int signal) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  if (action.sa_handler == SIG_IGN) {  // As under nohup.
    return;
  }
  earlier_actions_.emplace_back(signal, action);
  action.sa_handler = [](int) { is_asked_to_end = true; };
  action.sa_flags = SA_RESTART | (signal == SIGINT ? SA_RESETHAND : 0);
  sigaction(signal, &action, nullptr);
}

void ResultFiles::stop_if_interrupted() {
  if (is_asked_to_end) {
    throw Error("interrupted, so no file is written");
  }
}

void ResultFiles::add(std::int64_t done, const std::vector<workloads::Array>& results) {
  const std::vector<Port> ports = chain_.results_after(done);
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const std::string file = file_after(chain_, ports[i], done);
    if (file.empty()) {
      continue;
    }
    std::vector<std::string> notes;
    const io::SaveOptions options{.bits = bits_,
                                  .note = [&](const std::string& note) { notes.push_back(note); }};
    in_step(chain_.steps[ports[i].step].label, [&] {
      std::string contents = encode_output(chain_, ports[i], results[i], file, options);
      if (chain_.binding(ports[i]).is_piped) {
        piped_ = std::move(contents);
      } else {
        files_.add(file, std::move(contents));
      }
    });
    if (!notes.empty() && (!chain_.link(ports[i]).has_frames || ++noted_frames_ == 1)) {
      append(notes_, notes);
    }
  }
}

void ResultFiles::commit() {
  stop_if_interrupted();
  std::ranges::for_each(notes_, print_note);
  if (noted_frames_ > 1) {
    print_note(fmt::format("{} more frame(s) have such notes", noted_frames_ - 1));
  }
  if (std::fwrite(piped_.data(), 1, piped_.size(), stdout) != piped_.size() || std::fflush(stdout) != 0) {
    throw Error("cannot write to standard output");
  }
  files_.commit();
}

}  // namespace runnel::tool
