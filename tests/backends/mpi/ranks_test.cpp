// Devices over ranks that are threads of this process.

#include <doctest/doctest.h>

#include <runnel/io.hpp>
#include <runnel/runnel.hpp>

#include "runtime/support/files.hpp"
#include "runtime/support/scratch_folder.hpp"
#include "tests/support/captured.hpp"
#include "tests/support/command.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/random.hpp"
#include "tests/support/recorded.hpp"
#include "tests/support/skip.hpp"
#include "tests/support/thread_ranks.hpp"

namespace runnel::test {
namespace {

const Module& rank_kernels() {
  static const Module module = compile(R"(
    kernel void torus([wrap] float u[][], out float r<>) {
      int x = instance().x, y = instance().y;
      r = u[y][x] + 2 * u[y - 1][x] + 3 * u[y + 2][x + 1];
    }
    kernel void ring(float u[], out float r<>) {
      int i = instance().x, n = extentof(u).x;
      r = u[(i + n - 1) % n] - 2 * u[(i + 1) % n];
    }
    kernel void smooth(float u[][], out float r<>) { r = u[instance().xy + int2(0, 1)] - u[instance().xy - int2(0, 1)]; }
    kernel void far([wrap] float u[][], out float r<>) { r = u[instance().xy + int2(0, 21)]; }
    kernel void pick(int at<>, float table[], out float r<>) { r = table[at]; }
    kernel void deposit(int at<>, out int2 bins[]) { bins[at % 7] += int2(1, at); }
    kernel void large(float a<>, vout[1] float v<>) { if (a > 3) { v = a; push(v); } }
    kernel void scale(float k, float a<>, out float r<>) { r = k * a; }
  )");
  return module;
}

using Bytes = std::vector<std::uint8_t>;

std::vector<std::pair<std::string, Bytes>> results_on(const Device& device) {
  std::vector<std::pair<std::string, Bytes>> results;
  const auto keep = [&](const char* name, const AnyStream& stream) {
    stream.download_bytes(
        results.emplace_back(name, Bytes(stream.size() * stream.type().size)).second.data());
  };
  const Module& kernels = rank_kernels();
  const auto grid = device.upload(random_whole_values(50 * 12, 1, -9, 9), {50, 12});
  const auto row = device.upload(random_whole_values(601, 2, -9, 9));
  const auto places = device.upload(random_values(601, 3, 0, 600));
  const auto mapped = [&](const char* name, const Stream<float>& like, const auto&... arguments) {
    const auto r = device.stream<float>(like.shape());
    kernels[name](arguments..., r);
    keep(name, r);
  };
  mapped("torus", grid, grid);
  mapped("torus", grid.view({0, 0}, {2, 12}), grid.view({24, 0}, {26, 12}));
  mapped("far", grid, grid);
  mapped("ring", row, row);
  mapped("pick", row, places, row);
  const auto bins = device.upload(std::vector<int2>(7, {5, 5}));
  kernels["deposit"](places, bins);
  keep("deposit", bins);
  Stream<float> pushed;
  kernels["large"](row, pushed);
  keep("vout", pushed);
  keep("sum", sum(grid, kAllAxes));
  keep("column sums", sum(grid, 0));
  keep("a long sum", sum(device.upload(random_values<float>(100'003, 4)).view({5}, {100'003}), 0));
  keep("argmax", argmax(row, 0));
  keep("scan", inclusive_scan(row));
  keep("bincount", bincount(places, 601));
  keep("compact", compact(row, row > 0));
  keep("argsort", argsort(row));
  keep("matmul", matmul(grid, grid.transposed()));
  keep("transpose", transpose(grid));
  keep("fft", rfftn(grid.view({1, 0}, {33, 8})));
  scatter(row, places, row, Operator::kSum);
  keep("scatter", row);
  random_uniform(grid, {.seed = 7});
  keep("random", grid);
  return results;
}

void check_no_errors(const std::vector<std::string>& errors) {
  for (const std::string& error : errors) {
    CHECK(error == "");
  }
}

TEST_CASE("kernels and algorithms give the same bits on any number of ranks") {
  for (const Backend backend : {Backend::kCpu, Backend::kCompute}) {
    const std::optional<Device> plain = open_or_skip_part({.backend = backend});
    if (!plain) {
      continue;
    }
    const auto independent = results_on(*plain);
    auto on_one = independent;
    for (const int count : backend == Backend::kCpu ? std::vector{1, 2, 5} : std::vector{1, 3}) {
      check_no_errors(
          run_on_ranks(count, {.backend = backend, .limits = "split=20"}, [&](const Device& device) {
            const auto found = results_on(device);
            for (std::size_t i = 0; i < found.size(); ++i) {
              // The CPU's own FFT rounds otherwise than the kernels that ranks use.
              const auto& wanted =
                  found[i].first != "fft" ? independent : (count == 1 ? on_one = found : on_one);
              CHECK_MESSAGE((found[i] == wanted[i]), found[i].first, " on ", count, " ranks of ",
                            to_string(backend));
            }
          }));
    }
  }
}

TEST_CASE("a stencil sends only its halo, and the plan says so") {
  const ScopedVariable plan("RUNNEL_PLAN", "1");
  const std::string text = standard_error_of([] {
    check_no_errors(run_on_ranks(3, {.backend = Backend::kCpu}, [](const Device& device) {
      const auto u = device.stream<float>({300, 100});
      const auto r = device.stream<float>(u.shape());
      rank_kernels()["smooth"](u, r);
      device.flush();
      rank_kernels()["torus"](u, r);
      device.flush();
      rank_kernels()["far"](u, r);
      device.flush();
      rank_kernels()["pick"](device.stream<int>({30'000}), device.stream<float>({30'000}),
                             device.stream<float>({30'000}));
      device.finish();
    }));
  });
  INFO(text);
  CHECK(contains(
      text, "kernel 'smooth': each rank computes its interior while halos travel; 1600 bytes in 4 messages"));
  CHECK(contains(text, "kernel 'torus': each rank computes its interior while halos travel; 3600 bytes"));
  CHECK(contains(text, "kernel 'far': each rank computes its interior while halos travel; 25200 bytes"));
  CHECK(contains(
      text, "kernel 'pick': each rank fetches the rows that it lacks, and computes its share; 240000 bytes"));
}

void check_all_are_told(const std::function<void(const Device&, int)>& work, const std::string& part) {
  const std::vector<std::string> errors =
      run_on_ranks(3, {.backend = Backend::kCpu}, [&](const Device& device) {
        work(device, rank_of(device).index);
        device.finish();
      });
  for (const std::string& error : errors) {
    CHECK_MESSAGE(contains(error, part), error);
  }
}

TEST_CASE("ranks that disagree all get an error that names them") {
  const Kernel& scale = rank_kernels()["scale"];
  check_all_are_told([&](const Device& device,
                         int rank) { scale(rank / 2, device.stream<float>({9}), device.stream<float>({9})); },
                     "ranks 0 and 2 differ in the values, streams or shapes of kernel 'scale'");
  check_all_are_told([](const Device& device, int rank) { (void)device.upload(std::vector{rank}); },
                     "ranks 0 and 1 differ in the values, streams or shapes of an upload");
  check_all_are_told(
      [&](const Device& device, int rank) {
        const Stream<float> both[] = {device.upload(Floats{1}), device.upload(Floats{2})};
        scale(1, both[rank == 1 ? 0 : 1], device.stream<float>({1}));
      },
      "ranks 0 and 1 differ");
  check_all_are_told(
      [](const Device& device, int rank) {
        const auto x = device.stream<float>({50'000});
        (void)(rank == 0 ? x.to_vector() : Floats());
      },
      "rank 0 came to a download, and rank 1 to an exchange or a wait");
  check_all_are_told([](const Device& device,
                        int rank) { upload_share(device.stream<float>({9}), Floats(rank == 2 ? 4 : 3)); },
                     "rank 2 has 4 values for a share of 3 elements");
}

TEST_CASE("a rank that leaves, or fails, is reported to the others") {
  const std::vector<std::string> errors =
      run_on_ranks(2, {.backend = Backend::kCpu}, [](const Device& device) {
        if (rank_of(device).index == 0) {
          device.finish();
        }
      });
  CHECK(contains(errors[0], "rank 1 to the closing of the device"));
  for (const std::string& error : run_on_ranks(2, {.device = "none such"}, [](const Device&) {})) {
    CHECK(contains(error, "rank 0 failed: no device that matches"));
  }
}

TEST_CASE("padding may differ between the ranks' uploads") {
  check_no_errors(run_on_ranks(2, {.backend = Backend::kCpu}, [](const Device& device) {
    const auto stream = device.stream({{{Scalar::kUint8, 0}, {Scalar::kUint32, 4}}, 8}, {1});
    const Bytes element{1, static_cast<std::uint8_t>(rank_of(device).index), 0, 0, 2, 0, 0, 0};
    stream.upload_bytes(element.data());
    device.finish();
  }));
}

TEST_CASE("shares make up the stream, and a file that some ranks save opens on any number") {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/state.npy";
  for (const Shape& shape : {Shape{301, 70}, Shape{2, 5}, Shape{1, 40'000}}) {
    const auto plain = Device::open({.backend = Backend::kCpu}).stream<float>(shape);
    const Floats all = ramp(plain.size());
    plain.upload(all);
    io::save(folder.path() + "/plain.npy", plain);
    check_no_errors(run_on_ranks(3, {.backend = Backend::kCpu}, [&](const Device& device) {
      const auto x = device.stream<float>(shape);
      const Share share = share_of(x);
      const auto own = std::span(all).subspan(share.first, share.size);
      upload_share(x, own);
      CHECK((x.to_vector() == all));
      CHECK(std::ranges::equal(download_share(x), own));
      io::save(path, x);
    }));
    CHECK((read_file(path) == read_file(folder.path() + "/plain.npy")));
    for (const int count : {1, 2, 4}) {
      check_no_errors(run_on_ranks(count, {.backend = Backend::kCpu}, [&](const Device& device) {
        const Stream<double> loaded = io::load<double>(device, path);
        CHECK(loaded.shape() == shape);
        CHECK(std::ranges::equal(loaded.to_vector(), all));
      }));
    }
  }
  const auto wide = Device::open({.backend = Backend::kCpu})
                        .upload(std::vector<std::int64_t>{1, 2, 3, 4, 5, (1 << 24) + 1}, {1, 6});
  io::save(path, wide);
  check_no_errors(run_on_ranks(3, {.backend = Backend::kCpu}, [&](const Device& device) {
    std::string notes;
    const io::LoadOptions options{.max_bytes = 20, .note = [&](const std::string& note) { notes += note; }};
    CHECK(io::load<float>(device, path, options).to_vector() == Floats{1, 2, 3, 4, 5, 1 << 24});
    CHECK_MESSAGE(contains(notes, "rounded"), notes);
  }));
  const auto fails = [&](const Device& device) {
    io::save(folder.path() + "/absent/x.npy", device.stream<float>({4}));
  };
  for (const std::string& error : run_on_ranks(2, {.backend = Backend::kCpu}, fails)) {
    CHECK(contains(error, "absent/x.npy"));
  }
}

}  // namespace
}  // namespace runnel::test
