#include <doctest/doctest.h>

#include <algorithm>
#include <runnel/runnel.hpp>
#include <set>

#include "tests/support/recorded.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/view_model.hpp"

namespace runnel::test {
namespace {

const Module& view_test_kernels() {
  static const Module module = compile(R"(
    kernel void twice(float a<>, out float r<>) { r = 2 * a; }
    kernel void bump(float by, out float r<>) { r += by; }
    kernel void both(float a<>, out float r<>, out float s<>) { r = a; s = -a; }
    kernel void only_y(out float2 r<>) { r.y = 9; }
    kernel void row_sum(float m[][], int n, out float r<>) {
      r = 0;
      for (int i = 0; i < n; i++) r += m[instance().x][i];
    }
    kernel void count(int at<>, out int bins[]) { bins[at] += 1; }
    kernel void large(float a<>, vout[1] float v<>) { if (a > 2) { v = a; push(v); } }
    reduce void add(float a<>, reduce float t<>) { t += a; }
  )");
  return module;
}

template <typename T>
std::vector<T> picked(const std::vector<T>& all, const ModelledView& model) {
  std::vector<T> values;
  values.reserve(model.places.size());
  for (const std::size_t place : model.places) {
    values.push_back(all[place]);
  }
  return values;
}

Shape random_stream_shape(Random& random) {
  return random.pick(
      std::vector<Shape>{{120}, {6, 20}, {9, 7}, {4, 6, 5}, {2, 3, 4, 6}, {12, 1}, {1, 5, 1, 8}});
}

template <typename T>
void check_reads_and_writes(const Device& device, Random& random) {
  const auto stream = device.stream<T>(random_stream_shape(random));
  std::vector<T> all = random_values<T>(stream.size(), random.bits());
  stream.upload(all);
  const ModelledView model = random_view(stream, random, random.between(1, 5));
  INFO(model.story);
  const Stream<T> view(model.view);
  CHECK(view.to_vector() == picked(all, model));
  const std::vector<T> fresh = random_values<T>(view.size(), random.bits());
  view.upload(fresh);
  for (std::size_t i = 0; i < fresh.size(); ++i) {
    all[model.places[i]] = fresh[i];
  }
  CHECK(stream.to_vector() == all);
}

TEST_CASE("random views read and write their own elements, and no others") {
  for_each_setup(3, [](const Device& device, Random& random) {
    check_reads_and_writes<float>(device, random);
    check_reads_and_writes<std::uint8_t>(device, random);
  });
}

TEST_CASE("a kernel from one random view of a stream to another reads the old data") {
  for (const Device& device : test_devices()) {
    Random random(19);
    for (int round = 0; round < 30; ++round) {
      const auto stream = device.stream<float>(random_stream_shape(random));
      const Floats old = ramp(stream.size());
      stream.upload(old);
      const ModelledView to = random_view(stream, random, random.between(1, 5));
      INFO(label(device), to.story);
      view_test_kernels()["twice"](to.view.reversed(), to.view);
      view_test_kernels()["bump"](0.5F, to.view);
      Floats wanted = old;
      for (std::size_t i = 0; i < to.places.size(); ++i) {
        wanted[to.places[i]] = 2 * old[to.places[to.places.size() - 1 - i]] + 0.5F;
      }
      CHECK(stream.to_vector() == wanted);
    }
  }
}

TEST_CASE("overlap and origin agree with the places of random views") {
  Random random(20);
  int apart = 0;
  for (int round = 0; round < 20000; ++round) {
    const auto stream = test_devices()[0].stream<float>(random_stream_shape(random));
    const int changes = random.between(1, 4);
    const ModelledView a = random_view(stream, random, changes);
    const ModelledView b = random_view(stream, random, changes);
    INFO(a.story, " and ", b.story);
    const std::set<std::size_t> taken(a.places.begin(), a.places.end());
    const bool common =
        std::ranges::any_of(b.places, [&](std::size_t place) { return taken.contains(place); });
    REQUIRE(overlap(a.view, b.view) == common);
    apart += overlap(a.view, b.view) ? 0 : 1;
    std::size_t first = 0;
    for (int axis = 0; axis < stream.shape().rank(); ++axis) {
      first = first * stream.shape()[axis] + a.view.origin()[axis];
    }
    REQUIRE(first == a.places[0]);
  }
  CHECK(apart > 200);
}

TEST_CASE("views go to every kind of parameter") {
  const Module& kernels = view_test_kernels();
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const auto m = device.upload(ramp(6), {2, 3});
    const auto r = device.stream<float>({6});
    kernels["row_sum"](m.transposed(), 2, r.view({0}, {6}, {2}));
    CHECK(r.to_vector() == Floats{3, 0, 5, 0, 7, 0});
    kernels["add"](m.transposed(), r.view({0}, {6}, {-2}));
    CHECK(r.to_vector() == Floats{3, 7, 5, 5, 7, 3});
    kernels["both"](m.view({1, 0}, {2, 3}).reshaped({3}), r.view({0}, {6}, {2}), r.view({1}, {6}, {2}));
    CHECK(r.to_vector() == Floats{3, -3, 4, -4, 5, -5});
    kernels["twice"].over({1}, {3})(1.0F, r.reversed());
    CHECK(r.to_vector() == Floats{3, -3, 4, 2, 2, -5});

    const auto flags = device.upload(std::vector<std::uint32_t>{1, 1, 1, 1, 0, 0});
    const auto written = device.stream<std::uint32_t>({6});
    kernels["twice"].with({.mask = flags.reversed(), .written = written.reversed()})(4.0F, r);
    CHECK(r.to_vector() == Floats{8, 8, 4, 2, 2, -5});
    CHECK(written.to_vector() == std::vector<std::uint32_t>{0, 0, 0, 0, 1, 1});

    const auto pairs = device.upload(std::vector<float2>{{1, 2}, {3, 4}});
    kernels["only_y"](pairs.reversed().write_only());
    CHECK(pairs.to_vector() == std::vector<float2>{{1, 9}, {3, 9}});

    const auto pixels = device.upload(std::vector<float4>(4, {9, 9, 9, 9}), {2, 2});
    kernels["twice"](1.0F, Image(pixels.transposed()));
    CHECK(pixels.to_vector() == std::vector<float4>(4, {2, 9, 9, 9}));

    Stream<float> pushed;
    kernels["large"](m.reshaped({-1}).reversed(), pushed);
    CHECK(pushed.to_vector() == Floats{5, 4, 3});

    if (runs_scatters(device)) {
      const auto bins = device.upload(std::vector{10, 20, 30});
      kernels["count"](device.upload(std::vector{0, 0, 1}), bins.reversed());
      CHECK(bins.to_vector() == std::vector{10, 21, 32});
    }
  }
}

TEST_CASE("views are filled, copied, mapped and transferred asynchronously") {
  for (const Device& device : test_devices()) {
    INFO(label(device));
    const auto m = device.upload(ramp(4), {2, 2});
    m.copy_from(m.transposed());
    CHECK(m.to_vector() == Floats{0, 2, 1, 3});
    m.reshaped({4}).view({0}, {4}, {3}).fill(7);
    CHECK(m.to_vector() == Floats{7, 2, 1, 7});
    {
      const auto mapped = map_read_write(m.transposed());
      mapped[{0, 1}] += 10;
      CHECK_THROWS_WITH_AS((void)m.reversed().to_vector(), doctest::Contains("mapped for writing"),
                           ArgumentError);
    }
    CHECK(m.to_vector() == Floats{7, 2, 11, 7});
    m.reversed(0).upload_async(ramp(4)).wait();
    Floats seen(4);
    m.reversed(-1).download_async(seen).wait();
    CHECK(seen == Floats{3, 2, 1, 0});
    Floats host = ramp(4);
    const auto over = stream_over(device, host);
    view_test_kernels()["twice"](over, over);
    const auto backwards = map_read(over.reversed());
    CHECK(host == Floats{0, 2, 4, 6});
    const auto elsewhere = test_devices().back().stream<float>({2, 2});
    elsewhere.transposed().copy_from(m.reversed());
    CHECK(elsewhere.to_vector() == Floats{1, 3, 0, 2});
    CHECK(Stream<std::uint32_t>(bit_cast(m.reversed(), element_type<std::uint32_t>())).to_vector()[0] ==
          0x3F800000);
  }
}

TEST_CASE("a map between views, and a gather from one, take one pass") {
  for (const Device& shared : test_devices()) {
    const Device device = Device::open({.backend = shared.backend()});
    INFO(label(device));
    const auto m = device.upload(ramp(48), {6, 8});
    const auto r = device.stream<float>({48});
    const auto sums = device.stream<float>({8});
    const auto record = Record::of(device);
    view_test_kernels()["twice"](m.transposed(), r.reshaped({8, 6}).reversed(0));
    device.finish();
    view_test_kernels()["row_sum"](m.transposed(), 6, sums);
    device.finish();
    CHECK(record->passes == Texts{"read view + twice + write view", "read view + row_sum"});
  }
}

static_assert(!std::is_assignable_v<Stream<float>, Stream<float>>, "x.view(...) = y would write nothing");

TEST_CASE("a view that is a box again is one") {
  const auto m = test_devices()[0].stream<float>({4, 6});
  CHECK_FALSE(m.transposed().is_box());
  CHECK(m.transposed().transposed().is_box());
  CHECK(m.reversed().reversed(0).reversed(1).is_box());
  CHECK(m.transposed().reshaped({24}).reshaped({6, 4}).transposed().is_box());
  CHECK(m.reshaped({24}).view({6}, {12}).origin() == Index{1, 0});
  CHECK(m.reshaped({24}).view({6}, {12}).is_box());
  CHECK(m.view({1, 1}, {1, 4}, {2, -1}).reshaped({0, 5}).size() == 0);
}

TEST_CASE("wrong views and wrong uses of views are refused before anything is written") {
  using doctest::Contains;
  const Device& device = test_devices()[0];
  const auto m = device.upload(ramp(6), {2, 3});
  CHECK_THROWS_WITH_AS((void)m.reshaped({4, -1}), Contains("has 6 elements"), ShapeError);
  CHECK_THROWS_WITH_AS((void)m.reshaped({-1, -1}), Contains("{-1, -1}"), ShapeError);
  CHECK_THROWS_WITH_AS((void)m.permuted({0, 0}), Contains("each axis"), ShapeError);
  CHECK_THROWS_WITH_AS((void)m.reversed(2), Contains("has no axis 2"), ShapeError);
  CHECK_THROWS_WITH_AS((void)m.view({0, 0}, {2, 3}, {1, 0}), Contains("none is 0"), ShapeError);
  CHECK_THROWS_AS((void)AnyStream().transposed(), ArgumentError);
  CHECK(m.view({0, 0}, {2, 3}, {INT64_MAX, INT64_MIN}).to_vector() == Floats{2});

  const Module& kernels = view_test_kernels();
  CHECK_THROWS_WITH_AS(kernels["both"](1.0F, m.reversed(), m), Contains("written as 's' too"), ArgumentError);
  CHECK_THROWS_WITH_AS(kernels["twice"](m, m.read_only().reversed()), Contains("read-only"), ArgumentError);
  CHECK_THROWS_WITH_AS(kernels["bump"](1.0F, m.write_only().reversed()), Contains("write-only"),
                       ArgumentError);
  CHECK_THROWS_WITH_AS(kernels["twice"](m, m.transposed()), Contains("cannot be broadcast"), ShapeError);
  Stream<float> backwards = m.reversed();
  CHECK_THROWS_WITH_AS(kernels["large"](m, backwards), Contains("cannot fill a view"), ArgumentError);
  CHECK(m.to_vector() == ramp(6));
}

}  // namespace
}  // namespace runnel::test
