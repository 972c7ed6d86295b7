#include "runtime/language/lower/place.hpp"

#include <algorithm>
#include <numeric>

namespace runnel::language {
namespace {

using ir::Builder;
using ir::kNone;
using ir::Op;
using ir::Value;

constexpr int kLongestUnrolledClear = 64;

Value both(Builder& builder, Value a, Value b) {
  return a == kNone ? b : b == kNone ? a : builder.both(a, b);
}

}  // namespace

std::vector<ir::Type> component_types(const Type* type) {
  std::vector<ir::Type> types;
  for (const Component& component : element_type_of(*type).components) {
    if (component.upper == UpperWord::kNone) {
      types.push_back(ir::value_type(component.scalar));
    } else {
      types.back() = component.upper == UpperWord::kOfInt64 ? ir::Type::kLong : ir::Type::kUlong;
    }
  }
  return types;
}

Place Place::of_values(const Type* type, Values values) { return {Home::kValues, type, std::move(values)}; }

Place Place::in_variables(Builder& builder, const Type* type) {
  std::vector<std::int32_t> variables;
  for (const ir::Type component : component_types(type)) {
    variables.push_back(builder.variable(component));
  }
  return {Home::kVariables, type, std::move(variables)};
}

Place Place::in_arrays(Builder& builder, const Type* type, bool shared) {
  const Type* element = type->innermost();
  std::vector<ir::Array>& all = builder.kernel().arrays;
  std::vector<std::int32_t> arrays;
  for (const ir::Type component : component_types(element)) {
    arrays.push_back(static_cast<std::int32_t>(all.size()));
    all.push_back({component, type->components / element->components, shared});
  }
  Place place(Home::kArrays, type, std::move(arrays));
  place.open_axes_ = type->rank;
  return place;
}

Place Place::in_parameter(const Type* grid, std::int32_t slot) {
  std::vector<std::int32_t> parts(grid->element->components);
  std::iota(parts.begin(), parts.end(), 0);
  Place place(Home::kParameter, grid, std::move(parts));
  place.slot_ = slot;
  place.stored_types_ = std::make_shared<const std::vector<ir::Type>>(component_types(grid->element));
  return place;
}

void Place::select(const Type* type, std::span<const int> components) {
  type_ = type;
  for (Choice& choice : choices_) {
    std::vector<std::int32_t> cells;
    for (const int component : components) {
      cells.push_back(choice.cells[component]);
    }
    choice.cells = std::move(cells);
  }
}

void Place::subscript(Builder& builder, Value index) {
  const int length = type_->is_number() ? type_->components : type_->length;
  type_ = type_->is_number() ? number_type(type_->scalar) : type_->element;
  if (open_axes_ == 1 && position_.empty()) {  // The IR's own rules for an index out of range will do.
    open_axes_ = 0;
    position_ = {index};
    return;
  }
  const Value clamped = builder.clamp(index, builder.integer(0), builder.integer(length - 1));
  in_range_ = both(builder, in_range_, builder.equal(index, clamped));
  if (spans_arrays()) {
    --open_axes_;
    position_ = {position_.empty()
                     ? clamped
                     : builder.add(builder.mul(position_[0], builder.integer(length)), clamped)};
    return;
  }
  const std::optional<std::uint64_t> known = builder.constant_bits(clamped);
  const int first = static_cast<int>(known.value_or(0));
  std::vector<Choice> narrowed;
  for (const Choice& choice : choices_) {
    for (int i = first; i < (known ? first + 1 : length); ++i) {
      const auto cells = choice.cells.begin() + i * type_->components;
      const Value when = known ? kNone : builder.equal(clamped, builder.integer(i));
      narrowed.push_back({both(builder, choice.when, when), {cells, cells + type_->components}});
    }
  }
  choices_ = std::move(narrowed);
}

void Place::locate(Builder& builder, const Values& position) {
  if (type_->is(Type::Kind::kGrid)) {
    type_ = type_->element;
    position_ = position;
    return;
  }
  std::for_each(position.rbegin(), position.rend(), [&](Value index) { subscript(builder, index); });
}

ir::Instruction Place::access(Builder& builder, Op op, std::int32_t cell, Values operands, Value when) const {
  const std::size_t x = operands.size();
  operands.insert(operands.end(), position_.begin(), position_.end());
  if (position_.empty()) {
    operands.push_back(builder.integer(0));
  }
  if (when != kNone) {
    operands[x] = builder.select(when, operands[x], builder.integer(-1));
  }
  ir::Instruction instruction{.op = op,
                              .slot = home_ == Home::kArrays ? cell : slot_,
                              .component = home_ == Home::kArrays ? 0 : cell};
  std::ranges::copy(operands, instruction.args.begin());
  if (op != Op::kArrayStore && op != Op::kScatter) {
    const ir::Kernel& kernel = builder.kernel();
    instruction.type = home_ == Home::kArrays ? kernel.arrays[cell].type : (*stored_types_)[cell];
  }
  return instruction;
}

Value Place::read_cell(Builder& builder, std::int32_t cell) const {
  if (home_ == Home::kValues || home_ == Home::kVariables) {
    return home_ == Home::kValues ? cell : builder.load(cell);
  }
  if (home_ == Home::kArrays) {
    return builder.emit(access(builder, Op::kArrayLoad, cell, {}, kNone));
  }
  const bool is_written = builder.kernel().parameters()[slot_].kind == ParameterKind::kScatter;
  return builder.emit(access(builder, is_written ? Op::kScatterRead : Op::kGather, cell, {}, kNone));
}

Values Place::read(Builder& builder) const {
  Values values;
  for (const Choice& choice : choices_) {
    for (std::size_t i = 0; i < choice.cells.size(); ++i) {
      const Value value = read_cell(builder, choice.cells[i]);
      if (&choice == &choices_.front()) {
        values.push_back(value);
      } else {
        values[i] = builder.select(choice.when, value, values[i]);
      }
    }
  }
  for (std::size_t i = 0; is_present_ != kNone && i < values.size(); ++i) {
    values[i] = builder.select(is_present_, values[i], builder.constant(builder.type_of(values[i]), 0));
  }
  return values;
}

void Place::write_cell(Builder& builder, std::int32_t cell, Value value, Value when) const {
  if (home_ != Home::kVariables) {
    builder.emit(
        access(builder, home_ == Home::kArrays ? Op::kArrayStore : Op::kScatter, cell, {value}, when));
    return;
  }
  const bool always = when == kNone || builder.constant_bits(when) == 1U;
  builder.store(cell, always ? value : builder.select(when, value, builder.load(cell)));
}

void Place::write(Builder& builder, const Values& values) const {
  if (spans_arrays()) {
    const std::vector<std::int32_t>& arrays = choices_[0].cells;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Value index = builder.integer(static_cast<std::int32_t>(i / arrays.size()));
      builder.emit(Op::kArrayStore, ir::Type::kVoid, arrays[i % arrays.size()], 0, {values[i], index});
    }
    return;
  }
  for (const Choice& choice : choices_) {
    const Value when = both(builder, in_range_, choice.when);
    for (std::size_t i = 0; i < values.size(); ++i) {
      write_cell(builder, choice.cells[i], values[i], when);
    }
  }
}

