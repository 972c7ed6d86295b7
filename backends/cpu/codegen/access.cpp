#include "backends/cpu/codegen/access.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "backends/cpu/abi.hpp"
#include "backends/cpu/codegen/lane_stores.hpp"

namespace runnel::cpu {
namespace {

using ir::Op;
using ir::Value;

Term view_field(Function& f, std::int32_t slot, std::size_t field, int axis, Form form) {
  return f.argument("views", slot * sizeof(View) + field + static_cast<std::size_t>(axis * form.bytes()),
                    form);
}

Term view_stride(Function& f, std::int32_t slot, std::uint32_t size, int axis) {
  return axis == 0 ? f.constant(kInt64, size) : view_field(f, slot, offsetof(View, stride), axis, kInt64);
}

Term may_start_run(Function& f, std::int32_t slot, const Term& element) {
  return f.compare("ult", element, view_field(f, slot, offsetof(View, runs_end), 0, kPointer));
}

/// Whether an index is one with a stride but for a clamp or a wrap, and so mostly still has one.
bool is_mostly_consecutive(const ir::Kernel& kernel, const ir::Divergence& divergence, Value index,
                           int depth = 4) {
  const Op op = kernel[index].op;
  const bool may_pass_on = op == Op::kMin || op == Op::kMax || op == Op::kRem || op == Op::kSelect ||
                           op == Op::kAbs || op == Op::kAnd || op == Op::kBitcast || op == Op::kAdd;
  if (divergence.stride(index) || depth == 0 || !may_pass_on) {
    return divergence.stride(index) == 1;
  }
  const auto operands = kernel[index].operands().subspan(op == Op::kSelect ? 1 : 0);
  return std::ranges::all_of(operands, [&](Value operand) {
    return divergence.is_uniform(operand) || is_mostly_consecutive(kernel, divergence, operand, depth - 1);
  });
}

}  // namespace

Term view_first(Function& f, std::int32_t slot, int axis) {
  return view_field(f, slot, offsetof(View, first), axis, kInt32);
}
Term view_last(Function& f, std::int32_t slot, int axis) {
  return view_field(f, slot, offsetof(View, last), axis, kInt32);
}

Term element_address(Function& f, std::int32_t slot, std::uint32_t size, std::span<const Term> position) {
  Term address = view_field(f, slot, offsetof(View, data), 0, kPointer);
  for (auto axis = static_cast<int>(position.size()); axis-- > 0;) {
    address = f.offset(
        address, f.binary("mul", f.cast("sext", position[axis], kInt64), view_stride(f, slot, size, axis)));
  }
  return address;
}

Access::Access(Function& f, const ir::Kernel& kernel, const Step& step, Values& values,
               const Assumptions& assumptions, std::span<const std::int64_t> shared)
    : f_(f),
      kernel_(kernel),
      step_(step),
      values_(values),
      assumptions_(assumptions),
      is_used_(kernel.code.size()) {
  for (std::size_t slot = 0; slot < kernel.arrays.size(); ++slot) {
    const ir::Array& array = kernel.arrays[slot];
    array_offsets_.push_back(array.shared ? shared[slot] : values.reserve(array.bytes() * step.lanes));
  }
  std::map<std::tuple<Op, std::int32_t, std::array<Value, ir::kMaxOperands>>, Value> open;
  for (Value at = 0; at < std::ssize(kernel.code); ++at) {
    const ir::Instruction& instruction = kernel[at];
    for (const Value operand : instruction.operands()) {
      is_used_[operand] = true;
    }
    if (instruction.op == Op::kInput || instruction.op == Op::kGather) {
      auto place = instruction.args;
      place[0] = row_width(instruction) > 0 ? ir::kNone : place[0];
      read_together_[open.try_emplace({instruction.op, instruction.slot, place}, at).first->second].push_back(
          at);
    } else if (instruction.op == Op::kArrayLoad || instruction.op == Op::kScatterAtomic) {
      read_together_[at] = {at};
    } else if (ir::has(instruction.op, ir::kMarker) || instruction.op == Op::kBarrier) {
      open.clear();
    }
  }
}

void Access::clear_private_arrays() {
  for (std::size_t slot = 0; slot < kernel_.arrays.size(); ++slot) {
    if (!kernel_.arrays[slot].shared) {
      f_.clear_bytes(values_.own_memory(array_offsets_[slot]), kernel_.arrays[slot].bytes() * step_.lanes);
    }
  }
}

std::int32_t Access::row_width(const ir::Instruction& access) const {
  const bool picks_column = access.op == Op::kGather && access.slot < std::ssize(assumptions_.row_widths) &&
                            kernel_[access.args[0]].op == Op::kConstant;
  return picks_column ? assumptions_.row_widths[access.slot] : 0;
}

Access::Grid Access::grid_of(const ir::Instruction& access) {
  if (ir::names_array(access.op)) {
    const ir::Array& array = kernel_.arrays[access.slot];
    const auto size = static_cast<std::uint32_t>(Form::of(array.type).bytes());
    return {f_.workspace(array_offsets_[access.slot]),
            size,
            {f_.constant(kInt32, 0)},
            {f_.constant(kInt32, array.length - 1)},
            {f_.constant(kInt64, size)}};
  }
  const Parameter& parameter = kernel_.parameters()[access.slot];
  const std::int32_t width = row_width(access);
  Grid grid{element_address(f_, access.slot, 0, {}), parameter.type.size * std::max(width, 1)};
  for (int axis = width > 0 ? 1 : 0; axis < parameter.rank; ++axis) {
    grid.first.push_back(view_first(f_, access.slot, axis));
    grid.last.push_back(view_last(f_, access.slot, axis));
    grid.stride.push_back(view_stride(f_, access.slot, grid.size, grid.stride.empty() ? 0 : axis));
  }
  return grid;
}

Component Access::component_of(const ir::Instruction& access) const {
  if (!ir::names_array(access.op)) {
    const ElementType& element = kernel_.parameters()[access.slot].type;
    Component component = element.components[access.component];
    if (const std::int32_t width = row_width(access); width > 0) {
      component.offset +=
          element.size * std::clamp(static_cast<std::int32_t>(kernel_[access.args[0]].bits), 0, width - 1);
    }
    return component;
  }
  const ir::Type type = kernel_.arrays[access.slot].type;
  const Scalar real = type == ir::Type::kFloat ? Scalar::kFloat : Scalar::kDouble;
  return {ir::is_real(type) ? real : Scalar::kUint32};
}

std::span<const Value> Access::indices_of(const ir::Instruction& access) const {
  return access.operands().last(ir::names_array(access.op) ? 1
                                                           : kernel_.parameters()[access.slot].rank -
                                                                 (row_width(access) > 0 ? 1 : 0));
}

Term Access::clamped(const Grid& grid, std::size_t axis, const Term& index) {
  const Term above = f_.intrinsic("smax", {index, f_.splat(grid.first[axis], index.form.lanes)});
  return f_.intrinsic("smin", {above, f_.splat(grid.last[axis], index.form.lanes)});
}

Term Access::offsets_along(const Grid& grid, std::size_t axis, const Term& index) {
  const Form form = index.form.integers(index.form.lanes > 0 && assumptions_.has_plain_streams ? 32 : 64);
  const Term stride = f_.splat(f_.cast("trunc", grid.stride[axis], form.times(0)), form.lanes);
  return f_.binary("mul", f_.cast("sext", index, form), stride);
}

Terms Access::read_input(std::int32_t slot, std::span<const Component> components) {
  const std::uint32_t size = kernel_.parameters()[slot].type.size;
  const Term first = element_address(f_, slot, size, step_.position);
  const auto run = [&] { return read_run(f_, first, step_.lanes, size, components); };
  const auto scattered = [&] {
    Term lanes = Function::ramp(step_.lanes);
    if (step_.count) {
      lanes = f_.intrinsic("smin", {lanes, f_.splat(f_.binary("sub", *step_.count, 1), step_.lanes)});
    }
    return read_scattered(f_, first, f_.binary("mul", lanes, size), components,
                          !assumptions_.has_plain_streams);
  };
  if (!fits_one_run(step_.lanes, size, components)) {
    return scattered();
  }
  return assumptions_.has_plain_streams ? run() : f_.either(may_start_run(f_, slot, first), run, scattered);
}

Term Access::is_run_inside(const Grid& grid, Value x, std::int32_t stride) {
  const Term start = values_.get(x);
  const Term length =
      f_.binary("mul", f_.binary("sub", step_.count.value_or(f_.constant(kInt32, step_.lanes)), 1), stride);
  const Term starts_inside = f_.compare("sge", start, grid.first[0]);
  return f_.binary("and", starts_inside, f_.compare("sle", start, f_.binary("sub", grid.last[0], length)));
}

// Clamped neighbours lie within one run, and rearranging that is far quicker than a gather.
Terms Access::read_over_edge(const Grid& grid, const Term& row, Value x,
                             std::span<const Component> components) {
  const auto element_at = [&](const Term& index) { return f_.offset(row, offsets_along(grid, 0, index)); };
  const Term start = clamped(grid, 0, values_.get(x));
  const Term picks = f_.binary("sub", clamped(grid, 0, values_.lanes(x)), f_.splat(start, step_.lanes));
  const Term has_overflowed = f_.compare("slt", picks, f_.constant(picks.form, 0));
  Terms numbers = read_run(f_, element_at(start), step_.lanes, grid.size, components);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const Term first = read_one(f_, element_at(grid.first[0]), components[i], "");
    numbers[i] = f_.select(has_overflowed, f_.splat(first, step_.lanes), permuted(f_, numbers[i], picks));
  }
  return numbers;
}

