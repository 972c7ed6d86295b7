#include "backends/cpu/codegen/function.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>
#include <utility>

#include "backends/cpu/abi.hpp"

namespace runnel::cpu {

std::string Form::text() const {
  std::string scalar = kind == Kind::kPointer ? "ptr" : fmt::format("i{}", bits);
  if (kind == Kind::kReal) {
    scalar = bits == 64 ? "double" : "float";
  }
  return lanes > 0 ? fmt::format("<{} x {}>", lanes, scalar) : scalar;
}

std::string Form::suffix() const {
  const std::string scalar =
      kind == Kind::kPointer ? "p0" : fmt::format("{}{}", kind == Kind::kReal ? 'f' : 'i', bits);
  return lanes > 0 ? fmt::format("v{}{}", lanes, scalar) : scalar;
}

Term Function::constant(Form form, std::int64_t bits) {
  const Term whole{Form{.bits = form.bits},
                   std::to_string(form.bits == 32 ? static_cast<std::int32_t>(bits) : bits)};
  if (form.kind == Form::Kind::kInteger && form.lanes > 0) {
    return {form, fmt::format("<{}>", fmt::join(std::vector(form.lanes, whole.text()), ", "))};
  }
  return splat(bitcast(whole, form.times(0)), form.lanes);
}

Term Function::list(const std::vector<int>& numbers) {
  return {kInt32.times(static_cast<int>(numbers.size())),
          fmt::format("<i32 {}>", fmt::join(numbers, ", i32 "))};
}

Term Function::ramp(int lanes, std::int32_t step) {
  std::vector<int> numbers(lanes);
  for (int lane = 0; lane < lanes; ++lane) {
    numbers[lane] = static_cast<std::int32_t>(std::int64_t{lane} * step);
  }
  return list(numbers);
}

void Function::line(std::string_view text) { body_.append("  ").append(text).push_back('\n'); }

Term Function::instruction(Form result, const std::string& text) {
  Term term = new_term(result);
  line(term.name + " = " + text);
  return term;
}

Term Function::binary(std::string_view op, const Term& a, const Term& b) {
  return instruction(a.form, fmt::format("{} {}, {}", op, a.text(), b.name));
}

Term Function::cast(std::string_view op, const Term& a, Form to) {
  return a.form == to ? a : instruction(to, fmt::format("{} {} to {}", op, a.text(), to.text()));
}

Term Function::call(Form result, const std::string& name, const Terms& arguments) {
  std::vector<std::string> forms;
  std::vector<std::string> texts;
  for (const Term& argument : arguments) {
    forms.push_back(argument.form.text());
    texts.push_back(argument.text());
  }
  declarations_.insert(fmt::format("declare {} @{}({})\n", result.text(), name, fmt::join(forms, ", ")));
  return instruction(result, fmt::format("call {} @{}({})", result.text(), name, fmt::join(texts, ", ")));
}

Term Function::intrinsic(std::string_view name, const Terms& arguments) {
  return call(arguments[0].form, fmt::format("llvm.{}.{}", name, arguments[0].form.suffix()), arguments);
}

Term Function::compare(std::string_view predicate, const Term& a, const Term& b) {
  const std::string_view op = a.form.kind == Form::Kind::kReal ? "fcmp" : "icmp";
  return from_truth(
      instruction(a.form.integers(1), fmt::format("{} {} {}, {}", op, predicate, a.text(), b.name)));
}

Term Function::from_truth(const Term& bit) {
  Term condition = cast("sext", bit, bit.form.integers(32));
  condition.truth = bit.name;
  return condition;
}

Term Function::logic(std::string_view op, const Term& a, const Term& b) {
  if (!has_mask_registers_ || a.form.lanes == 0) {
    return binary(op, a, b);
  }
  const Term first = truth(a);
  return from_truth(binary(op, first, truth(b)));
}

Term Function::truth(const Term& condition) {
  return {condition.form.integers(1), condition.truth.empty()
                                          ? compare("slt", condition, constant(condition.form, 0)).truth
                                          : condition.truth};
}

Term Function::select(const Term& condition, const Term& yes, const Term& no) {
  return instruction(yes.form,
                     fmt::format("select {}, {}, {}", truth(condition).text(), yes.text(), no.text()));
}

Term Function::lane_bits(const Term& condition) {
  return bitcast(truth(condition), {.bits = condition.form.lanes});
}

Term Function::any(const Term& condition) {
  Term folded = condition;
  while (!has_mask_registers_ &&
         folded.form.lanes > 8) {  // Cheaper than narrowing the lanes of several registers.
    const int half = folded.form.lanes / 2;
    const Term low = shuffle(folded, folded, half, [](int lane) { return lane; });
    folded = binary("or", low, shuffle(folded, folded, half, [&](int lane) { return half + lane; }));
  }
  const Term bits = lane_bits(folded);
  return compare("ne", bits, constant(bits.form, 0));
}

Term Function::all(const Term& condition) {
  const Term bits = lane_bits(condition);
  return compare("eq", bits, constant(bits.form, -1));
}

Term Function::splat(const Term& a, int lanes) {
  if (a.form.lanes == lanes) {
    return a;
  }
  const Form form = a.form.times(lanes);
  const Term first =
      instruction(form, fmt::format("insertelement {} poison, {}, i32 0", form.text(), a.text()));
  return instruction(form, fmt::format("shufflevector {}, {} poison, <{} x i32> zeroinitializer",
                                       first.text(), form.text(), lanes));
}

Term Function::shuffle(const Term& a, const Term& b, int lanes, const std::function<int(int)>& pick) {
  std::vector<int> picks(lanes);
  for (int lane = 0; lane < lanes; ++lane) {
    picks[lane] = pick(lane);
  }
  return instruction(a.form.times(lanes),
                     fmt::format("shufflevector {}, {}, {}", a.text(), b.text(), list(picks).text()));
}

Term Function::concatenate(Terms vectors) {
  for (std::size_t count = vectors.size() / 2; count > 0; count /= 2) {
    for (std::size_t i = 0; i < count; ++i) {
      vectors[i] = shuffle(vectors[2 * i], vectors[2 * i + 1], 2 * vectors[2 * i].form.lanes,
                           [](int lane) { return lane; });
    }
  }
  return vectors[0];
}

Term Function::extract(const Term& vector, int lane) {
  return instruction(vector.form.times(0), fmt::format("extractelement {}, i32 {}", vector.text(), lane));
}

Term Function::offset(const Term& pointer, const Term& bytes) {
  return instruction(kPointer.times(bytes.form.lanes),
                     fmt::format("getelementptr i8, {}, {}", pointer.text(), bytes.text()));
}

Term Function::load(Form form, const Term& pointer, std::string_view metadata) {
  return instruction(form, fmt::format("load {}, {}, align 1{}", form.text(), pointer.text(), metadata));
}

void Function::store(const Term& value, const Term& pointer, bool bypasses_cache) {
  const int alignment = bypasses_cache ? std::min(value.form.bytes() & -value.form.bytes(), 32) : 1;
  line(fmt::format("store {}, {}, align {}{}", value.text(), pointer.text(), alignment,
                   bypasses_cache ? ", !nontemporal !{i32 1}" : ""));
}

void Function::store_part(const Term& elements, int size, const Term& pointer, const Term& count) {
  const int unit = std::gcd(size, elements.form.bits / 8);
  const int lanes = elements.form.bytes() / unit;
  const Term vector = bitcast(elements, {.bits = 8 * unit, .lanes = lanes});
  const Term mask = truth(compare("slt", ramp(lanes), splat(binary("mul", count, size / unit), lanes)));
  const std::string name = fmt::format("llvm.masked.store.{}.p0", vector.form.suffix());
  declarations_.insert(
      fmt::format("declare void @{}({}, ptr, i32, {})\n", name, vector.form.text(), mask.form.text()));
  line(fmt::format("call void @{}({}, {}, i32 1, {})", name, vector.text(), pointer.text(), mask.text()));
}

void Function::copy_bytes(const Term& to, const Term& from, const Term& count) {
  call(kPointer, "memcpy", {to, from, cast("sext", count, kInt64)});
}

void Function::clear_bytes(const Term& to, std::int64_t count) {
  declarations_.insert("declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)\n");
  line(fmt::format("call void @llvm.memset.p0.i64({}, i8 0, i64 {}, i1 false)", to.text(), count));
}

Term Function::variable(Form form) {
  Term pointer = new_term(kPointer);
  start_ += fmt::format("  {} = alloca {}\n", pointer.name, form.text());
  return pointer;
}

Term Function::argument(std::string_view name, std::size_t at, Form form) {
  const auto [known, is_new] = arguments_.try_emplace({std::string(name), at});
  if (is_new) {
    start_.swap(body_);
    known->second =
        load(form, offset({kPointer, fmt::format("%{}", name)}, static_cast<std::int64_t>(at)), kUnchanging);
    start_.swap(body_);
  }
  return known->second;
}

std::int64_t Function::reserve(std::int64_t bytes) {
  return std::exchange(workspace_bytes_,
                       workspace_bytes_ + (bytes + kCacheLine - 1) / kCacheLine * kCacheLine);
}

void Function::jump(const Label& to) { line("br label %" + to); }

void Function::branch(const Term& condition, const Label& yes, const Label& no, Odds odds) {
  const std::string weights = odds == Odds::kEven
                                  ? ""
                                  : fmt::format(", !prof !{{!\"branch_weights\", i32 {}, i32 100}}",
                                                odds == Odds::kLikely ? 10000 : 1);
  line(fmt::format("br {}, label %{}, label %{}{}", truth(condition).text(), yes, no, weights));
}

void Function::begin(const Label& block) { body_.append(block).append(":\n"); }

void Function::if_else(const Term& condition, Odds odds, const std::function<void()>& yes,
                       const std::function<void()>& no) {
  const Label first = label();
  const Label second = label();
  const Label end = label();
  branch(condition, first, second, odds);
  begin(first);
  yes();
  jump(end);
  begin(second);
  if (no) {
    no();
  }
  jump(end);
  begin(end);
}

Terms Function::either(const Term& condition, const std::function<Terms()>& likely,
                       const std::function<Terms()>& otherwise) {
  Terms results;
  Terms homes;
  const auto keep = [&](const std::function<Terms()>& arm) {
    results = arm();
    for (std::size_t i = 0; i < results.size(); ++i) {
      store(results[i], i < homes.size() ? homes[i] : homes.emplace_back(variable(results[i].form)));
    }
  };
  if_else(
      condition, Odds::kLikely, [&] { keep(likely); }, [&] { keep(otherwise); });
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i] = load(results[i].form, homes[i]);
  }
  return results;
}

