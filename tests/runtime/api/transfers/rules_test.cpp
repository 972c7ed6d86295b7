// What is refused at the call, and how a device is chosen.

#include <doctest/doctest.h>

#include <runnel/bits.hpp>
#include <runnel/mapping.hpp>
#include <runnel/module.hpp>

#include "runtime/calls/access.hpp"
#include "tests/support/devices.hpp"

using namespace runnel;

#define CHECK_REFUSED(call, words) CHECK_THROWS_WITH_AS((void)(call), doctest::Contains(words), ArgumentError)

namespace {

using Floats = std::vector<float>;

struct Rules {
  Device device = test::interpreter_device();
  Module module = compile(R"(
    kernel void twice(float x<>, out float r<>) { r = 2 * x; }
    kernel void pick(float g[], out float r<>) { r = g[0]; }
    kernel void spread(float x<>, out float r[]) { r[instance().x] = x; }
    reduce void sum(float x<>, reduce float total<>) { total += x; }
  )");
  Kernel twice = module["twice"];
  Floats values{1, 2, 3, 4};
  Stream<float> a = device.upload(values);
  Stream<float> b = device.upload(values);
};

}  // namespace

TEST_CASE_FIXTURE(Rules, "a read-only handle refuses every write, and so do its views") {
  const Stream<float> guarded = a.read_only();
  const Stream<std::uint32_t> flags = device.stream<std::uint32_t>({4});
  CHECK_REFUSED(twice(b, guarded), "argument 2 ('r'): the stream is read-only");
  CHECK_REFUSED(module["spread"](b, guarded), "read-only");
  CHECK_REFUSED(module["sum"](b, guarded.view({0}, {1})), "read-only");
  CHECK_REFUSED(twice.with({.written = flags.read_only()})(b, a), "read-only");
  CHECK_REFUSED(guarded.upload(values), "read-only");
  CHECK_REFUSED(guarded.upload_async(values), "read-only");
  CHECK_REFUSED(guarded.fill(0), "read-only");
  CHECK_REFUSED(guarded.whole().copy_from(b), "read-only");
  CHECK_REFUSED(copy_bits(b, guarded), "read-only");
  CHECK_REFUSED(map_read_write(guarded), "read-only");
  CHECK_REFUSED(guarded.write_only(), "read-only");
  CHECK_REFUSED(gather_op(guarded, device.stream<float>({4}), b, module["sum"]), "read-only");
  CHECK(b.to_vector() == values);
  twice(guarded, b);
  CHECK(guarded.to_vector() == values);
  CHECK(b.to_vector() == Floats{2, 4, 6, 8});
}

TEST_CASE_FIXTURE(Rules, "a write-only handle refuses every read") {
  const Stream<float> sink = a.write_only();
  float total = 0;
  CHECK_REFUSED(twice(sink, b), "argument 1 ('x'): the stream is write-only");
  CHECK_REFUSED(module["pick"](sink, b), "write-only");
  CHECK_REFUSED(module["sum"](sink, total), "write-only");
  CHECK_REFUSED(twice.with({.mask = device.stream<std::uint32_t>({4}).write_only()})(a, b), "write-only");
  CHECK_REFUSED(sink.to_vector(), "write-only");
  CHECK_REFUSED(sink.download_async(values), "write-only");
  CHECK_REFUSED(b.copy_from(sink), "write-only");
  CHECK_REFUSED(map_read(sink), "write-only");
  CHECK_REFUSED(sink.read_only(), "write-only");
  twice(b, sink);
  module["sum"](b, sink.view({0}, {1}));
  CHECK(a.to_vector() == Floats{10, 4, 6, 8});
}

TEST_CASE_FIXTURE(Rules, "a write-only output may keep old values, but no kernel may compute with them") {
  constexpr struct {
    const char* output;
    const char* body;
    bool reads;
  } kCases[] = {
      {"float r<>", "if (x > 2) r = x;", false},
      {"float r<>", "if (x > 2) discard; r = x;", false},
      {"float r<>", "for (int i = 0; i < x; ++i) r = i;", false},
      {"float r<>", "if (x > 2) { r = 0; for (int i = 0; i < x; ++i) r += i; }", false},
      {"float r[]", "r[0] = x;", false},
      {"float r<>", "r += x;", true},
      {"float r<>", "if (r > x) r = x;", true},
      {"float r<>", "if (x > 2) r = 0; r *= 2;", true},
      {"float r<>", "for (int i = 0; i < x; ++i) r += i;", true},
      {"float r<>", "float t = 0, u = 0; for (int i = 0; i < x; ++i) { u += t; t = r; } r = u;", true},
      {"float r[]", "r[0] = r[1];", true},
  };
  for (const auto& each : kCases) {
    INFO(each.body);
    const Kernel kernel =
        compile(std::string("kernel void k(float x<>, out ") + each.output + ") {" + each.body + "}")["k"];
    if (each.reads) {
      CHECK_REFUSED(kernel(a, b.write_only()), "write-only, but would be read");
    } else {
      CHECK_NOTHROW(kernel(a, b.write_only()));
    }
  }
}

