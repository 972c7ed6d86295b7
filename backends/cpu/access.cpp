#include "backends/cpu/access.hpp"

#include <algorithm>

#include "runtime/stream/box.hpp"

namespace runnel::cpu {
namespace {

using ir::Op;
using ir::Value;

constexpr std::uint32_t kWordBytes = 4;

std::string_view stored_type(Scalar scalar) {
  if (size_of(scalar) < kWordBytes) {
    return size_of(scalar) == 1 ? "unsigned char" : "unsigned short";
  }
  return Writer::scalar_type(ir::value_type(scalar));
}

std::uint32_t entry_bytes(const ir::Array& array) { return array.type == ir::Type::kDouble ? 8 : kWordBytes; }

void append(std::string& list, std::string_view separator, std::string_view item) {
  list += list.empty() ? "" : separator;
  list += item;
}

}  // namespace

AccessWriter::AccessWriter(Writer& writer)
    : writer_(writer), kernel_(writer.kernel()), windows_(find_windows(kernel_, writer.divergence())) {}

void AccessWriter::begin_row() {
  for (std::size_t slot = 0; slot < kernel_.parameters().size(); ++slot) {
    const Parameter& parameter = kernel_.parameters()[slot];
    if (parameter.kind != ParameterKind::kConstant) {
      writer_.line("const View s{0} = arguments.views[{0}];", slot);
    }
    if (parameter.kind == ParameterKind::kInput || parameter.kind == ParameterKind::kOutput) {
      writer_.line("char* const row{0} = start_of(s{0}, row, {1});", slot, parameter.type.size);
      writer_.reserve(fmt::format("char tail{}[kStep * {} + kReadPadding]", slot, parameter.type.size));
    }
    if (parameter.kind == ParameterKind::kOutput) {
      writer_.line(
          "const bool streaming{0} = arguments.streaming && is_aligned(row{0} + row.begin * {1}L) && kGroup "
          "% kWidth == 0;",
          slot, parameter.type.size);
    }
  }
  for (std::size_t slot = 0; slot < kernel_.arrays.size(); ++slot) {
    const ir::Array& array = kernel_.arrays[slot];
    if (array.shared) {
      writer_.reserve(
          fmt::format("char array{}[{}L * {} + kReadPadding]", slot, array.length, entry_bytes(array)));
      writer_.line("const View a{0} = {{work.array{0}, {{{1}}}, {{1}}}};", slot, array.length);
    } else {
      writer_.reserve(fmt::format("{} array{}[kStepsPerGroup][kVectors][{}]", Writer::vector_type(array.type),
                                  slot, array.length));
    }
  }
}

void AccessWriter::clear_arrays(bool shared) {
  for (std::size_t slot = 0; slot < kernel_.arrays.size(); ++slot) {
    if (kernel_.arrays[slot].shared == shared) {
      writer_.line("__builtin_memset(work.array{0}{1}, 0, sizeof work.array{0}{1});", slot,
                   shared ? "" : "[step]");
    }
  }
}

void AccessWriter::open_inputs() {
  for (std::size_t slot = 0; slot < kernel_.parameters().size(); ++slot) {
    if (kernel_.contains(Op::kInput, static_cast<std::int32_t>(slot))) {
      writer_.line("const char* const in{0} = input<{1}>(row{0}, x, count, kStep, work.tail{0});", slot,
                   kernel_.parameters()[slot].type.size);
    }
  }
}

void AccessWriter::access(Value value, std::string_view mask) {
  const ir::Instruction& instruction = kernel_[value];
  const Op op = instruction.op;
  if (op == Op::kInput) {
    const Place place = place_of(instruction);
    writer_.define(value, fmt::format("read_strided<{}, {}, {}>(in{}, @)", place.stored, place.size,
                                      place.offset, instruction.slot));
  } else if (const auto found = windows_.reads.find(value); found != windows_.reads.end()) {
    read_window(value, found->second);
  } else if (ir::names_array(op) && !kernel_.arrays[instruction.slot].shared) {
    access_private(value, mask);
  } else if (op == Op::kGather || op == Op::kArrayLoad ||
             (op == Op::kScatterAtomic && static_cast<ir::Atomic>(instruction.bits) == ir::Atomic::kLoad)) {
    read(value);
  } else {
    write(value, mask);
  }
}

AccessWriter::Place AccessWriter::place_of(const ir::Instruction& instruction) const {
  if (ir::names_array(instruction.op)) {
    const ir::Array& array = kernel_.arrays[instruction.slot];
    return {fmt::format("a{}", instruction.slot), Writer::scalar_type(array.type), entry_bytes(array), 0};
  }
  const ElementType& type = kernel_.parameters()[instruction.slot].type;
  const Component& component = type.components[instruction.component];
  const bool swaps_bits = component.scalar == Scalar::kFloat && instruction.type == ir::Type::kUint;
  return {fmt::format("s{}", instruction.slot), stored_type(swaps_bits ? Scalar::kUint32 : component.scalar),
          type.size, component.offset};
}

std::string AccessWriter::element(const Place& place, std::span<const Value> indices, bool scalar,
                                  std::size_t first_axis) const {
  std::string sum = scalar ? "0" : "Ints{}";
  for (std::size_t axis = first_axis; axis < indices.size(); ++axis) {
    const Value index = indices[axis];
    sum += fmt::format(" + clamp_index({}, {}.extent[{}])",
                       writer_.divergence().is_uniform(index) ? Writer::scalar(index) : writer_.lanes(index),
                       place.view, axis);
    sum += axis == 0 ? "" : fmt::format(" * {}.stride[{}]", place.view, axis);
  }
  return sum;
}

void AccessWriter::read(Value value) {
  const Place place = place_of(kernel_[value]);
  const bool uniform = writer_.divergence().is_uniform(value);
  const std::string index = element(
      place, kernel_[value].operands().subspan(kernel_[value].op == Op::kScatterAtomic ? 2 : 0), uniform);
  writer_.define(value, uniform ? fmt::format("load<{}>({}.data + ({}) * {}L + {})", place.stored, place.view,
                                              index, place.size, place.offset)
                                : fmt::format("read_indexed<{}, {}, {}>({}.data, {})", place.stored,
                                              place.size, place.offset, place.view, index));
}

void AccessWriter::read_window(Value value, const WindowRead& read) {
  const Place place = place_of(kernel_[value]);
  const Window& window = windows_.windows[read.window];
  const std::string name = fmt::format("window{}", read.window);
  if (window.opener == value) {
    const auto span = [&](std::string_view elements) {
      return fmt::format("({} - 1) * {} + {}", elements, window.stride, window.highest - window.lowest + 1);
    };
    writer_.reserve(fmt::format("char {}[({}) * {}L + kReadPadding]", name, span("kStep"), place.size));
    writer_.declare(
        "const char*", name,
        fmt::format("window<{0}>({1}.data + ({2}) * {0}L, {1}.extent[0], {3} + {4}, {5}, {6}, work.{7})",
                    place.size, place.view, element(place, kernel_[value].operands(), true, 1),
                    Writer::scalar(kernel_[value].args[0]), window.lowest - read.offset, span("kStep"),
                    span("count"), name));
  }
  writer_.define(value,
                 fmt::format("read_strided<{}, {}, {}>({}, @)", place.stored, window.stride * place.size,
                             (read.offset - window.lowest) * place.size + place.offset, name));
}

void AccessWriter::write(Value value, std::string_view mask) {
  const ir::Instruction& instruction = kernel_[value];
  const Place place = place_of(instruction);
  const bool atomic = instruction.type != ir::Type::kVoid;
  const auto indices = instruction.operands().subspan(atomic ? 2 : 1);
  std::string active(mask);
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    active += fmt::format(" & inside({}, {}.extent[{}])", writer_.lanes(indices[axis]), place.view, axis);
  }
  const std::string operands =
      fmt::format("{}.data + {}, {}, {}, {}", place.view, place.offset, element(place, indices, false),
                  active, writer_.lanes(instruction.args[0]));
  if (atomic) {
    writer_.define(value, fmt::format("atomic<{}, {}, {}, {}>({}, {})", place.stored, place.size,
                                      instruction.bits, instruction.op == Op::kScatterAtomic, operands,
                                      writer_.lanes(instruction.args[1])));
  } else {
    writer_.line("scatter<{}, {}>({});", place.stored, place.size, operands);
  }
}