void Function::count(const Term& first, const Term& end, int step,
                     const std::function<void(const Term&)>& body) {
  const Term counter = variable(kInt32);
  const Label again = label();
  const Label done = label();
  store(first, counter);
  branch(compare("slt", first, end), again, done, Odds::kLikely);
  begin(again);
  const Term now = load(kInt32, counter);
  body(now);
  const Term next = binary("add nsw", now, step);
  store(next, counter);
  branch(compare("slt", next, end), again, done, Odds::kLikely);
  begin(done);
}

Term Function::call_subroutine(const std::string& name, const Terms& arguments,
                               const std::function<Term(Function&, const Terms&)>& write) {
  const auto listed = [](const Terms& terms) {
    std::string text;
    for (const Term& term : terms) {
      text += (text.empty() ? "" : ", ") + term.text();
    }
    return text;
  };
  const Form form = arguments[0].form;
  if (std::string& definition = subroutines_[name]; definition.empty()) {
    Function inner(has_mask_registers_);
    Terms parameters;
    for (const Term& argument : arguments) {
      parameters.push_back(inner.new_term(argument.form));
    }
    const Term result = write(inner, parameters);
    definition = fmt::format("define internal fastcc {} @{}({}) nounwind {{\n{}{}  ret {}\n}}\n", form.text(),
                             name, listed(parameters), inner.start_, inner.body_, result.text());
    declarations_.merge(inner.declarations_);
  }
  return instruction(form, fmt::format("call fastcc {} @{}({})", form.text(), name, listed(arguments)));
}

std::string Function::text() const {
  std::string others = fmt::format("{}", fmt::join(declarations_, ""));
  for (const auto& [name, definition] : subroutines_) {
    others += definition;
  }
  return fmt::format(
      "define void @entry(ptr noalias %views, ptr noalias %constants, ptr noalias %workspace, ptr noalias "
      "%span) nounwind {{\n{}{}  ret void\n}}\n{}",
      start_, body_, others);
}

}  // namespace runnel::cpu
