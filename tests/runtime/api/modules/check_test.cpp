#include <fmt/format.h>

#include <cstdio>
#include <cstring>
#include <limits>
#include <runnel/image.hpp>
#include <runnel/module.hpp>
#include <runnel/scan.hpp>
#include <vector>

#include "backends/registry/show_shader.hpp"
#include "runtime/calls/access.hpp"
#include "runtime/measure/instruments.hpp"
#include "runtime/support/files.hpp"
#include "tests/support/captured.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/environment.hpp"
#include "tests/support/failures.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/skip.hpp"
#include "tests/support/tags.hpp"

namespace runnel::test {
namespace {

/// New devices that check, one for each backend and one for OpenGL ES.
std::vector<Device> checking_devices() {
  std::vector<Device> devices;
  for (const Device& device : test_devices()) {
    if (label(device) != "interpreter") {
      devices.push_back(Device::open({.backend = device.backend(), .check = true}));
    }
  }
  if (!devices.empty() && devices[0].backend() == Backend::kFragment && can_test(Api::kGles)) {
    devices.push_back(Device::open({.backend = Backend::kFragment, .api = Api::kGles, .check = true}));
  }
  return devices;
}

Device checking_interpreter() {
  return make_device(make_interpreter(nullptr), {.backend = Backend::kCpu, .check = true});
}

Module compiled(std::string_view source) { return compile(source, {.name = "k.br"}); }

template <typename T>
std::vector<T> counting(int count) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) {
    values[i] = static_cast<T>(i);
  }
  return values;
}

TEST_CASE("the checker follows a kernel with accumulators") {
  const Kernel kernel = compiled(R"(
    kernel int larger(int a, int b) { return max(a, b); }
    kernel void k(reduce(+) int total<>, int x<>, reduce(larger) int top<>, int n) { total = top = n / x; })")
      ["k"];
  for (const Device& device : checking_devices()) {
    int2 found;
    check_mentions(written_by(kernel, found.x, device.upload(std::vector{1, 0, 2}), found.y, 6).err,
                   "integer division by zero in kernel 'k' at element 1");
    CHECK(found == int2{9, 6});
  }
}

TEST_CASE("the checker sees an image's colours, and takes no sample for a fault" * kOldestGl) {
  const Device device = checking_interpreter();
  const Kernel kernel = compiled(R"(kernel void paint(image1d s, out image1d t) {
    printf("%g\n", sample(s, 7.0, LINEAR));
    write(t, instance().x + 1, 1);
  })")["paint"];
  const auto pixels = device.upload(std::vector<float3>{{1, 2, 3}});
  const Image target(device, {}, {1});
  const Written found = written_by(kernel, Image(pixels, {ChannelOrder::kBgr, Scalar::kFloat}), target);
  CHECK(found.out == "3, 2, 1, 1\n");
  CHECK(found.err.starts_with("k.br:3: out-of-range scatter"));
  CHECK(written_by(kernel, pixels, target).out == "1, 2, 3, 1\n");
}

TEST_CASE("each kind of fault is reported on each backend, and results stay the same" * kOldestGl) {
  const Module module = compiled(R"(kernel void faults(float g[][], int n<>, out float r<>) {
    int2 p = instance().xy;
    r = g[p.y][p.x + (n == 9 || n == 12 ? 3 : 0)];
    r += sqrt(12.5 - n);
    r += 100 / (n - 7);
    int local[3] = {1, 2, 3};
    r += local[n / 4];
    assert(n != 11, "n is %d\n", n);
    if (n % 5 == 4) printf("%2d: %.1f (%d)\n", n, g[p], p);
  })");
  const auto run = [&](const Device& device, Written& written) {
    const Stream<float> r = device.stream<float>({3, 5});  // Rows that do not fill their texels.
    written = written_by(module["faults"], device.upload(counting<float>(15), {3, 5}),
                         device.upload(counting<int>(15), {3, 5}), r);
    return r.to_vector();
  };
  for (const Device& device : checking_devices()) {
    CAPTURE(device.name());
    CAPTURE(label(device));
    Written written;
    const std::vector<float> checked = run(device, written);
    CHECK(written.err ==
          "k.br:5: integer division by zero in kernel 'faults' at element (x=2, y=1): 100 / 0\n"
          "k.br:3: out-of-range gather in kernel 'faults' at element (x=4, y=1): index (x=7, y=1) of 'g', "
          "whose "
          "extents are (x=5, y=3)\n"
          "k.br:8: failed assertion in kernel 'faults' at element (x=1, y=2): n != 11: n is 11\n"
          "k.br:7: out-of-range index in kernel 'faults' at element (x=2, y=2): index 3 of 'local', whose "
          "length is 3\n"
          "k.br:4: new NaN in kernel 'faults' at element (x=3, y=2): sqrt(-0.5)\n");
    CHECK(written.out == " 4: 4.0 (4, 0)\n 9: 9.0 (4, 1)\n14: 14.0 (4, 2)\n");
    const std::string printed = written.out;
    run(device, written);
    CHECK(written.err.empty());  // It has all been said.
    CHECK(written.out == printed);

    const std::vector<float> plain =
        run(Device::open({.backend = device.backend(), .check = false}), written);
    CHECK(written.out + written.err == "");
    CHECK(std::memcmp(checked.data(), plain.data(), plain.size() * sizeof(float)) == 0);
  }
}

