// Mappings, streams over host memory, and copies between devices.

#include <algorithm>
#include <bit>
#include <numeric>

#include "tests/runtime/calls/mirror.hpp"
#include "tests/support/fenced_bytes.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/tags.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

using Numbers = std::vector<std::uint32_t>;

const Kernel& step_kernel() {
  static const Module module = compile("kernel void step(uint a<>, out uint r<>) { r = 3u * a + 1u; }");
  return module["step"];
}

template <typename T>
auto arbitrary(Random& random) {
  return [&random] {
    std::uint8_t bytes[sizeof(T)];
    std::ranges::generate(bytes, [&] { return random.bits(); });
    return std::bit_cast<T>(bytes);
  };
}

/// Half of the time with rows of whole texels, which are those that a buffer can show as they lie.
Shape mappable_shape(Random& random) {
  Shape shape = random_shape(random);
  std::int64_t& row = shape[shape.rank() - 1];
  row = random.chance(0.5) ? (row + 15) / 16 * 16 : row;
  return shape;
}

template <typename T, typename Mapped>
void check_mapped(const Mirror<T>& stream, const Mapped& mapped) {
  std::int64_t matching = 0;
  for_each_index(stream.shape(), [&](const Index& at) { matching += mapped[at] == stream[at] ? 1 : 0; });
  CHECK(matching == count_of(stream.shape()));
  CHECK((mapped.is_dense() || stream.shape() != stream.stream().whole().shape()));
}

template <typename T>
void check_mappings(const Device& device, Random& random) {
  const auto make = arbitrary<T>(random);
  const auto stream = Mirror<T>::maybe_view(device, random, mappable_shape(random), make);
  check_mapped(stream, map_read(stream.stream()));
  {
    const Mapping<T> mapped = map_write(stream.stream());
    for_each_index(stream.shape(), [&](const Index& at) { mapped[at] = stream[at] = make(); });
  }
  stream.check();
  Mapping<T> mapped = map_read_write(stream.stream());
  check_mapped(stream, mapped);
  for_each_index(stream.shape(), [&](const Index& at) {
    if (random.chance(0.1)) {
      mapped[at] = stream[at] = make();
    }
  });
  mapped.unmap();
  stream.check();
}

}  // namespace

TEST_CASE("a mapping shows and changes exactly the elements of a stream or a view" * kOldestGl) {
  for_each_setup(6, [](const Device& device, Random& random) {
    check_mappings<std::uint32_t>(device, random);
    check_mappings<std::uint8_t>(device, random);
    check_mappings<uint3>(device, random);
    check_mappings<uint4>(device, random);
  });
}

TEST_CASE("a mapping takes its turn among kernels, and one that reads lets them read too" * kOldestGl) {
  for_each_setup(2, [](const Device& device, Random&) {
    const auto stream = device.stream<std::uint32_t>({2, 4});
    const auto other = device.stream<std::uint32_t>({2, 4});
    CHECK(std::ranges::count(map_read(other), 0U) == 8);
    {
      const auto mapped = map_write(stream);
      std::iota(mapped.begin(), mapped.end(), 0U);
    }
    step_kernel()(stream, stream);
    const Numbers stepped{1, 4, 7, 10, 13, 16, 19, 22};
    auto first = map_read(stream);
    const Mapping<const std::byte> second = map_read(AnyStream(stream));
    step_kernel()(stream, other);
    CHECK(other.to_vector().back() == 67);
    CHECK(stream.to_vector() == stepped);
    CHECK(std::ranges::equal(first, stepped));
    first.unmap();
    CHECK(first.data() == nullptr);
    CHECK(std::ranges::equal(second, std::as_bytes(std::span(stepped))));

    step_kernel()(other, other);  // Still recorded when the mapping begins.
    const auto top = map_read_write(other.view({0, 0}, {1, 4}));
    const auto bottom = map_read(other.view({1, 0}, {2, 4}));
    CHECK(top[{0, 0}] == 13);
    CHECK(bottom[{0, 3}] == 202);
  });
}

TEST_CASE("a stream in host memory is mapped where it lies" * kOldestGl) {
  for (const Setup& setup : setups()) {
    const bool in_host_memory =
        !is_gl(setup.device) || (setup.device.info().has("persistent") &&
                                 has_software_schedules(setup.device) && setup.name == "compute");
    if (in_host_memory) {
      INFO(setup.name);
      const auto stream = setup.device.stream<float>({8, 16});
      const auto all = map_read(stream);
      const auto part = map_read(stream.view({2, 4}, {5, 9}));
      CHECK(part.data() == &all[{2, 4}]);
      CHECK(part.strides() == Strides{64, 4});
      CHECK_THROWS_AS((void)part.span(), ShapeError);
    }
  }
}

