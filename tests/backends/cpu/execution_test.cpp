#include <doctest/doctest.h>
#include <oneapi/tbb/global_control.h>

#include <algorithm>
#include <numeric>

#include "backends/cpu/driver.hpp"
#include "backends/cpu/machine.hpp"
#include "tests/backends/cpu/passes.hpp"
#include "tests/support/interpreter.hpp"
#include "tests/support/random.hpp"

namespace runnel::test {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

/// A kernel from an int input, slot 0, to a scatter array of ints, slot 1.
struct ScatterKernel {
  Value load_shared(Value index) { return build.emit(Op::kArrayLoad, Type::kInt, 0, 0, {index}); }
  void store_shared(Value index, Value value) {
    build.emit(Op::kArrayStore, Type::kVoid, 0, 0, {value, index});
  }
  void barrier() { build.emit(Op::kBarrier, Type::kVoid); }
  void scatter(Value index, Value value) { build.emit(Op::kScatter, Type::kVoid, target, 0, {value, index}); }
  Value atomic(Op op, ir::Atomic kind, Value index, Value a, Value b) {
    return build.emit({.op = op,
                       .type = Type::kInt,
                       .args = {a, b, index, ir::kNone, ir::kNone, ir::kNone},
                       .slot = op == Op::kScatterAtomic ? target : 0,
                       .bits = static_cast<std::uint64_t>(kind)});
  }

  std::vector<int> run(Driver& driver, const std::vector<int>& values) const {
    const HostStream stream = HostStream::row_of(values);
    return run_pass(driver, kernel, stream.extents, {stream, {stream.extents}})[target].values<int>();
  }

