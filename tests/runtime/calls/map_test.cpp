#include <algorithm>

#include "tests/runtime/calls/mirror.hpp"
#include "tests/support/setups.hpp"
#include "tests/support/tags.hpp"

using namespace runnel;
using namespace runnel::test;

namespace {

const Kernel& map_kernel(std::string_view name) {
  static const Module module = compile(R"(
    kernel void blend(uint k, uint a<>, uint b<>, out uint r<>) { r = a * 3u + b + k; }
    kernel void locate(uint a<>, out uint r<>, out float4 from<>) { r = a; from = indexof(a); }
    kernel void look1(int4 p<>, uint g[], out uint r<>) { r = g[p.x]; }
    kernel void look2(int4 p<>, uint g[][], out uint r<>) { r = g[p.y][p.x]; }
    kernel void look3(int4 p<>, uint g[][][], out uint r<>) { r = g[p.xyz]; }
    kernel void look4(int4 p<>, uint g[][][][], out uint r<>) { r = g[p]; }
    kernel void smear(uint g[][], out uint r<>) {
      int4 p = instance();
      r = g[p.y][p.x - 1] + 3u * g[p.y][p.x + 1] + 5u * g[p.y - 1][p.x];
    }
    kernel void keep_odd(uint a<>, out uint r<>) { if (a % 2u == 1u) { r = a; } }
    kernel void drop_odd(uint a<>, out uint r<>) { r = a; if (a % 2u == 1u) { discard; } }
    kernel void fan(uint a<>, out uint r0<>, out uint r1<>, out uint r2<>, out uint r3<>, out uint r4<>,
                    out uint r5<>, out uint r6<>, out uint r7<>, out uint r8<>, out uint r9<>) {
      r0 = a; r1 = a + 1u; r2 = a + 2u; r3 = a + 3u; r4 = a + 4u;
      r5 = a + 5u; r6 = a + 6u; r7 = a + 7u; r8 = a + 8u; r9 = a + 9u;
    }
  )");
  return module[name];
}

/// Where output position `at` reads an input of another shape.
Index resample(const Index& at, const Shape& output, const Shape& input) {
  Index index = at;
  for (int axis = 0; axis < at.rank(); ++axis) {
    index[axis] = at[axis] * input[axis] / output[axis];
  }
  return index;
}

void blend(std::uint32_t k, const Words& a, const Words& b, const Words& r) {
  map_kernel("blend")(k, a.stream(), b.stream(), r.stream());
  r.expect([&](const Index& at) {
    return a[resample(at, r.shape(), a.shape())] * 3 + b[resample(at, r.shape(), b.shape())] + k;
  });
}

Shape shrink(Random& random, Shape shape) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    shape[axis] = random.chance(0.5) ? shape[axis] : random.between<std::int64_t>(1, shape[axis]);
  }
  return shape;
}

/// An input's shape and an output's, with each axis replicated, strided or equal.
std::pair<Shape, Shape> shapes_in_ratio(Random& random) {
  Shape input = shrink(random, random_shape(random));
  Shape output = input;
  for (int change = 0; change < 2; ++change) {
    const int axis = random.between(0, input.rank() - 1);
    if (input[axis] == output[axis]) {
      (random.chance(0.5) ? input : output)[axis] *= random.between(2, 3);
    }
  }
  return {input, output};
}

}  // namespace

TEST_CASE("a map over streams and views of any shape" * kOldestGl) {
  for_each_setup(4, [](const Device& device, Random& random) {
    const Shape shape = random_shape(random);
    const Words r = random_words(device, random, shape);
    blend(7, random_words(device, random, shape), random_words(device, random, shape), r);
    r.check();
  });
}

