#include "backends/gl/run/work_rate.hpp"

#include <algorithm>
#include <chrono>

#include "backends/gl/run/pass_program.hpp"
#include "runtime/backend/pool.hpp"
#include "runtime/plan/pass_kernel.hpp"

namespace runnel::gl {
namespace {

/// Enough to fill a large GPU.
constexpr Coordinates kRateDomain{512, 512, 1, 1};
/// The last stays within the default bound on a submission.
constexpr std::uint64_t kRateTrips[] = {1, 1, 8, 64, 384, 384};
constexpr std::chrono::duration<double> kLongEnoughToRate{0.002};

/// Squares a number over and over, which no compiler can cut short.
ir::Kernel squaring_kernel() {
  constexpr int kSquarings = 16;
  ir::Kernel kernel{.signature = {.name = "measure the rate"}};
  const std::int32_t trips =
      declare(kernel, "trips", ParameterKind::kConstant, ElementType::vector(Scalar::kInt32));
  const std::int32_t result =
      declare(kernel, "result", ParameterKind::kOutput, ElementType::vector(Scalar::kInt32));
  ir::Builder b(kernel);
  const std::int32_t trip = b.variable(ir::Type::kInt);
  const std::int32_t number = b.variable(ir::Type::kInt);
  const Place own = own_place(b);
  b.store(trip, b.integer(0));
  b.store(number, b.add(own[0], own[1]));
  b.begin_loop();
  b.loop_while(b.less(b.load(trip), read_constant(b, trips, 0)));
  for (int i = 0; i < kSquarings; ++i) {
    b.store(number, b.add(b.mul(b.load(number), b.load(number)), own[0]));
  }
  b.store(trip, b.add(b.load(trip), b.integer(1)));
  b.end_loop();
  write_output(b, result, 0, b.load(number));
  return PassKernel(kernel).code;
}

}  // namespace

double measure_work_rate(GlDriver& driver, const StageRunner& stage, Pool& pool) {
  const ir::Kernel kernel = squaring_kernel();
  PassProgram program(driver, stage, kernel);
  const Storage storage = program.placement().storage;
  const Pool::Loan result = pool.take(make_layout(storage, driver.slab_limits(storage), kRateDomain, 4, 1));
  const Binding bindings[] = {{}, {result.get(), {.extents = kRateDomain}}};
  double rate = 0;
  driver.wait();
  for (const std::uint64_t& trips : kRateTrips) {
    const auto start = std::chrono::steady_clock::now();
    program.run({.domain = kRateDomain, .bindings = bindings, .constants = {&trips, 1}, .pool = &pool});
    driver.wait();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    const double work = ir::forecast_work(kernel, {&trips, 1}, ir::positions_in(kRateDomain)) *
                        static_cast<double>(volume(kRateDomain));
    rate = std::max(rate, work / taken.count());
    const bool has_compiled = &trips == kRateTrips;
    if (!has_compiled && taken > kLongEnoughToRate) {
      break;
    }
  }
  return rate;
}

}  // namespace runnel::gl
