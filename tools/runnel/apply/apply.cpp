// `runnel apply`: a chain of kernels, run on files.

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <runnel/print.hpp>
#include <sstream>

#include "runtime/backend/settings.hpp"
#include "tools/runnel/apply/chain_run.hpp"
#include "tools/runnel/apply/planning.hpp"
#include "tools/runnel/apply/result_files.hpp"
#include "tools/runnel/apply/results.hpp"
#include "tools/runnel/arguments/values.hpp"
#include "tools/runnel/bench/progress.hpp"
#include "tools/runnel/commands.hpp"

namespace runnel::tool {
namespace {

/// The chain on one device, or under --compare on every backend, with all at the same round.
class Runs {
 public:
  Runs(const Chain& chain, const ApplyRequest& request)
      : compares_(request.compare), chosen_(resolve_settings(request.device).backend) {
    if (!compares_) {
      runs_.emplace_back(Device::open(request.device), chain);
      return;
    }
    // The backend that is asked for comes first. Otherwise the CPU leads.
    std::vector<Backend> backends = {Backend::kCpu, Backend::kFragment, Backend::kCompute};
    std::stable_partition(backends.begin(), backends.end(), [this](Backend each) { return each == chosen_; });
    for (const Backend backend : backends) {
      DeviceOptions options = request.device;
      options.backend = backend;
      if (backend == Backend::kCpu) {
        options.device.emplace();  // RUNNEL_DEVICE and RUNNEL_STORAGE are for the other two.
        options.storage = Storage::kAuto;
      }
      succeeds(backend, [&] { runs_.emplace_back(Device::open(options), chain); });
    }
  }

  void record_until(std::int64_t done, bool waits) {
    on_each([&](ChainRun& run) {
      run.record_until(done);
      if (waits) {
        run.device().finish();
      }
    });
  }

  [[nodiscard]] std::vector<Outcome> read_back() {
    std::vector<Outcome> outcomes;
    on_each([&](ChainRun& run) {
      std::vector<workloads::Array> results = run.read_back();
      outcomes.push_back({run.device(), std::move(results)});
    });
    return outcomes;
  }

 private:
  /// In a comparison, a backend that was not asked for may fail, and is then left out.
  bool succeeds(Backend backend, const std::function<void()>& work) const {
    try {
      work();
      return true;
    } catch (const ArgumentError&) {
      throw;
    } catch (const Error& error) {
      if (!compares_ || backend == chosen_) {
        throw;
      }
      print_note(fmt::format("{} is left out: {}", to_string(backend), error.what()));
      return false;
    }
  }

  void on_each(const std::function<void(ChainRun&)>& work) {
    for (auto run = runs_.begin(); run != runs_.end();) {
      run = succeeds(run->device().backend(), [&] { work(*run); }) ? run + 1 : runs_.erase(run);
    }
    if (compares_ && runs_.size() < 2) {
      throw Error("fewer than two backends could run the kernel, so there is nothing to compare");
    }
  }

  bool compares_;
  Backend chosen_;
  std::vector<ChainRun> runs_;
};

/// Runs rounds in batches. On a terminal it waits for each, so that the count it shows is of rounds that are
/// done, and lets batches grow until that costs little.
class RoundPacer {
 public:
  explicit RoundPacer(const Chain& chain)
      : rounds_(chain.rounds), shows_progress_(rounds_ > 1 && isatty(STDERR_FILENO) != 0) {}

  void run_until(std::int64_t stop, Runs& runs) {
    using Clock = std::chrono::steady_clock;
    while (done_ < stop) {
      ResultFiles::stop_if_interrupted();
      const Clock::time_point start = Clock::now();
      if (shows_progress_) {
        progress_.emplace(done_, rounds_, "rounds");
      }
      done_ = std::min(stop, done_ + batch_);
      runs.record_until(done_, shows_progress_);
      if (Clock::now() - start < std::chrono::milliseconds(50) && done_ < stop) {
        batch_ *= 2;
      }
    }
  }