TEST_CASE("RUNNEL_CHECK turns checking on and fusion off, unless the option says otherwise" * kOldestGl) {
  const ScopedVariable variable("RUNNEL_CHECK", "1");
  CHECK(resolve_settings({}).check);
  CHECK(!resolve_settings({.fusion = true}).fusion);
  CHECK(!resolve_settings({.check = false}).check);
}

TEST_CASE("NaN is reported where it is made, also where a driver would fold it away" * kOldestGl) {
  const Module module = compiled(R"(kernel void cancel(float x<>, out float r<>) {
    r = x + 1;
    r = x - x;
    r += 1 / x + 1 / (instance().x - 3);
  })");
  for (const Device& device : checking_devices()) {
    CAPTURE(label(device));
    const auto run = [&](float last) {
      const std::vector<float> x{std::numeric_limits<float>::quiet_NaN(), 0, last};
      return written_by(module["cancel"], device.upload(x), device.stream<float>({3})).err;
    };
    CHECK(run(1) == "");  // The lane that pads the texel divides by zero.
    CHECK(run(std::numeric_limits<float>::infinity()) ==
          "k.br:3: new NaN in kernel 'cancel' at element 2: inf - inf\n");
  }
}

TEST_CASE("scatter, atomics and work groups are checked without being done twice" * kOldestGl) {
  const Module module = compiled(R"(Attribute[GroupSize(4, 1, 1)]
    kernel void spread(out int next[], out int s[]) {
      shared int all[4];
      all[instanceInGroup().x] = instance().x;
      syncGroup();
      int other = all[3 - instanceInGroup().x];
      s[2 * other] = other;
      int ticket = atomicAdd(next[0], 1); assert(ticket < 9);
    }
    kernel void place(int to<>, out int s[]) { s[to] = 1; })");
  for (const Device& device : checking_devices()) {
    CAPTURE(label(device));
    const Stream<int> s = device.stream<int>({11});
    const Stream<int> next = device.upload(std::vector{1});
    if (offers(device, "scatter")) {
      CHECK(written_by(module["place"], device.upload(std::vector{1, -2}),
                       device.stream<int>({11}).view({0}, {2}))
                .err ==
            "k.br:10: out-of-range scatter in kernel 'place' at element 1: index -2 of 's', whose length is "
            "2\n");
    }
    if (device.backend() == Backend::kFragment) {
      CHECK_THROWS_AS(module["spread"].over({0}, {8})(next, s), DeviceError);
      continue;
    }
    CHECK(written_by(module["spread"].over({0}, {8}), next, s).err ==
          "k.br:7: out-of-range scatter in kernel 'spread' at element 4: index 14 of 's', whose length is "
          "11\n");
    CHECK(next.to_vector()[0] == 9);
    CHECK(s.to_vector() == std::vector{0, 0, 1, 0, 2, 0, 3, 0, 4, 0, 5});
    check_mentions(written_by(module["spread"].over({0}, {8}), next, s).err, "k.br:8: failed assertion");
  }
}

TEST_CASE("a fault is reported if its value is stored, or moved to a component that is used" * kOldestGl) {
  const Module module =
      compiled(R"(kernel void stored(float2 a<>, out float2 r<>) { a.x > 0 && (r.x = a.y / a.y); }
    kernel void moved(float2 a<>, out float2 r<>) { r = a > 0 ? (a / a).yx : 0; }
    kernel void unused(float2 a<>, out float2 r<>) { r = a > 0 ? a / a : 0; })");
  const Device device = checking_interpreter();
  const Stream<float2> a = device.upload(std::vector{float2{1, 0}});
  const Stream<float2> r = device.stream<float2>({1});
  check_mentions(written_by(module["stored"], a, r).err, "k.br:1: new NaN");
  check_mentions(written_by(module["moved"], a, r).err, "k.br:2: new NaN");
  CHECK(written_by(module["unused"], a, r).err.empty());
}