void Place::write_zeros(Builder& builder) const {
  const Type* element = spans_arrays() ? type_->innermost() : type_;
  const int length = type_->components / element->components;
  const bool unrolled = length <= kLongestUnrolledClear;
  Values zeros;
  for (const ir::Type component : component_types(unrolled ? type_ : element)) {
    zeros.push_back(builder.constant(component, 0));
  }
  if (unrolled) {
    write(builder, zeros);
    return;
  }
  const std::int32_t counter = builder.variable(ir::Type::kInt);
  builder.store(counter, builder.integer(0));
  builder.begin_loop({&counter, 1});
  const Value index = builder.load(counter);
  builder.loop_while(builder.less(index, builder.integer(length)));
  for (std::size_t i = 0; i < zeros.size(); ++i) {
    builder.emit(Op::kArrayStore, ir::Type::kVoid, choices_[0].cells[i], 0, {zeros[i], index});
  }
  builder.store(counter, builder.add(index, builder.integer(1)));
  builder.end_loop();
}

Value Place::update(Builder& builder, ir::Atomic atomic, Value value, Value expected) const {
  const Op op = home_ == Home::kArrays ? Op::kArrayAtomic : Op::kScatterAtomic;
  Value old = kNone;
  for (const Choice& choice : choices_) {
    ir::Instruction instruction =
        access(builder, op, choice.cells[0], {value, expected}, both(builder, in_range_, choice.when));
    instruction.bits = static_cast<std::uint64_t>(atomic);
    const Value result = builder.emit(instruction);
    old = old == kNone ? result : builder.select(choice.when, result, old);
  }
  return old;
}

bool Place::is_in_parameter() const { return home_ == Home::kParameter; }

Value Place::shared_index(Builder& builder) const {
  if (home_ != Home::kArrays || !builder.kernel().arrays[choices_[0].cells[0]].shared) {
    return kNone;
  }
  return position_.empty() ? builder.integer(0) : position_[0];
}

Values Place::extents(Builder& builder) const {
  Values extents(kMaxRank, builder.integer(1));
  if (type_->is(Type::Kind::kGrid)) {
    const Parameter& parameter = builder.kernel().parameters()[slot_];
    for (int axis = 0; axis < parameter.rank; ++axis) {
      extents[axis] =
          parameter.kind == ParameterKind::kConstantArray
              ? builder.integer(static_cast<std::int32_t>(parameter.extents[parameter.rank - 1 - axis]))
              : builder.emit(Op::kExtent, ir::Type::kInt, slot_, axis);
    }
  }
  for (const Type* array = type_; array->is(Type::Kind::kArray); array = array->element) {
    extents[array->rank - 1] = builder.integer(array->length);
  }
  return extents;
}

}  // namespace runnel::language