Terms Access::read_indexed(const ir::Instruction& access, std::span<const Component> components) {
  const ir::Divergence& divergence = values_.divergence();
  const std::span<const Value> indices = indices_of(access);
  const Grid grid = grid_of(access);
  Term row = grid.data;
  std::optional<Term> row_offsets;
  for (std::size_t axis = indices.size(); axis-- > 1;) {
    if (divergence.is_uniform(indices[axis])) {
      row = f_.offset(row, offsets_along(grid, axis, clamped(grid, axis, values_.get(indices[axis]))));
    } else {
      const Term offsets = offsets_along(grid, axis, clamped(grid, axis, values_.lanes(indices[axis])));
      row_offsets = row_offsets ? f_.binary("add", *row_offsets, offsets) : offsets;
    }
  }
  const Value x = indices[0];
  const auto element_at = [&](const Term& index) { return f_.offset(row, offsets_along(grid, 0, index)); };
  const auto scattered = [&] {
    const Term offsets = offsets_along(grid, 0, clamped(grid, 0, values_.lanes(x)));
    return read_scattered(f_, row, row_offsets ? f_.binary("add", *row_offsets, offsets) : offsets,
                          components, !assumptions_.has_plain_streams);
  };
  if (!row_offsets && divergence.is_uniform(x)) {
    const Term element = element_at(clamped(grid, 0, values_.get(x)));
    Terms numbers;
    for (const Component& component : components) {
      numbers.push_back(read_one(f_, element, component, access.op == Op::kGather ? kUnchanging : ""));
    }
    return numbers;
  }
  const std::int64_t run_stride = std::int64_t{divergence.stride(x).value_or(1)} * grid.size;
  if (row_offsets || !fits_one_run(step_.lanes, run_stride, components) ||
      !(values_.is_scalar(x) || is_mostly_consecutive(kernel_, divergence, x))) {
    return scattered();
  }
  const auto along_row = [&] { return read_along_row(access, grid, row, components, scattered); };
  if (assumptions_.has_plain_streams || ir::names_array(access.op)) {
    return along_row();
  }
  const Term first = values_.is_scalar(x) ? values_.get(x) : f_.extract(values_.lanes(x), 0);
  return f_.either(may_start_run(f_, access.slot, element_at(clamped(grid, 0, first))), along_row, scattered);
}