TEST_CASE("reductions and vout kernels are checked" * kOldestGl) {
  const Module module = compiled(R"(reduce void sum(float v<>, reduce float total<>) { total += v; }
    kernel void inverses(int n<>, vout[1] int v<>) { v = 12 / (n - 2); if (n != 1) push(v); })");
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  std::vector<Device> devices = checking_devices();
  devices.push_back(checking_interpreter());
  for (const Device& device : devices) {
    CAPTURE(label(device));
    std::vector<float> values(200, 1);
    float total = 0;
    CHECK(written_by(module["sum"], device.upload(values), total).err == "");
    CHECK(total == 200);
    values[70] = kInfinity;
    values[100] = -kInfinity;  // They meet where the sum of 64 to 95 takes in that of 96 to 127.
    CHECK(written_by(module["sum"], device.upload(values), total).err ==
          "k.br:1: new NaN in kernel 'sum' at element 96: inf + -inf\n");

    Stream<int> results;
    CHECK(written_by(module["inverses"], device.upload(counting<int>(5)), results).err ==
          "k.br:2: integer division by zero in kernel 'inverses' at element 2: 12 / 0\n");
    CHECK(results.to_vector() == std::vector{-6, 0, 12, 6});
  }
  const Device device = checking_interpreter();
  std::vector<float> rows(120, 1);
  rows[2 * 40 + 33] = kInfinity;
  rows[2 * 40 + 5] = -kInfinity;
  check_mentions(written_by(module["sum"], device.upload(rows, {3, 40}), device.stream<float>({3})).err,
                 "at element (x=32, y=2)");
}

TEST_CASE("what a kernel does not use, or does not run, is not faulted" * kOldestGl) {
  const Device device = checking_interpreter();
  constexpr std::string_view kSource = R"(kernel void careful(float g[], out float r<>) {
      int i = instance().x;
      r = i > 0 ? g[i - 1] : 0;
      r += i < 3 && g[i + 1] > 0;
      r += i == 0 || 8 / i > 1;
      float2 v = float2(i - 2, 2 - i);
      r += dot(v >= 0 ? sqrt(v) : 0, 1) + smoothstep(1, 1, (float)i) + isnan(asfloat(0x7fc00000 + i));
      for (int j = 0; g[j] >= 0;) if (++j == 4) break;
      if (i == 3) discard;
      r += g[i + 1];
    }
    kernel void shift(float g[], out float r<>) { r = g[instance().x + 2]; })";
  const Module module = compiled(kSource);
  const Stream<float> g = device.upload(counting<float>(4));
  const Stream<float> r = device.stream<float>({4});
  CHECK(written_by(module["careful"], g, r).err == "");
  CHECK(written_by(module["shift"].over({0}, {2}), g, r).err == "");
  CHECK(written_by(module["shift"].with({.mask = device.upload(std::vector{0U, 0U, 1U, 1U})}), g, r).err ==
        "");
  CHECK(written_by(compile(kSource, {.checked = false})["shift"], g, r).err == "");
  check_mentions(written_by(module["shift"].over({3}, {4}), g, r).err, "at element 3: index 5 of 'g'");
}

TEST_CASE("sampling and the ready algorithms clamp without a report" * kOldestGl) {
  const Device device = checking_interpreter();
  const Stream<float> values = device.upload(counting<float>(37));
  const Module module = compiled(R"(kernel void wide(float g[], out float r<>) {
    r = sample(g, 2.0 * instance().x - 9, LINEAR | PIXELS) + sample(g, -0.5, NEAREST | BORDER);
  })");
  CHECK(written_by(module["wide"], values, device.stream<float>({37})).err == "");
  float last = 0;
  CHECK(written_by([&] { last = inclusive_scan(values).to_vector().back(); }).err == "");
  CHECK(last == 666);
}

TEST_CASE("the manual shows what its example writes" * kOldestGl) {
  const Device device = checking_interpreter();
  const Module module = compile(manual_block("debugging.md", "## Reports"), {.name = "slope.br"});
  const Written written = written_by(module["slope"], device.upload(std::vector<float>{0, 0.5, 2.5, 3}),
                                     device.stream<float>({4}));
  CHECK(written.out == manual_block("debugging.md", "## Reports", 1));
  CHECK(written.err == manual_block("debugging.md", "## Reports", 2));
}