TEST_CASE("a run of calls, copies and uploads on overlapping views sees the data from before each" *
          kOldestGl) {
  for_each_setup(1, [](const Device& device, Random& random) {
    const Shape shape = random_shape(random);
    const Words pool[] = {{device, shape, random_word(random)}, {device, shape, random_word(random)}};
    for (std::uint32_t step = 0; step < 8; ++step) {
      const Shape part = random.chance(0.4) ? shape : shrink(random, shape);
      const Words a = random.pick(pool).random_view(random, part);
      const Words b = random.pick(pool).random_view(random, part);
      const Words r = random.pick(pool).random_view(random, part);
      if (random.chance(0.6)) {
        blend(step, a, b, r);
      } else if (random.chance(0.5)) {
        r.stream().copy_from(a.stream());
        r.expect([&](const Index& at) { return a[at]; });
      } else {
        r.stream().upload(std::vector<std::uint32_t>(count_of(part), step));
        r.expect([&](const Index&) { return step; });
      }
    }
    pool[0].check();
    pool[1].check();
  });
}

TEST_CASE("inputs are replicated and strided, and indexof gives their own position" * kOldestGl) {
  for_each_setup(3, [](const Device& device, Random& random) {
    const auto shapes = shapes_in_ratio(random);
    const Words a = random_words(device, random, shapes.first);
    const Words r = random_words(device, random, shapes.second);
    const Mirror<float4> from(device, r.shape(), [] { return float4{}; });
    map_kernel("locate").with({.resize = true})(a.stream(), r.stream(), from.stream());
    r.expect([&](const Index& at) { return a[resample(at, r.shape(), a.shape())]; });
    from.expect([&](const Index& at) {
      const Index index = resample(at, r.shape(), a.shape());
      const auto along = [&](int axis) {
        return axis < at.rank() ? static_cast<float>(index[at.rank() - 1 - axis]) : 0.0F;
      };
      return float4{along(0), along(1), along(2), along(3)};
    });
    r.check();
    from.check();
  });
}

TEST_CASE("a gather of any rank clamps each index to its view" * kOldestGl) {
  for_each_setup(2, [](const Device& device, Random& random) {
    const Words table = random_words(device, random, random_shape(random));
    const int rank = table.shape().rank();
    const auto any_index = [&](int axis) {
      const auto extent = static_cast<std::int32_t>(axis < rank ? table.shape()[rank - 1 - axis] : 1);
      return random.chance(0.05) ? static_cast<std::int32_t>(random.bits()) : random.between(-1, extent);
    };
    const Mirror<int4> p(device, random_shape(random), [&] {
      return int4{any_index(0), any_index(1), any_index(2), any_index(3)};
    });
    const Words r(device, p.shape(), random_word(random));
    map_kernel("look" + std::to_string(rank))(p.stream(), table.stream(), r.stream());
    r.expect([&](const Index& at) {
      const std::int32_t wanted[] = {p[at].x, p[at].y, p[at].z, p[at].w};
      Index index = table.shape();
      for (int axis = 0; axis < rank; ++axis) {
        index[axis] = std::clamp<std::int64_t>(wanted[rank - 1 - axis], 0, table.shape()[axis] - 1);
      }
      return table[index];
    });
    r.check();
  });
}

TEST_CASE("a stencil may gather from the stream that it writes" * kOldestGl) {
  for_each_setup(3, [](const Device& device, Random& random) {
    const Words grid = random_words(device, random, random_shape(random, 2));
    const auto cell = [&](std::int64_t y, std::int64_t x) {
      return grid[{std::max<std::int64_t>(y, 0), std::clamp<std::int64_t>(x, 0, grid.shape()[1] - 1)}];
    };
    for (int step = 0; step < 2; ++step) {
      map_kernel("smear")(grid.stream(), grid.stream());
      grid.expect([&](const Index& at) {
        return cell(at[0], at[1] - 1) + 3 * cell(at[0], at[1] + 1) + 5 * cell(at[0] - 1, at[1]);
      });
    }
    grid.check();
  });
}