TEST_CASE_FIXTURE(Rules, "a mapped stream refuses what would race with the host") {
  {
    const auto reading = map_read(a.view({0}, {2}));
    CHECK_REFUSED(twice(b, a), "mapped for reading");
    CHECK_REFUSED(a.upload(values), "mapped for reading");
    CHECK_REFUSED(map_write(a.view({1}, {3})), "already mapped");
    CHECK_THROWS_AS((void)reading[2], ShapeError);
  }
  auto writing = map_read_write(a);
  CHECK_REFUSED(twice(a, b), "argument 1 ('x'): the stream is mapped for writing");
  CHECK_REFUSED(a.to_vector(), "mapped for writing");
  CHECK_REFUSED(map_read(a), "already mapped");
  writing[0] = 5;
  writing = map_read_write(b);
  CHECK(a.to_vector() == Floats{5, 2, 3, 4});
  CHECK(map_read(device.stream<float>({3, 0})).size() == 0);
  CHECK_REFUSED(map_read(Stream<float>()), "null");
}

TEST_CASE_FIXTURE(Rules, "a failure reaches mappings and other devices, and a write clears it") {
  detail::Access::view(a).lose("it broke");
  const Stream<float> elsewhere = test::interpreter_device().upload(values);
  CHECK_THROWS_AS((void)map_read(a), LaunchError);
  std::fill_n(map_write(a.view({0}, {2})).data(), 2, 5.0F);
  CHECK(a.view({0}, {2}).to_vector() == Floats(2, 5));
  CHECK_THROWS_AS(elsewhere.copy_from(a), LaunchError);
  CHECK(elsewhere.to_vector() == values);
  std::fill_n(map_write(a).data(), 4, 1.0F);
  CHECK(a.to_vector() == Floats(4, 1));
}

TEST_CASE_FIXTURE(Rules, "host memory must fit, be aligned and lie under one writer") {
  const ElementType& type = element_type<float>();
  CHECK_REFUSED(stream_over(device, values, {3}), "the host array has 4");
  CHECK_REFUSED(stream_over(device, type, {2}, reinterpret_cast<char*>(values.data()) + 1), "multiple of 4");
  CHECK_REFUSED(stream_over(device, type, {2}, static_cast<void*>(nullptr)), "null");
  const Stream<float> constant = stream_over(device, std::as_const(values));
  CHECK_REFUSED(constant.fill(0), "read-only");
  CHECK_REFUSED(stream_over(device, std::span(values).last(1)), "another stream");
  CHECK(stream_over(device, std::span<const float>(values).last(1)).to_vector() == Floats{4});
  CHECK(stream_over(device, std::span(values).first(0)).size() == 0);
}

TEST_CASE("a predicate is asked about each device that opens, and chooses among them") {
  const std::vector<DeviceInfo> all = Device::list();
  for (const DeviceInfo& wanted : all) {
    if (wanted.unavailable.empty()) {
      const Device device =
          Device::open_if([&](const DeviceInfo& info) { return info.index == wanted.index; },
                          {.backend = Backend::kAuto, .device = ""});
      CHECK(device.info().index == wanted.index);
      CHECK(device.info().api == wanted.api);
    }
  }
  const Device textured =
      Device::open_if([](const DeviceInfo& info) { return info.limit("texture side") >= 2048; },
                      {.backend = Backend::kAuto, .device = ""});
  CHECK(textured.info().has("fragment"));
  CHECK_FALSE(textured.info().has("no such feature"));
  CHECK_THROWS_WITH_AS((void)Device::open_if([](const DeviceInfo&) { return false; }),
                       doctest::Contains("the predicate refused it"), DeviceError);
}
