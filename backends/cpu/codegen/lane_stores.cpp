#include "backends/cpu/codegen/lane_stores.hpp"

#include <fmt/format.h>

#include "backends/cpu/codegen/arithmetic.hpp"
#include "runtime/ir/recipes/atomics.hpp"

namespace runnel::cpu {
namespace {

using ir::Atomic;

Term updated(Function& f, Atomic atomic, ir::Type type, const Term& old, const Term& given) {
  if (atomic == Atomic::kExchange) {
    return given;
  }
  const ir::Op op = ir::operation_of(atomic);
  if (op == ir::Op::kMin || op == ir::Op::kMax) {
    return write_extreme(f, op, type, old, given);
  }
  return f.binary(ir::is_real(type) ? "fadd" : ir::name_of(op), old, given);
}

/// On integers. Gives what was there.
Term compare_and_swap(Function& f, const Term& place, const Term& expected, const Term& wanted) {
  const Term pair = f.instruction(wanted.form, fmt::format("cmpxchg {}, {}, {} monotonic monotonic",
                                                           place.text(), expected.text(), wanted.text()));
  return f.instruction(wanted.form,
                       fmt::format("extractvalue {{{}, i1}} {}, 0", wanted.form.text(), pair.name));
}

Term update_real_atomically(Function& f, Atomic atomic, ir::Type type, const Term& place, const Term& given) {
  const Form bits = given.form.integers(given.form.bits);
  const Term guess = f.variable(bits);
  const Label again = f.label();
  const Label done = f.label();
  f.store(f.load(bits, place), guess);
  f.jump(again);
  f.begin(again);
  const Term expected = f.load(bits, guess);
  Term old = f.bitcast(expected, given.form);
  const Term seen =
      compare_and_swap(f, place, expected, f.bitcast(updated(f, atomic, type, old, given), bits));
  f.store(seen, guess);
  f.branch(f.compare("eq", seen, expected), done, again, Function::Odds::kLikely);
  f.begin(done);
  return old;
}

Term update_one(Function& f, const LaneStores& stores, Atomic atomic, const Term& place, const Term& given) {
  if (!stores.is_shared_by_threads) {
    Term old = f.load(given.form, place);
    f.store(updated(f, atomic, stores.type, old, given), place);
    return old;
  }
  if (ir::is_real(stores.type)) {
    return update_real_atomically(f, atomic, stores.type, place, given);
  }
  const bool is_unsigned_extreme =
      stores.type == ir::Type::kUint && (atomic == Atomic::kMin || atomic == Atomic::kMax);
  const std::string_view name = atomic == Atomic::kExchange ? "xchg" : ir::name_of(ir::operation_of(atomic));
  return f.instruction(given.form,
                       fmt::format("atomicrmw {}{} {}, {} monotonic", is_unsigned_extreme ? "u" : "", name,
                                   place.text(), given.text()));
}

Term as_stored(Function& f, const Term& value, int bits) {
  return f.cast(bits < value.form.bits ? "trunc" : "bitcast", value, value.form.integers(bits));
}

}  // namespace

Term write_lanes(Function& f, const LaneStores& stores) {
  const Term pending = f.variable(kInt64);
  const Term bits = f.cast("zext", f.lane_bits(stores.mask), kInt64);
  const auto spilled = [&](const Term& vector) {
    Term memory = f.variable(vector.form);
    f.store(vector, memory);
    return memory;
  };
  const Term offsets = spilled(stores.offsets);
  const Term values = spilled(stores.values);
  const Term expected = stores.atomic == Atomic::kCompareSwap ? spilled(stores.expected) : Term();
  const Term results =
      stores.atomic && stores.gives_old_values ? spilled(f.constant(stores.values.form, 0)) : Term();
  const Label again = f.label();
  const Label done = f.label();
  f.store(bits, pending);
  f.branch(f.compare("ne", bits, f.constant(kInt64, 0)), again, done);
  f.begin(again);
  const Term left = f.load(kInt64, pending);
  const Term lane = f.intrinsic("cttz", {left, {{.bits = 1}, "true"}});
  const auto item = [&](const Term& memory, Form form) {
    return f.offset(memory, f.binary("mul", lane, form.bits / 8));
  };
  const Form scalar = stores.values.form.times(0);
  const Term place =
      f.offset(stores.base, f.load(stores.offsets.form.times(0), item(offsets, stores.offsets.form)));
  const Term value = f.load(scalar, item(values, scalar));
  Term old;
  if (!stores.atomic) {
    f.store(as_stored(f, value, stores.stored_bits), place);
  } else if (stores.atomic == Atomic::kCompareSwap) {
    const Term compared = as_stored(f, f.load(scalar, item(expected, scalar)), stores.stored_bits);
    const Term seen = compare_and_swap(f, place, compared, as_stored(f, value, stores.stored_bits));
    old = f.cast(seen.form.bits < scalar.bits ? "zext" : "bitcast", seen, scalar);
  } else {
    old = update_one(f, stores, *stores.atomic, place, value);
  }
  if (!results.name.empty()) {
    f.store(old, item(results, scalar));
  }
  const Term rest = f.binary("and", left, f.binary("add", left, -1));
  f.store(rest, pending);
  f.branch(f.compare("ne", rest, f.constant(kInt64, 0)), again, done);
  f.begin(done);
  return results.name.empty() ? f.constant(stores.values.form, 0) : f.load(stores.values.form, results);
}

}  // namespace runnel::cpu