TEST_CASE("an output that is not written keeps its value" * kOldestGl) {
  for_each_setup(2, [](const Device& device, Random& random) {
    const Words a = random_words(device, random, random_shape(random));
    const Words r = random_words(device, random, a.shape());
    const bool keeps_odd = random.chance(0.5);
    map_kernel(keeps_odd ? "keep_odd" : "drop_odd")(a.stream(), r.stream());
    r.expect([&](const Index& at) { return (a[at] % 2 == 1) == keeps_odd ? a[at] : r[at]; });
    r.check();
  });
}

TEST_CASE("a launch over a region leaves the rest alone" * kOldestGl) {
  for_each_setup(1, [](const Device& device, Random& random) {
    const Words a(device, random_shape(random), random_word(random));
    const Words r(device, a.shape(), random_word(random));
    const Words region = r.random_view(random, shrink(random, a.shape()));
    const Index begin = region.stream().origin();
    Index end = begin;
    for (int axis = 0; axis < end.rank(); ++axis) {
      end[axis] += region.shape()[axis];
    }
    map_kernel("blend").over(begin, end)(1U, a.stream(), a.stream(), r.stream());
    region.expect([part = a.view(begin, region.shape())](const Index& at) { return part[at] * 4 + 1; });
    r.check();
  });
}

TEST_CASE("a kernel may have more outputs than draw buffers, one of them its input" * kOldestGl) {
  for_each_setup(1, [](const Device& device, Random& random) {
    const Shape shape = random_shape(random);
    std::vector<Words> outputs;
    outputs.reserve(10);
    for (int index = 0; index < 10; ++index) {
      outputs.emplace_back(device, shape, random_word(random));
    }
    const Words& a = outputs[1];
    std::vector<Argument> arguments{Argument::of(a.stream())};
    for (const Words& output : outputs) {
      arguments.push_back(Argument::of(output.stream()));
    }
    map_kernel("fan").call(arguments);
    outputs[0].expect([&](const Index& at) { return a[at]; });
    for (std::uint32_t index = 0; index < 10; ++index) {
      outputs[index].expect([&](const Index& at) { return outputs[0][at] + index; });
      outputs[index].check();
    }
  });
}

TEST_CASE("empty streams and empty views take part in calls and transfers" * kOldestGl) {
  for_each_setup(4, [](const Device& device, Random& random) {
    const Words full(device, random_shape(random), random_word(random));
    Shape shape = full.shape();
    shape[random.between(0, shape.rank() - 1)] = 0;
    const Words empty(device, shape, random_word(random));
    const Words view = full.random_view(random, shape);
    blend(1, empty, view, view);
    blend(1, view, view, empty);
    view.stream().copy_from(empty.stream());
    CHECK(view.stream().to_vector().empty());
    CHECK(empty.stream().size() == 0);
    full.check();
  });
}

TEST_CASE("a new stream holds zeros, also in storage that was used before" * kOldestGl) {
  for_each_setup(1, [](const Device& device, Random& random) {
    const Shape shape = random_shape(random);
    Words(device, shape, random_word(random)).check();
    const Stream<std::uint32_t> fresh = device.stream<std::uint32_t>(shape);
    const Stream<std::uint32_t> result = device.stream<std::uint32_t>(shape);
    map_kernel("blend")(5U, fresh, fresh, result);
    CHECK(result.to_vector() == std::vector<std::uint32_t>(result.size(), 5));
    CHECK(fresh.to_vector() == std::vector<std::uint32_t>(fresh.size()));
  });
}

TEST_CASE("fragment and compute take turns on the same streams" * kOldestGl) {
  for_each_setup(1, [](const Device& device, Random& random) {
    if (!is_gl(device) || !offers(device, "compute")) {
      return;
    }
    const Words r(device, random_shape(random), random_word(random));
    for (const char* backend : {"fragment", "compute", "compute", "fragment", "fragment", "compute"}) {
      map_kernel("blend").on(backend)(1U, r.stream(), r.stream(), r.stream());
      device.flush();
      r.expect([&](const Index& at) { return r[at] * 4 + 1; });
    }
    r.check();
  });
}
