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

/// The lanes' values in memory, from where scalar code takes them.
class LaneWriter {
 public:
  LaneWriter(Function& f, const LaneStores& stores) : f_(f), stores_(stores) {}

  Term run() {
    constexpr int kMostUnrolled = 16;
    const int lanes = form_.lanes;
    const bool is_short = !stores_.atomic || (!stores_.is_shared_by_threads && expected_.name.empty());
    if (is_short && lanes <= kMostUnrolled) {
      const auto write_all = [&] {
        for (int lane = 0; lane < lanes; ++lane) {
          write(f_.constant(kInt64, lane));
        }
      };
      f_.if_else(f_.all(stores_.mask), Function::Odds::kLikely, write_all, [&] { write_active(); });
    } else {
      write_active();
    }
    return results_.name.empty() ? f_.constant(form_, 0) : f_.load(form_, results_);
  }

 private:
  Term spilled(const Term& vector) {
    Term memory = f_.variable(vector.form);
    f_.store(vector, memory);
    return memory;
  }

  void write_active() {
    const Term pending = f_.variable(kInt64);
    const Term bits = f_.cast("zext", f_.lane_bits(stores_.mask), kInt64);
    const Label again = f_.label();
    const Label done = f_.label();
    f_.store(bits, pending);
    f_.branch(f_.compare("ne", bits, f_.constant(kInt64, 0)), again, done);
    f_.begin(again);
    const Term left = f_.load(kInt64, pending);
    write(f_.intrinsic("cttz", {left, {{.bits = 1}, "true"}}));
    const Term rest = f_.binary("and", left, f_.binary("add", left, -1));
    f_.store(rest, pending);
    f_.branch(f_.compare("ne", rest, f_.constant(kInt64, 0)), again, done);
    f_.begin(done);
  }

  void write(const Term& lane) {
    const auto item = [&](const Term& memory, Form form) {
      return f_.offset(memory, f_.binary("mul", lane, form.bits / 8));
    };
    const Form scalar = form_.times(0);
    const Form offset = stores_.offsets.form.times(0);
    const Term place = f_.offset(stores_.base, f_.load(offset, item(offsets_, offset)));
    const Term value = values_.name.empty() ? stores_.values : f_.load(scalar, item(values_, scalar));
    Term old;
    if (!stores_.atomic) {
      f_.store(as_stored(f_, value, stores_.stored_bits), place);
    } else if (stores_.atomic == Atomic::kCompareSwap) {
      const Term compared = as_stored(f_, f_.load(scalar, item(expected_, scalar)), stores_.stored_bits);
      const Term seen = compare_and_swap(f_, place, compared, as_stored(f_, value, stores_.stored_bits));
      old = f_.cast(seen.form.bits < scalar.bits ? "zext" : "bitcast", seen, scalar);
    } else {
      old = update_one(f_, stores_, *stores_.atomic, place, value);
    }
    if (!results_.name.empty()) {
      f_.store(old, item(results_, scalar));
    }
  }

  Function& f_;
  const LaneStores& stores_;
  Form form_ = stores_.values.form.times(stores_.mask.form.lanes);
  Term offsets_ = spilled(stores_.offsets);
  Term values_ = stores_.values.form == form_ ? spilled(stores_.values) : Term();
  Term expected_ = stores_.atomic == Atomic::kCompareSwap ? spilled(stores_.expected) : Term();
  Term results_ = stores_.atomic && stores_.gives_old_values ? spilled(f_.constant(form_, 0)) : Term();
};

}  // namespace

Term write_lanes(Function& f, const LaneStores& stores) { return LaneWriter(f, stores).run(); }

}  // namespace runnel::cpu