TEST_CASE("printf comes in element order, up to a bound" * kOldestGl) {
  const Device device = checking_interpreter();
  const Module module = compiled(R"(
    kernel void count(int step, out int r<>) {
      for (r = 0; r < instance().x % 4 && instance().x % step < 4; r++) printf("%d." "%d ", instance().x, r);
    }
    kernel void forms(double d<>, out int r<>) {
      r = -255;
      printf("100%% %+05d %x %lu %c %d %8.2e|%.17g\n", r, -r, 4000000000u, 'a', r < 0, float2(1.5, -2), d);
    })");
  for (const int step : {4, 1500}) {
    std::string expected;
    int total = 0;
    for (int i = 0; i < 4000; ++i) {
      for (int j = 0; j < i % 4 && i % step < 4; ++j) {
        expected += ++total <= 1000 ? fmt::format("{}.{} ", i, j) : "";
      }
    }
    const Written written = written_by(module["count"], step, device.stream<int>({4000}));
    CHECK(written.out == expected);
    CHECK(written.err ==
          (step == 4 ? "runnel: kernel 'count' printed 6000 times; the first 1000 are shown\n" : ""));
  }
  const std::vector doubles{0.1, -1.2345678901234567e300, 7.7e-300, 0.0,
                            std::numeric_limits<double>::infinity()};
  std::string expected;
  for (const double value : doubles) {
    expected += fmt::format("100% -0255 ff 4000000000 a 1 1.50e+00, -2.00e+00|{:.17g}\n", value);
  }
  for (const Device& other : checking_devices()) {
    CAPTURE(label(other));
    if (offers(other, "double")) {
      CHECK(written_by(module["forms"], other.upload(doubles), other.stream<int>({5})).out == expected);
    }
  }
}

TEST_CASE("printf and assert leave no trace in a kernel's code" * kOldestGl) {
  constexpr std::string_view kSource = R"(kernel void f(float g[], int n<>, out float r<>) {
    float a[2] = {g[n], 2};
    DEBUG(assert(n >= 0 && n < extentof(g).x, "%d", n);)
    r = 0;
    for (int i = 0; i < n; i++) {
      r += a[0] * g[i];
      DEBUG(printf("%g %g\n", sin(r), a[i]);)
    }
    DEBUG(if (r > 3) printf("large\n");)
  })";
  const Kernel with = compile(kSource, {.defines = {"DEBUG(x)=x"}})["f"];
  const Kernel without = compile(kSource, {.defines = {"DEBUG(x)="}})["f"];
  const ir::Kernel& code = detail::Access::state(with).code;
  const ir::Kernel& plain = detail::Access::state(without).code;
  CHECK(ir::dump(code) == ir::dump(plain));
  for (const Backend backend : {Backend::kFragment, Backend::kCompute}) {
    CHECK(show_shader(code, backend) == show_shader(plain, backend));
  }
}

TEST_CASE("a checking device reports stores of different values to one place" * kOldestGl) {
  const Kernel put = compiled("kernel void put(int at<>, int v<>, out int g[]) {\n g[at] = v; }")["put"];
  for (const Device& device : checking_devices()) {
    if (!runs_scatters(device)) {
      continue;
    }
    INFO(label(device));
    const auto outcome = [&](const std::vector<int>& values) {
      return standard_error_of([&] {
        put(device.upload(std::vector{0, 2, 1, 2}), device.upload(values), device.stream<int>({3}));
        device.finish();
      });
    };
    CHECK(outcome({5, 6, 7, 6}).empty());
    const std::string report = outcome({5, 6, 7, 8});
    check_mentions(report, "colliding stores in kernel 'put'");
    check_mentions(report, "index 2 of 'g'");
  }
}

TEST_CASE("a format must fit its arguments" * kOldestGl) {
  const auto refused = [](std::string_view statement) {
    return failure_of<CompileError>(
        [&] { return compiled(fmt::format("kernel void f(out float r<>) {{ r = 0; {}; }}", statement)); });
  };
  check_mentions(refused(R"(printf("%d", r))"), "'%d' cannot print 'float'");
  check_mentions(refused(R"(printf("%f %f", r))"), "this format takes 2 arguments, not 1");
  check_mentions(refused(R"(printf("%s", r))"), "kernels cannot print '%s'");
  check_mentions(refused(R"(printf("%n", r))"), "kernels cannot print '%n'");
  check_mentions(refused(R"(printf("%100f", r))"), "kernels cannot print '%100'");
  check_mentions(refused(R"(printf("%"))"), "kernels cannot print '%'");
  check_mentions(refused("printf(r)"), "expected a format in quotes");
  check_mentions(refused("assert(r++ < 1)"), "'assert' cannot take an argument that has an effect");
  check_mentions(refused(R"(r = printf("x"))"), "this call gives no value");
}

}  // namespace
}  // namespace runnel::test