Terms Access::read_along_row(const ir::Instruction& access, const Grid& grid, const Term& row,
                             std::span<const Component> components, const std::function<Terms()>& scattered) {
  const Value x = indices_of(access)[0];
  const std::int32_t stride = values_.divergence().stride(x).value_or(1);
  const auto run_from = [&](const Term& index) {
    return read_run(f_, f_.offset(row, offsets_along(grid, 0, index)), step_.lanes,
                    std::int64_t{stride} * grid.size, components);
  };
  if (access.op == Op::kGather && access.bits == kInsideRow && row_width(access) == 0) {
    return run_from(values_.get(x));
  }
  if (values_.is_scalar(x)) {
    const auto at_edge = [&] {
      return step_.lanes == assumptions_.permuted_lanes && stride == 1
                 ? read_over_edge(grid, row, x, components)
                 : scattered();
    };
    return f_.either(
        is_run_inside(grid, x, stride), [&] { return run_from(values_.get(x)); }, at_edge);
  }
  const Term inside = clamped(grid, 0, values_.lanes(x));
  const Term start = f_.extract(inside, 0);
  const Term consecutive = f_.binary("add", f_.splat(start, step_.lanes), Function::ramp(step_.lanes));
  return f_.either(
      f_.all(f_.compare("eq", inside, consecutive)), [&] { return run_from(start); }, scattered);
}

