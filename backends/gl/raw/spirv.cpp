#include "backends/gl/raw/spirv.hpp"

namespace runnel::gl {

using spirv_cross::SPIRBlock;
using spirv_cross::SPIRType;
using spirv_cross::SPIRVariable;

SpirvModule::SpirvModule(const std::vector<std::uint32_t>& words) : Compiler(words) {
  for (const auto& [id, meta] : ir.meta) {
    identifiers.insert(meta.decoration.alias.substr(0, meta.decoration.alias.find('(')));
    for (const auto& member : meta.members) {
      identifiers.insert(member.alias);
    }
  }
  ir.for_each_typed_id<SPIRVariable>([&](Id id, const SPIRVariable& variable) {
    if (variable.storage != spv::StorageClassFunction) {
      globals.push_back(&variable);
      places_[id] = {id, kWhole};
    }
  });
  ir.for_each_typed_id<SPIRBlock>([&](Id, const SPIRBlock& block) {
    has_loops = has_loops || block.merge == SPIRBlock::MergeLoop;
    discards = discards || block.terminator == SPIRBlock::Kill;
    for (const spirv_cross::Instruction& instruction : block.ops) {
      read_code(static_cast<spv::Op>(instruction.op), stream(instruction), instruction.length);
    }
  });
}

void SpirvModule::read_code(spv::Op op, const std::uint32_t* operands, std::uint32_t count) {
  switch (op) {
    case spv::OpAccessChain:
    case spv::OpInBoundsAccessChain:
      return derive(operands[1], operands[2], count > 3 ? operands[3] : 0);
    case spv::OpImageTexelPointer:
    case spv::OpCopyObject:
      return derive(operands[1], operands[2]);
    case spv::OpLoad:
      if (get_type(operands[0]).basetype != SPIRType::Image) {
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
      for (std::uint32_t argument = op == spv::OpExtInst ? 4 : 3; argument < count; ++argument) {
        note(operands[argument], true, true);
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
  const SPIRType& type = get_type_from_variable(place.first);
  if (from == place.first && first_index != 0 && type.basetype == SPIRType::Struct && type.array.empty()) {
    place.second = get_constant(first_index).scalar();
  }
  places_[result] = place;
}

void SpirvModule::note(Id pointer, bool read, bool written) {
  if (const auto place = places_.find(pointer); place != places_.end()) {
    Use& known = uses_[place->second];
    known = {true, known.read || read, known.written || written};
  }
}

SpirvModule::Use SpirvModule::use(Id variable, std::uint32_t member) const {
  Use all;
  for (const auto& [place, each] : uses_) {
    if (place.first == variable && (member == kWhole || place.second == kWhole || place.second == member)) {
      all = {true, all.read || each.read, all.written || each.written};
    }
  }
  all.read = all.read && !has_decoration(variable, spv::DecorationNonReadable);
  all.written = all.written && !has_decoration(variable, spv::DecorationNonWritable);
  return all;
}

std::vector<std::uint64_t> SpirvModule::numbers(Id constant) const {
  const spirv_cross::SPIRConstant& value = get_constant(constant);
  std::vector<std::uint64_t> all;
  for (std::uint32_t i = 0; value.subconstants.empty() && i < value.columns() * value.vector_size(); ++i) {
    const std::uint32_t column = i / value.vector_size();
    const std::uint32_t row = i % value.vector_size();
    all.push_back(get_type(value.constant_type).width == 64 ? value.scalar_u64(column, row)
                                                            : value.scalar(column, row));
  }
  for (const Id member : value.subconstants) {
    const std::vector<std::uint64_t> more = numbers(member);
    all.insert(all.end(), more.begin(), more.end());
  }
  return all;
}

}  // namespace runnel::gl