TEST_CASE("host memory is current in a mapping, after finish and after the last handle" * kOldestGl) {
  for_each_setup(1, [](const Device& device, Random&) {
    Numbers memory{0, 1, 2, 3, 4, 5};
    {
      const Stream<std::uint32_t> stream = stream_over(device, memory, {2, 3});
      memory[0] = 10;  // No call has taken it yet.
      step_kernel()(stream, stream);
      device.finish();
      CHECK(memory == Numbers{31, 4, 7, 10, 13, 16});

      memory[0] = 0;
      step_kernel()(stream, stream);
      {
        const auto mapped = map_read_write(stream.view({1, 1}, {2, 3}));
        CHECK(mapped.data() == &memory[4]);
        CHECK(memory == Numbers{1, 13, 22, 31, 40, 49});
        mapped[{0, 1}] = 2;
      }
      stream.view({0, 1}, {2, 2}).upload(Numbers{5, 6});
      CHECK(stream.to_vector() == Numbers{1, 5, 22, 31, 6, 2});
      step_kernel()(stream, stream);
    }
    CHECK(memory == Numbers{4, 16, 67, 94, 19, 7});

    // The input's handle is gone at the semicolon, and the memory is then free to change.
    const auto result = device.stream<std::uint32_t>({6});
    step_kernel()(stream_over(device, std::as_const(memory)), result);
    std::ranges::fill(memory, 0U);
    CHECK(result.to_vector() == Numbers{13, 49, 202, 283, 58, 22});

    if (!is_gl(device)) {  // It works in place, so a flush is enough.
      const auto stream = stream_over(device, memory);
      step_kernel()(stream, stream);
      device.flush();
      CHECK(memory == Numbers(6, 1));
    }
  });
}

TEST_CASE("a kernel reads no byte beyond the caller's memory" * kOldestGl) {
  static const Module module = compile(R"(
    kernel void ends(uchar3 a<>, uchar3 all[], int last, out int r<>) { r = a.z + all[last - instance().x].x; })");
  for_each_setup(1, [](const Device& device, Random&) {
    constexpr int kCount = 256;
    const FencedBytes bytes(std::size_t{3} * kCount);
    std::iota(bytes.span().begin(), bytes.span().end(), 0);
    const AnyStream pixels = stream_over(device, element_type<uchar3>(), {kCount}, bytes.span().data());
    const auto sums = device.stream<int>({kCount});
    module["ends"](pixels, pixels, kCount - 1, sums);
    std::vector<int> wanted(kCount);
    for (int i = 0; i < kCount; ++i) {
      wanted[i] = (3 * i + 2) % 256 + 3 * (kCount - 1 - i) % 256;
    }
    CHECK(sums.to_vector() == wanted);
  });
}

TEST_CASE("views are copied between any two devices" * kOldestGl) {
  for_each_setup(1, [](const Device& device, Random& random) {
    for (const Setup& other : setups()) {
      if (other.device == device) {
        continue;
      }
      INFO("to ", other.name);
      const Shape shape = mappable_shape(random);
      const Words source = random_words(device, random, shape);
      const Words target = random_words(other.device, random, shape);
      target.stream().copy_from(source.stream());
      target.expect([&](const Index& at) { return source[at]; });
      target.check();
    }
  });
}

TEST_CASE("a download keeps the elements of its call, however the stream is written next" * kOldestGl) {
  using Write = void (*)(const Stream<std::uint32_t>&);
  constexpr Write kWrites[] = {
      [](const Stream<std::uint32_t>& s) { s.upload(Numbers(4, 7)); },
      [](const Stream<std::uint32_t>& s) { s.upload_async(Numbers(4, 7)); },
      [](const Stream<std::uint32_t>& s) { s.view({2}, {4}).upload(Numbers(2, 7)); },
      [](const Stream<std::uint32_t>& s) { s.fill(7); },
      [](const Stream<std::uint32_t>& s) { step_kernel()(s, s); },
      [](const Stream<std::uint32_t>& s) { std::fill_n(map_write(s).data(), 4, 7U); },
      [](const Stream<std::uint32_t>& s) { map_read_write(s)[3] = 7; },
  };
  for_each_setup(1, [&](const Device& device, Random&) {
    for (const Write& write : kWrites) {
      INFO("write ", &write - kWrites);
      const auto stream = device.upload(Numbers{5, 4, 3, 2});
      Numbers last(1);
      Numbers all(4);
      Numbers again(4);
      const Event events[] = {stream.view({3}, {4}).download_async(last), stream.download_async(all),
                              stream.download_async(again)};
      write(stream);
      CHECK(stream.to_vector().back() == 7);
      for (const Event& event : events) {
        event.wait();
      }
      CHECK(last == Numbers{2});
      CHECK(all == Numbers{5, 4, 3, 2});
      CHECK(again == all);
    }
  });
}