  ir::Kernel kernel;
  ir::Builder build{kernel};
  Value input = build.emit(Op::kInput, Type::kInt,
                           add_parameter(kernel, ParameterKind::kInput, ElementType::vector(Scalar::kInt32)));
  std::int32_t target =
      add_parameter(kernel, ParameterKind::kScatter, ElementType::vector(Scalar::kInt32), 1);
  Value x = build.emit(Op::kPosition, Type::kInt, ir::kDomain);
};

std::unique_ptr<Driver> native() { return cpu::open_driver(resolve_settings({.backend = Backend::kCpu})); }

TEST_CASE("a group scans its elements through shared memory and barriers in a loop") {
  for (const int size : {1, 13, 64}) {
    CAPTURE(size);
    ScatterKernel scan;
    ir::Builder& build = scan.build;
    scan.kernel.group_size = size;
    scan.kernel.arrays = {{Type::kInt, size, true}};
    const Value local = build.emit(Op::kLocalId, Type::kInt);
    const std::int32_t total = build.variable(Type::kInt);
    const std::int32_t reach = build.variable(Type::kInt);
    build.store(total, scan.input);
    build.store(reach, build.integer(1));
    // True for all, but not visibly so: the barriers are inside a masked block.
    build.begin_if(build.less(build.integer(-1000), scan.input));
    build.begin_loop();
    build.loop_while(build.less(build.load(reach), build.integer(size)));
    scan.store_shared(local, build.load(total));
    scan.barrier();
    build.begin_if(build.op(Op::kLe, build.load(reach), local));
    build.store(total, build.add(build.load(total), scan.load_shared(build.sub(local, build.load(reach)))));
    build.end_if();
    scan.barrier();
    build.store(reach, build.mul(build.load(reach), build.integer(2)));
    build.end_loop();
    build.begin_else();
    build.store(total, build.integer(0));
    build.end_if();
    scan.scatter(scan.x, build.add(build.load(total), build.op(Op::kDiv, scan.x, build.integer(size))));

    const std::vector<int> values = random_values(size * 300, 3, -99, 99);
    std::vector<int> expected(values.size());
    for (int first = 0; first < static_cast<int>(values.size()); first += size) {
      std::inclusive_scan(&values[first], &values[first] + size, &expected[first], std::plus(), first / size);
    }
    CHECK(scan.run(*make_interpreter(), values) == expected);
    for_each_machine([&](Driver& driver) { CHECK(scan.run(driver, values) == expected); });
  }
}

TEST_CASE_FIXTURE(ScatterKernel, "atomics from all threads lose no update") {
  atomic(Op::kScatterAtomic, ir::Atomic::kAdd, build.op(Op::kRem, input, build.integer(8)), x, x);
  atomic(Op::kScatterAtomic, ir::Atomic::kXor, build.integer(8), input, input);
  atomic(Op::kScatterAtomic, ir::Atomic::kMin, build.integer(9), input, input);
  atomic(Op::kScatterAtomic, ir::Atomic::kMax, build.integer(10), input, input);
  // Exactly one element finds the zero, and counts itself.
  const Value old = atomic(Op::kScatterAtomic, ir::Atomic::kCompareSwap, build.integer(11), build.integer(7),
                           build.integer(0));
  build.begin_if(build.equal(old, build.integer(0)));
  atomic(Op::kScatterAtomic, ir::Atomic::kAdd, build.integer(12), build.integer(1), x);
  build.end_if();
  const std::vector<int> values = random_values<int>(200'003, 4);
  const std::vector<int> expected = run(*make_interpreter(), values);
  CHECK(expected[9] == *std::min_element(values.begin(), values.end()));
  CHECK(expected[12] == 1);
  for_each_machine([&](Driver& driver) { CHECK(run(driver, values) == expected); });
}

TEST_CASE_FIXTURE(ScatterKernel, "shared atomics count within each group, and drop indices out of range") {
  kernel.group_size = 20;
  kernel.arrays = {{Type::kInt, 20, true}};
  const Value local = build.emit(Op::kLocalId, Type::kInt);
  store_shared(local, build.integer(0));
  barrier();
  atomic(Op::kArrayAtomic, ir::Atomic::kAdd, input, build.integer(1), input);
  barrier();
  scatter(x, load_shared(local));
  const std::vector<int> values = random_values(200, 5, -5, 25);
  CHECK(run(*native(), values) == run(*make_interpreter(), values));
}

TEST_CASE_FIXTURE(ScatterKernel,
                  "a loop that no element enters does not run, nor one for lanes past the end") {
  const auto count_until = [&](Value goal, std::int32_t step) {
    const std::int32_t counter = build.variable(Type::kInt);
    build.store(counter, build.integer(step));
    build.begin_loop();
    build.loop_while(build.op(Op::kNe, build.load(counter), goal));
    build.store(counter, build.add(build.load(counter), build.integer(2)));
    build.end_loop();
    scatter(x, build.load(counter));
  };
  count_until(input, 1);  // never ends for an even input, such as a zero past the end
  build.begin_if(build.less(input, build.integer(0)));
  count_until(build.integer(1), 2);  // never ends at all
  build.end_if();
  const std::vector<int> values{1, 9, 5};
  CHECK(run(*native(), values) == values);
}

TEST_CASE_FIXTURE(ScatterKernel, "a private array far larger than a thread's stack starts as zeros") {
  kernel.arrays = {{Type::kInt, 300'000}};
  build.emit(Op::kArrayStore, Type::kVoid, 0, 0, {x, input});
  scatter(x, build.add(load_shared(input), load_shared(build.integer(299'999))));
  std::vector<int> values = random_values(70, 6, -100'000, 400'000);
  values[0] = values[5] = 299'999;
  CHECK(run(*native(), values) == run(*make_interpreter(), values));
}

TEST_CASE("a large output with rows at every alignment is the same on one thread and on all") {
  ir::Kernel kernel;
  ir::Builder build(kernel);
  const auto position = [&](int axis) { return build.emit(Op::kPosition, Type::kInt, ir::kDomain, axis); };
  const Coordinates domain{1003, 7, 5, 61};
  Value number = build.integer(0);
  for (int axis = kMaxRank - 1; axis >= 0; --axis) {
    number = build.add(build.mul(number, build.integer(domain[axis])), position(axis));
  }
  build.emit(Op::kOutput, Type::kVoid,
             add_parameter(kernel, ParameterKind::kOutput, ElementType::vector(Scalar::kInt32)), 0, {number});
  std::vector<int> expected(volume(domain));
  std::iota(expected.begin(), expected.end(), 0);
  cpu::Machine without_cache = cpu::host_machine();
  without_cache.cache_bytes = 0;
  const auto driver = cpu::open_driver(resolve_settings({.backend = Backend::kCpu}), without_cache);
  for (const std::size_t threads : {1, 64}) {
    const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
    CHECK(run_pass(*driver, kernel, domain, {{domain}})[0].values<int>() == expected);
  }
}

}  // namespace
}  // namespace runnel::test
