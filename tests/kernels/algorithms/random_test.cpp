#include <array>
#include <cmath>
#include <runnel/module.hpp>
#include <runnel/random.hpp>

#include "tests/kernels/algorithms/cases.hpp"

namespace runnel::test {
namespace {

/// A plain Philox, which the known answers below check too.
std::array<Word, 4> host_philox(std::array<Word, 4> words, std::array<Word, 2> key) {
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xd2511f53} * words[0];
    const std::uint64_t second = std::uint64_t{0xcd9e8d57} * words[2];
    words = {static_cast<Word>(second >> 32) ^ words[1] ^ key[0], static_cast<Word>(second),
             static_cast<Word>(first >> 32) ^ words[3] ^ key[1], static_cast<Word>(first)};
    key = {key[0] + 0x9e3779b9, key[1] + 0xbb67ae85};
  }
  return words;
}

Words host_bits(std::size_t count, const RandomSource& source) {
  const auto low = [](std::uint64_t number) { return static_cast<Word>(number); };
  Words bits;
  for (std::uint64_t block = source.first_block; bits.size() < count; ++block) {
    const auto words =
        host_philox({low(block), low(block >> 32), low(source.sequence), low(source.sequence >> 32)},
                    {low(source.seed), low(source.seed >> 32)});
    bits.insert(bits.end(), words.begin(), words.end());
  }
  bits.resize(count);
  return bits;
}

/// Its counter carries into the second word after three blocks.
constexpr RandomSource kSource{
    .seed = 0x0123456789abcdef, .sequence = 0x500000007, .first_block = 0xfffffffd};

}  // namespace

TEST_CASE("Philox gives the published answers, in a user's own kernel") {
  // The three philox4x32 vectors of ten rounds in Random123's tests/kat_vectors.
  const std::vector<uint4> counters{
      {0, 0, 0, 0}, {~0U, ~0U, ~0U, ~0U}, {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}};
  const std::vector<uint2> keys{{0, 0}, {~0U, ~0U}, {0xa4093822, 0x299f31d0}};
  const std::vector<uint4> answers{{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8},
                                   {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd},
                                   {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}};
  CHECK(host_bits(4, {0x299f31d0a4093822, 0x0370734413198a2e, 0x85a308d3243f6a88}) ==
        Words{answers[2].x, answers[2].y, answers[2].z, answers[2].w});
  const Module module = compile(R"(
    extern kernel uint4 philox(uint4 counter, uint2 key);
    kernel void draw(uint4 counter<>, uint2 key<>, out uint4 words<>) { words = philox(counter, key); }
  )")
                            .specialise(Specialisation().kernel("philox", philox_kernel()));
  for_each_backend([&](const Device& device) {
    const Stream<uint4> words = device.stream<uint4>({3});
    module["draw"](device.upload(counters), device.upload(keys), words);
    CHECK(holds(words, answers));
  });
}

TEST_CASE("a kernel draws random numbers from a header that needs no include folder") {
  const Module module = compile(R"(
    #include <runnel/random.brh>
    #include "runnel/philox.brh"
    kernel void draw(ulong seed, out uint4 words<>, out float2 reals<>) {
      RandomSource source = random_source(seed, instance().xy);
      words = uint4(random_bits(source), random_bits4(source).yzw);
      reals = float2(random_uniform(source), random_normal(source));
    }
    kernel void moments(out double4 sums<>) {
      RandomSource source = random_source(3, instance().x);
      for (int i = 0; i < 500; i++) {
        double2 drawn = double2(random_uniform_double(source), random_normal_double(source));
        sums += double4(drawn, drawn * drawn) / 500;
      }
    })");
  for_each_backend([&](const Device& device) {
    const Stream<uint4> words = device.stream<uint4>({2, 3});
    const Stream<float2> reals = device.stream<float2>({2, 3});
    module["draw"](kSource.seed, words, reals);
    const Words bits = host_bits(16, {.seed = kSource.seed, .sequence = std::uint64_t{1} << 32 | 2});
    const auto uniform = [&](int word) { return std::ldexp(bits[word] >> 8, -24); };
    CHECK(words.to_vector().back() == uint4{bits[0], bits[5], bits[6], bits[7]});
    CHECK(reals.to_vector().back().x == uniform(8));
    CHECK(reals.to_vector().back().y ==
          doctest::Approx(std::sqrt(-2 * std::log(1 - uniform(12))) * std::cos(2 * M_PI * uniform(13))));
    if (offers(device, "double")) {
      const Stream<double4> sums = device.upload(std::vector<double4>(1));
      module["moments"](sums);
      const double4 found = sums.to_vector()[0];
      CHECK((std::abs(found.x - 0.5) < 0.05 && std::abs(found.z - 1.0 / 3) < 0.05));
      CHECK((std::abs(found.y) < 0.2 && std::abs(found.w - 1) < 0.25));
    }
  });
}

TEST_CASE("random numbers depend on their place in C order, and not on the backend or the shape") {
  for_each_backend([](const Device& device) {
    for (const std::size_t length : lengths_for(device, {}, {0, 1, 1009})) {
      const Stream<Word> bits = device.stream<Word>({length});
      random_bits(bits, kSource);
      CHECK(holds(bits, host_bits(length, kSource)));
    }
    std::vector<float> expected;
    for (const Word word : host_bits(105, kSource)) {
      expected.push_back(std::ldexp(static_cast<float>(word >> 8), -24));
    }
    const Stream<float3> view = as_view(device, std::vector<float3>(35), {5, 7});
    random_uniform(view, kSource);
    std::vector<float> found(105);
    view.download_bytes(found.data());
    CHECK(found == expected);
  });
}

TEST_CASE("normal numbers have the moments of their distribution") {
  for_each_backend([](const Device& device) {
    const Stream<float> stream = device.stream<float>({100, 200});
    random_normal(stream, {.seed = 1});
    const std::vector<float> values = stream.to_vector();
    std::array<double, 5> moments{};  // The last is of neighbours' products.
    for (std::size_t i = 0; i < values.size(); ++i) {
      for (int power = 1; power <= 4; ++power) {
        moments[power - 1] += std::pow(values[i], power) / 20000;
      }
      moments[4] += values[i] * values[i ^ 1U] / 20000;
    }
    // Each bound is about four standard errors.
    CHECK(std::abs(moments[0]) < 0.03);
    CHECK(std::abs(moments[1] - 1) < 0.04);
    CHECK(std::abs(moments[2]) < 0.11);
    CHECK(std::abs(moments[3] - 3) < 0.28);
    CHECK(std::abs(moments[4]) < 0.04);
    CHECK_THROWS_WITH_AS(random_bits(stream, {}),
                         "random_bits: it fills 32-bit integers or vectors of them, not float",
                         ArgumentError);
  });
}

TEST_CASE("more than 2^24 random words are the same on every backend" * doctest::skip(!is_thorough())) {
  const Words expected = host_bits(kHugeLength, kSource);
  for_each_large_device([&](const Device& device) {
    const Stream<Word> bits = device.stream<Word>({kHugeLength});
    random_bits(bits, kSource);
    CHECK(holds(bits, expected));
  });
}

}  // namespace runnel::test