void Access::read(Value at) {
  const ir::Instruction& access = kernel_[at];
  if (ir::names_array(access.op) && !kernel_.arrays[access.slot].shared) {
    return read_private(at);
  }
  const auto together = read_together_.find(at);
  if (together == read_together_.end()) {
    return;
  }
  std::vector<Component> components;
  for (const Value value : together->second) {
    components.push_back(component_of(kernel_[value]));
  }
  const Terms numbers =
      access.op == Op::kInput ? read_input(access.slot, components) : read_indexed(access, components);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    values_.define(together->second[i], numbers[i]);
  }
}

void Access::write(Value at, const Term& mask) {
  const ir::Instruction& access = kernel_[at];
  if (ir::names_array(access.op) && !kernel_.arrays[access.slot].shared) {
    return write_private(at, mask);
  }
  const std::span<const Value> indices = indices_of(access);
  const Grid grid = grid_of(access);
  const Component component = component_of(access);
  const auto is_uniform = [&](Value each) { return values_.divergence().is_uniform(each); };
  const Value value = access.args[0];
  LaneStores stores{.base = f_.offset(grid.data, component.offset),
                    .mask = mask,
                    .values = is_uniform(value) ? values_.get(value) : values_.lanes(value)};
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    const Term index = values_.lanes(indices[axis]);
    const Term offsets = offsets_along(grid, axis, index);
    stores.offsets = axis == 0 ? offsets : f_.binary("add", stores.offsets, offsets);
    stores.mask =
        f_.logic("and", stores.mask, f_.compare("ule", index, f_.splat(grid.last[axis], step_.lanes)));
  }
  stores.stored_bits = stores.values.form.bits == 64 ? 64 : 8 * static_cast<int>(size_of(component.scalar));
  if (access.type != ir::Type::kVoid) {
    stores.atomic = static_cast<ir::Atomic>(access.bits);
    stores.type = access.type;
    stores.expected = values_.lanes(access.args[1]);
    stores.is_shared_by_threads = access.op == Op::kScatterAtomic &&
                                  (access.slot >= 64 || (assumptions_.own_arrays >> access.slot & 1) == 0);
    stores.gives_old_values = is_used_[at];
    return values_.define(at, write_lanes(f_, stores));
  }
  if (values_.divergence().stride(indices[0]) != 1 || !std::ranges::all_of(indices.subspan(1), is_uniform) ||
      std::cmp_not_equal(8 * grid.size, stores.values.form.bits) || size_of(component.scalar) != grid.size) {
    write_lanes(f_, stores);
    return;
  }
  f_.if_else(
      f_.all(stores.mask), Function::Odds::kLikely,
      [&] { f_.store(values_.lanes(value), f_.offset(stores.base, f_.extract(stores.offsets, 0))); },
      [&] { write_lanes(f_, stores); });
}

