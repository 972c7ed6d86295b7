#include "tests/faults/episodes.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <memory>
#include <runnel/runnel.hpp>

namespace runnel::test {
namespace {

using Ints = Trial::Ints;
using Action = Trial::Action;

const Kernel& episode_kernel(std::string_view name) {
  static const Module module = compile(R"(
    kernel void odd(int x<>, out int r<>) { r = 2 * x + 1; }
    kernel void triangle(int x<>, out int r<>) { r = 0; for (int i = 1; i <= x; i++) r += i; }
    kernel void count(int x<>, out int bins[][]) { atomicAdd(bins[0][x % 8], 1); }
    kernel void evens(int x<>, vout[1] int r<>) { r = x; if (x % 2 == 0) push(r); }
    reduce void total(int x<>, reduce int r<>) { r += x; }
  )");
  return module[name];
}

// The inner box cuts texels.
bool is_inner(int i) { return i >= kColumns && i % kColumns >= 1 && i % kColumns < 6; }
Stream<int> inner(const Stream<int>& stream) { return stream.view({1, 1}, {kRows, 6}); }

Ints nines_inside() {
  return cells([](int i) { return is_inner(i) ? 9 : i; });
}

/// Starts a download that must deliver the stream's present value, whatever is done to it next.
void download_meanwhile(Trial& trial, const Stream<int>& stream) {
  const auto arrived = std::make_shared<Ints>(kCells);
  trial.finally([arrived, event = stream.download_async(*arrived)] {
    event.wait();
    CHECK(*arrived == numbered());
  });
}

void write_by_mapping(const Stream<int>& stream, int value) {
  Mapping<int> mapping = map_write(stream);
  for (int row = 0; row < stream.shape()[0]; ++row) {
    std::fill_n(&mapping[{row, 0}], stream.shape()[1], value);
  }
  mapping.unmap();
}

void add_transfers(std::vector<Episode>& list) {
  const std::pair<const char*, void (*)(const Stream<int>&)> writers[] = {
      {"an upload", [](const Stream<int>& s) { s.upload(Ints(s.size(), 9)); }},
      {"an asynchronous upload", [](const Stream<int>& s) { s.upload_async(Ints(s.size(), 9)).wait(); }},
      {"a writing mapping", [](const Stream<int>& s) { write_by_mapping(s, 9); }}};
  for (const auto& writer : writers) {
    const std::string name = writer.first;
    const auto write = writer.second;
    list.push_back({name + " to zeros", true, [=](Trial& trial) -> Action {
                      return [=, s = trial.target(all(0), all(9))] { write(s); };
                    }});
    list.push_back({name + " to a view", true, [=](Trial& trial) -> Action {
                      return [=, s = trial.target(numbered(), nines_inside())] { write(inner(s)); };
                    }});
    list.push_back({name + " during a download", true, [=](Trial& trial) -> Action {
                      const Stream<int> s = trial.target(numbered(), all(9));
                      download_meanwhile(trial, s);
                      return [=] { write(s); };
                    }});
  }
  list.push_back({"a mapping of one row", true, [](Trial& trial) -> Action {
                    const Ints after = cells([](int i) { return i == kColumns ? -1 : i; });
                    return [s = trial.target(numbered(), after)] {
                      Mapping<int> row = map_read_write(s.view({1, 0}, {2, kColumns}));
                      row[{0, 0}] -= kColumns + 1;
                      row.unmap();
                    };
                  }});
  list.push_back({"reads", true, [](Trial& trial) -> Action {
                    return [s = trial.input(numbered()), zeros = trial.input(all(0))] {
                      // Outside the checks, which would take an exception for a failure.
                      const Ints first = s.to_vector();
                      CHECK(first == numbered());
                      Ints later = all(-1);
                      zeros.download_async(later).wait();
                      CHECK(later == all(0));
                      const Mapping<const int> mapping = map_read(s);
                      CHECK(std::ranges::equal(mapping.span(), numbered()));
                      s.device().timed_event().wait();
                    };
                  }});
}

/// One that only records work, which turns `numbered` and a stream of sevens into `after`.
Episode recorded(const char* name, const Ints& after,
                 void (*record)(const Stream<int>&, const Stream<int>&)) {
  return {name, false, [=](Trial& trial) -> Action {
            return [record, x = trial.input(numbered()), r = trial.target(all(7), after)] {
              record(x, r);
              x.device().flush();
            };
          }};
}

void add_kernels(std::vector<Episode>& list) {
  using S = const Stream<int>&;
  list.push_back(recorded("a kernel that writes a view",
                          cells([](int i) { return is_inner(i) ? 2 * i + 1 : 7; }),
                          [](S x, S r) { episode_kernel("odd")(inner(x), inner(r)); }));
  list.push_back(recorded("two updates in place", all(31), [](S, S r) {
    episode_kernel("odd")(r, r);
    episode_kernel("odd")(r, r);
  }));
  list.push_back(recorded("a fused chain", cells([](int i) { return 4 * i + 3; }), [](S x, S r) {
    const Stream<int> between = x.device().stream<int>(x.shape());
    episode_kernel("odd")(x, between);
    episode_kernel("odd")(between, r);
  }));
  list.push_back(recorded("a loop", cells([](int i) { return i * (i + 1) / 2; }),
                          [](S x, S r) { episode_kernel("triangle")(x, r); }));
  list.push_back({"a kernel during a download", false, [](Trial& trial) -> Action {
                    const Stream<int> r = trial.target(numbered(), all(3));
                    download_meanwhile(trial, r);
                    return [r, x = trial.input(all(1))] {
                      episode_kernel("odd")(x, r);
                      r.device().flush();
                    };
                  }});
  list.push_back({"a scatter", false, [](Trial& trial) -> Action {
                    const Ints after = cells([](int i) { return i < 8 ? 7 + kCells / 8 : 7; });
                    return [x = trial.input(numbered()), r = trial.target(all(7), after)] {
                      episode_kernel("count")(x, r);
                      r.device().flush();
                    };
                  }});
  list.push_back({"a reduction", false, [](Trial& trial) -> Action {
                    return [x = trial.input(numbered())] {
                      int total = 0;
                      episode_kernel("total")(x, total);
                      CHECK(total == kCells * (kCells - 1) / 2);
                    };
                  }});
  list.push_back({"a vout", false, [](Trial& trial) -> Action {
                    return [x = trial.input(numbered())] {
                      Stream<int> kept;
                      episode_kernel("evens")(x.view({0, 0}, {2, kColumns}), kept);
                      const Ints values = kept.to_vector();
                      CHECK(values == Ints{0, 2, 4, 6, 8, 10, 12, 14});
                    };
                  }});
  list.push_back({"a stream over host memory", false, [](Trial& trial) -> Action {
                    const auto host = std::make_shared<Ints>(all(7));
                    const Stream<int> over = stream_over(trial.device(), *host, {kRows, kColumns});
                    trial.finally([host] {});  // It outlives the action, and so the stream.
                    return [over, values = host.get()] {
                      episode_kernel("odd")(over, over);
                      over.device().finish();
                      CHECK(*values == all(15));
                    };
                  }});
}

void add_algorithms(std::vector<Episode>& list) {
  list.push_back(recorded("a scan", cells([](int i) { return i * (i + 1) / 2; }),
                          [](const Stream<int>& x, const Stream<int>& r) { inclusive_scan_into(x, r); }));
  list.push_back({"a sort", false, [](Trial& trial) -> Action {
                    const Ints before = cells([](int i) { return i < kColumns ? kColumns - 1 - i : i; });
                    return [keys = trial.target(before, numbered())] {
                      sort(keys.view({0, 0}, {1, kColumns}), {.end_bit = 4});
                      keys.device().flush();
                    };
                  }});
  list.push_back({"a Fourier transform", false, [](Trial& trial) -> Action {
                    return [impulse = trial.device().upload(std::vector<float2>{{1, 0}, {}, {}, {}})] {
                      for (const float2& bin : fft(impulse).to_vector()) {
                        CHECK((bin.x == 1 && bin.y == 0));
                      }
                    };
                  }});
}

bool throws(const Action& action) {
  try {
    action();
    return false;
  } catch (const DeviceError&) {
    return true;
  } catch (const LaunchError&) {
    return true;
  }
}

}  // namespace

Stream<int> Trial::target(const Ints& before, const Ints& after) {
  const Shape shape{kRows, kColumns};
  Stream<int> stream = before == all(0) ? device_.stream<int>(shape) : device_.upload(before, shape);
  tracked_.push_back({stream, before, after});
  return stream;
}

int Trial::check(bool threw) const {
  int errors = 0;
  for (const Tracked& tracked : tracked_) {
    try {
      const Ints values = tracked.stream.to_vector();
      CHECK((values == tracked.after || (values == tracked.before && (threw || tracked.after.empty()))));
    } catch (const LaunchError&) {
      CHECK_FALSE(tracked.after.empty());
      ++errors;
    }
  }
  for (const Action& other : checks_) {
    other();
  }
  return errors;
}

const std::vector<Episode>& episodes() {
  static const std::vector<Episode> list = [] {
    std::vector<Episode> made;
    add_transfers(made);
    add_kernels(made);
    add_algorithms(made);
    return made;
  }();
  return list;
}

Tally sweep(const Episode& episode, const std::function<Device()>& open, Fuse& fuse) {
  for (Tally tally;; ++tally.trials) {
    INFO(episode.name, ", call ", tally.trials);
    const Device device = open();
    Trial trial(device);
    const Action action = episode.prepare(trial);
    fuse = {.calls_left = tally.trials};
    const bool threw = throws(action);
    const bool has_blown = std::exchange(fuse, {}).has_blown;
    const int errors = trial.check(threw);
    if (!has_blown) {
      CHECK((!threw && errors == 0));
      return tally;
    }
    tally.throws += threw ? 1 : 0;
    tally.failed_streams += errors;

    while (throws([&] { device.finish(); })) {
    }
    Trial again(device);
    episode.prepare(again)();
    CHECK(again.check(false) == 0);
  }
}

}  // namespace runnel::test