void AccessWriter::access_private(Value value, std::string_view mask) {
  const ir::Instruction& instruction = kernel_[value];
  const Value index = instruction.operands().back();
  const std::string entry =
      fmt::format("work.array{}[step][@], {}", instruction.slot,
                  writer_.divergence().is_uniform(index) ? Writer::scalar(index) : writer_.lanes(index));
  if (instruction.op == Op::kArrayLoad) {
    writer_.define(value, fmt::format("read_private({})", entry));
  } else {
    writer_.line("write_private({}, {}, {});", entry, mask, writer_.lanes(instruction.args[0]));
  }
}

std::string AccessWriter::output_words(std::int32_t slot) const {
  const ElementType& type = kernel_.parameters()[slot].type;
  std::vector<std::string> words(ceil_div(type.size, kWordBytes));
  for (const ir::Instruction& output : kernel_.code) {
    if (output.op != Op::kOutput || output.slot != slot) {
      continue;
    }
    const Component& component = type.components[output.component];
    const std::uint32_t word = component.offset / kWordBytes;
    const std::uint32_t bytes = size_of(component.scalar);
    const std::string value = writer_.lanes(output.args[0]);
    if (bytes > kWordBytes) {
      words[word] = fmt::format("word_of({}, 0)", value);
      words[word + 1] = fmt::format("word_of({}, 1)", value);
    } else {
      append(words[word], " | ",
             bytes == kWordBytes ? fmt::format("Uints({})", value)
                                 : fmt::format("({} & {:#x}) << {}", value, (1U << 8 * bytes) - 1,
                                               component.offset % kWordBytes * 8));
    }
  }
  std::string list;
  for (const std::string& word : words) {
    append(list, ", ", word.empty() ? "Uints{}" : word);
  }
  return list;
}

void AccessWriter::write_outputs() {
  for (std::size_t slot = 0; slot < kernel_.parameters().size(); ++slot) {
    if (kernel_.parameters()[slot].kind != ParameterKind::kOutput) {
      continue;
    }
    const std::uint32_t size = kernel_.parameters()[slot].type.size;
    writer_.declare("char*", fmt::format("out{}", slot),
                    fmt::format("count == kStep ? row{0} + x * {1}L : work.tail{0}", slot, size));
    writer_.line("write_elements<{1}, {2}>(out{0}, @, streaming{0} && count == kStep, {{{3}}});", slot, size,
                 ceil_div(size, kWordBytes), output_words(static_cast<std::int32_t>(slot)));
    writer_.line(
        "if (RUNNEL_UNLIKELY(count != kStep)) __builtin_memcpy(row{0} + x * {1}L, out{0}, count * {1}L);",
        slot, size);
  }
}

}  // namespace runnel::cpu