// A private array holds one vector for each item. Gives the offset of that, or of each lane's own item.
Term Access::private_offsets(const ir::Instruction& access, const Term& index) {
  const ir::Array& array = kernel_.arrays[access.slot];
  const int size = Form::of(array.type).bytes();
  const Term above = f_.intrinsic("smax", {index, f_.constant(index.form, 0)});
  const Term item = f_.binary("mul", f_.intrinsic("smin", {above, f_.constant(index.form, array.length - 1)}),
                              std::int64_t{size} * step_.lanes);
  return index.form.lanes == 0 ? item : f_.binary("add", item, Function::ramp(step_.lanes, size));
}

void Access::read_private(Value at) {
  const ir::Instruction& access = kernel_[at];
  const Term array = values_.own_memory(array_offsets_[access.slot]);
  const Value index = access.args[0];
  if (values_.divergence().is_uniform(index)) {
    return values_.define(at, f_.load(Form::of(access.type, step_.lanes),
                                      f_.offset(array, private_offsets(access, values_.get(index)))));
  }
  const Component item = component_of(access);
  values_.define(
      at, read_scattered(f_, array, private_offsets(access, values_.lanes(index)), {&item, 1}, true)[0]);
}

void Access::write_private(Value at, const Term& mask) {
  const ir::Instruction& access = kernel_[at];
  const Term array = values_.own_memory(array_offsets_[access.slot]);
  const Term value = values_.lanes(access.args[0]);
  const Term indices = values_.lanes(access.args[1]);
  const Term active = f_.logic(
      "and", mask, f_.compare("ult", indices, f_.constant(indices.form, kernel_.arrays[access.slot].length)));
  if (!values_.divergence().is_uniform(access.args[1])) {
    write_lanes(f_, {array, private_offsets(access, indices), active, value, value.form.bits});
    return;
  }
  const Term item = f_.offset(array, private_offsets(access, values_.get(access.args[1])));
  f_.store(f_.select(active, value, f_.load(value.form, item)), item);
}

void Access::write_outputs() {
  std::map<std::int32_t, Terms> results;
  for (const ir::Instruction& output : kernel_.code) {
    if (output.op == Op::kOutput) {
      results[output.slot].resize(kernel_.parameters()[output.slot].type.components.size());
      results[output.slot][output.component] = values_.lanes(output.args[0]);
    }
  }
  std::map<std::int32_t, std::vector<Packed>> packed;
  for (const auto& [slot, components] : results) {
    packed[slot] = pack_elements(f_, kernel_.parameters()[slot].type, components);
  }
  const auto store_all = [&](bool is_whole) {
    for (const auto& [slot, runs] : packed) {
      const std::uint32_t size = kernel_.parameters()[slot].type.size;
      const Term target = element_address(f_, slot, size, step_.position);
      if (!is_whole && runs.size() == 1 && f_.has_mask_registers()) {
        f_.store_part(runs[0].value, static_cast<int>(size), target, step_.count.value_or(Term()));
        continue;
      }
      const Term first = is_whole ? target : f_.workspace(f_.reserve(std::int64_t{size} * step_.lanes));
      for (const Packed& run : runs) {
        const bool is_aligned = run.value.form.bytes() % 16 == 0 && (runs.size() == 1 || size % 16 == 0);
        f_.store(run.value, f_.offset(first, run.offset),
                 is_whole && is_aligned && assumptions_.bypasses_cache);
      }
      if (!is_whole) {
        f_.copy_bytes(target, first, f_.binary("mul", step_.count.value_or(Term()), size));
      }
    }
  };
  if (!step_.count || packed.empty()) {
    return store_all(true);
  }
  f_.if_else(
      f_.compare("eq", *step_.count, f_.constant(kInt32, step_.lanes)), Function::Odds::kLikely,
      [&] { store_all(true); }, [&] { store_all(false); });
}

}  // namespace runnel::cpu