  /// Leaves the line free for other text.
  void hide_progress() { progress_.reset(); }

 private:
  std::int64_t rounds_;
  bool shows_progress_;
  std::int64_t done_ = 0;
  std::int64_t batch_ = 1;
  std::optional<Progress> progress_;
};

/// Results of one name are told apart by their steps.
void name_results(const Chain& chain, const std::vector<Port>& ports, std::vector<Outcome>& outcomes) {
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const auto is_namesake = [&](Port other) {
      return chain.array(other).name == chain.array(ports[i]).name;
    };
    for (Outcome& outcome : outcomes) {
      if (std::ranges::count_if(ports, is_namesake) > 1) {
        outcome.results[i].name = chain.full_name(ports[i]);
      }
    }
  }
}

std::string result_text(const Device& device, const workloads::Array& result) {
  if (result.role == workloads::Role::kVariable) {
    return element_text(result.type, result.bytes.data());
  }
  const AnyStream stream = device.stream(result.type, result.shape);
  stream.upload_bytes(result.bytes.data());
  std::ostringstream text;
  text << stream;
  return text.str();
}

std::string printed_results(const Chain& chain, const Outcome& last) {
  const std::vector<Port> ports = chain.results_after(chain.rounds);
  std::vector<const workloads::Array*> shown;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const Binding& binding = chain.binding(ports[i]);
    const bool is_plain_total =
        last.results[i].role == workloads::Role::kVariable && binding.writes.empty() && !binding.is_piped;
    if (binding.is_printed || is_plain_total) {
      shown.push_back(&last.results[i]);
    }
  }
  std::string text;
  for (const workloads::Array* result : shown) {
    text += fmt::format("{}{}\n", shown.size() > 1 ? result->name + ":\n" : "",
                        result_text(last.device, *result));
  }
  return text;
}

/// Text gives way to a file on standard output.
void print_text(const Chain& chain, const std::string& text) {
  const bool is_taken =
      std::ranges::any_of(chain.ports(), [&](Port port) { return chain.binding(port).is_piped; });
  std::FILE* const to = is_taken ? stderr : stdout;
  if (std::fputs(text.c_str(), to) < 0 || std::fflush(to) != 0) {
    throw Error("cannot write to standard output");
  }
}

[[noreturn]] void refuse_differing(const Chain& chain, std::int64_t done) {
  const bool has_files = std::ranges::any_of(chain.results_after(chain.rounds),
                                             [&](Port port) { return !chain.binding(port).file.empty(); });
  throw Error(
      fmt::format("the backends' results differ{}{}. If rounding decides a branch in the kernel, "
                  "--allow-differing accepts "
                  "a share of such numbers",
                  chain.rounds > 1 ? fmt::format(" after {} round(s)", done) : "",
                  has_files ? ", so no file is written" : ""));
}

}  // namespace

int apply(const ApplyRequest& request) {
  const Chain chain = plan_chain(request);
  Runs runs(chain, request);
  ResultFiles files(chain, request.bits);
  RoundPacer pacer(chain);
  // Whatever fails does so before a file has changed.
  for (std::int64_t done = 0; done < chain.rounds;) {
    done = chain.next_readback(done);
    pacer.run_until(done, runs);
    std::vector<Outcome> outcomes = runs.read_back();
    name_results(chain, chain.results_after(done), outcomes);
    if (!request.dry_run) {
      files.add(done, outcomes.front().results);
    }
    const bool is_last = done == chain.rounds;
    const bool agrees = agree(outcomes, request.allow_differing / 100);
    if (is_last || !agrees) {
      pacer.hide_progress();
      print_text(chain,
                 (is_last ? printed_results(chain, outcomes.front()) : "") + differences_text(outcomes));
    }
    if (!agrees) {
      refuse_differing(chain, done);
    }
  }
  files.commit();
  return 0;
}

}  // namespace runnel::tool
