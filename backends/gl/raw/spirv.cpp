#include "backends/gl/raw/spirv.hpp"

#include <algorithm>

namespace runnel::gl {

SpirvModule::SpirvModule(std::span<const std::uint32_t> words) {
  constexpr std::size_t kHeaderWords = 5;
  bool in_code = false;
  for (std::size_t at = kHeaderWords; at < words.size(); at += words[at] >> spv::WordCountShift) {
    const auto op = static_cast<spv::Op>(words[at] & spv::OpCodeMask);
    const auto operands = words.subspan(at + 1, (words[at] >> spv::WordCountShift) - 1);
    in_code = in_code || op == spv::OpFunction;
    if (in_code) {
      read_code(op, operands);
    } else {
      read_declaration(op, operands);
    }
  }
}

void SpirvModule::read_declaration(spv::Op op, std::span<const std::uint32_t> operands) {
  const auto text = [&](std::size_t at) { return reinterpret_cast<const char*>(&operands[at]); };
  const auto or_zero = [&](std::size_t at) { return at < operands.size() ? operands[at] : 0; };
  if (op == spv::OpName) {
    names[{operands[0], kWhole}] = text(1);
  } else if (op == spv::OpMemberName) {
    names[{operands[0], operands[1]}] = text(2);
  } else if (op == spv::OpDecorate) {
    decorations_[{operands[0], kWhole, operands[1]}] = or_zero(2);
  } else if (op == spv::OpMemberDecorate) {
    decorations_[{operands[0], operands[1], operands[2]}] = or_zero(3);
  } else if (op == spv::OpExecutionMode && operands[1] == spv::ExecutionModeLocalSize) {
    std::ranges::copy(operands.subspan(2, 3), group_size.begin());
  } else if (op >= spv::OpTypeVoid && op <= spv::OpTypeFunction) {
    definitions_[operands[0]] = {op, 0, operands.subspan(1)};
  } else if ((op >= spv::OpConstantTrue && op <= spv::OpSpecConstantOp) || op == spv::OpVariable) {
    definitions_[operands[1]] = {op, operands[0], operands.subspan(2)};
    if (op == spv::OpVariable) {
      globals.push_back(operands[1]);
      places_[operands[1]] = {operands[1], kWhole};
    }
  }
}

void SpirvModule::read_code(spv::Op op, std::span<const std::uint32_t> operands) {
  switch (op) {
    case spv::OpLoopMerge:
      has_loops = true;
      break;
    case spv::OpKill:
    case spv::OpTerminateInvocation:
      discards = true;
      break;
    case spv::OpAccessChain:
    case spv::OpInBoundsAccessChain:
      return derive(operands[1], operands[2], operands.size() > 3 ? operands[3] : 0);
    case spv::OpImageTexelPointer:
    case spv::OpCopyObject:
      return derive(operands[1], operands[2]);
    case spv::OpLoad:
      if (definitions_[operands[0]].op != spv::OpTypeImage) {
        return note(operands[2], true, false);
      }
      derive(operands[1], operands[2]);
      return note(operands[2], false, false);
    case spv::OpArrayLength:
      uses_[{operands[2], operands[3]}].used = true;
      break;
    case spv::OpImageRead:
    case spv::OpAtomicLoad:
      return note(operands[2], true, false);
    case spv::OpStore:
    case spv::OpImageWrite:
    case spv::OpAtomicStore:
      return note(operands[0], false, true);
    case spv::OpFunctionCall:
    case spv::OpExtInst:  // Such as modf, which stores through a pointer.
      for (const Id argument : operands.subspan(op == spv::OpExtInst ? 4 : 3)) {
        note(argument, true, true);
      }
      break;
    default:
      if ((op >= spv::OpAtomicExchange && op <= spv::OpAtomicXor) || op == spv::OpAtomicFAddEXT ||
          op == spv::OpAtomicFMinEXT || op == spv::OpAtomicFMaxEXT) {
        note(operands[2], true, true);
      }
  }
}

void SpirvModule::derive(Id result, Id from, Id first_index) {
  const auto known = places_.find(from);
  if (known == places_.end()) {
    return;
  }
  Place place = known->second;
  const Definition& variable = definitions_[place.first];
  if (from == place.first && first_index != 0 &&
      definitions_[definitions_[variable.type].operands[1]].op == spv::OpTypeStruct) {
    place.second = definitions_[first_index].operands[0];
  }
  places_[result] = place;
}

void SpirvModule::note(Id pointer, bool read, bool written) {
  if (const auto place = places_.find(pointer); place != places_.end()) {
    Use& known = uses_[place->second];
    known = {true, known.read || read, known.written || written};
  }
}

std::string SpirvModule::name(Id id, std::uint32_t member) const {
  const auto found = names.find({id, member});
  return found == names.end() ? "" : found->second;
}

std::optional<std::uint32_t> SpirvModule::decoration(Id id, spv::Decoration which,
                                                     std::uint32_t member) const {
  const auto found = decorations_.find({id, member, which});
  return found == decorations_.end() ? std::nullopt : std::optional(found->second);
}

SpirvModule::Use SpirvModule::use(Id variable, std::uint32_t member) const {
  Use all;
  for (const auto& [place, each] : uses_) {
    if (place.first == variable && (member == kWhole || place.second == kWhole || place.second == member)) {
      all = {true, all.read || each.read, all.written || each.written};
    }
  }
  all.read = all.read && !decoration(variable, spv::DecorationNonReadable);
  all.written = all.written && !decoration(variable, spv::DecorationNonWritable);
  return all;
}

std::vector<std::uint64_t> SpirvModule::numbers(Id constant) const {
  const auto& [op, type, operands] = (*this)[constant];
  if (op == spv::OpConstant || op == spv::OpSpecConstant) {
    return {operands[0] | (operands.size() > 1 ? std::uint64_t{operands[1]} << 32 : 0)};
  }
  if (op != spv::OpConstantComposite) {
    return {op == spv::OpConstantTrue ? 1U : 0U};
  }
  std::vector<std::uint64_t> all;
  for (const Id part : operands) {
    const std::vector<std::uint64_t> more = numbers(part);
    all.insert(all.end(), more.begin(), more.end());
  }
  return all;
}

}  // namespace runnel::gl
