#include "tests/support/interpreter.hpp"

#include <algorithm>
#include <cstring>
#include <runnel/error.hpp>
#include <utility>
#include <vector>

#include "backends/cpu/host_memory.hpp"
#include "tests/support/arithmetic.hpp"

namespace runnel::test {
namespace {

using ir::Op;

constexpr unsigned char kUndefinedByte = 0xCD;
constexpr Bits kUndefinedWord = 0xCDCDCDCD;

void require(bool rule, const char* what) {
  if (!rule) {
    throw DeviceError(std::string("the interpreter requires that ") + what);
  }
}

using Arrays = std::vector<std::vector<Bits>>;

/// One element's run, which can pause at a barrier.
struct Thread {
  Coordinates position{};
  std::size_t next = 0;
  std::vector<Bits> values;
  std::vector<Bits> variables;
  Arrays arrays;
};

class InterpretedProgram final : public Program {
 public:
  InterpretedProgram(ir::Kernel kernel, std::shared_ptr<InterpreterCounts> counts)
      : kernel_(std::move(kernel)), counts_(std::move(counts)), jumps_(kernel_.code.size()) {
    ir::validate(kernel_);
    link_blocks();
  }

  [[nodiscard]] Placement placement() const override { return {}; }

  void run(const Pass& pass) override {
    check(pass);
    pass_ = &pass;
    ++counts_->passes;
    counts_->elements += volume(pass.domain);
    std::vector<Thread> group(std::max(kernel_.group_size, 1));
    for (std::int64_t element = 0; element < volume(pass.domain);) {
      for (Thread& thread : group) {
        start(thread, element++);
      }
      reset(shared_, true, kUndefinedWord);
      while (group[0].next < kernel_.code.size()) {
        for (Thread& thread : group) {
          run_to_barrier(thread);
          require(thread.next == group[0].next, "a whole group reaches each barrier");
        }
        exchange_in_subgroups(group);
      }
    }
  }

 private:
  /// Gives each marker that can jump the marker after which the run goes on.
  void link_blocks() {
    std::vector<std::size_t> open;
    const auto close = [&](std::size_t at) {
      jumps_[open.back()] = at;
      open.pop_back();
    };
    for (std::size_t at = 0; at < kernel_.code.size(); ++at) {
      const Op op = kernel_.code[at].op;
      if (op == Op::kElse || op == Op::kEndIf || op == Op::kEndLoop) {
        close(at);
      }
      if (op == Op::kEndLoop) {
        jumps_[at] = open.back();
        open.pop_back();
      }
      if (op == Op::kIf || op == Op::kElse || op == Op::kLoop || op == Op::kWhile) {
        open.push_back(at);
      }
    }
  }

  void check(const Pass& pass) const {
    require(volume(pass.domain) > 0, "the domain is not empty");
    require(pass.domain[0] % std::max(kernel_.group_size, 1) == 0, "groups fill the domain");
    require(std::ssize(pass.constants) == first_constant_.back(), "each constant has a value");
    require(pass.bindings.size() == kernel_.parameters().size(), "each parameter has a binding");
    for (std::size_t slot = 0; slot < pass.bindings.size(); ++slot) {
      if (kernel_.parameters()[slot].kind != ParameterKind::kConstant) {
        check(pass, kernel_.parameters()[slot].kind, pass.bindings[slot]);
      }
    }
  }

  void check(const Pass& pass, ParameterKind kind, const Binding& binding) const {
    require(binding.allocation != nullptr, "each stream is bound");
    const Coordinates& whole = binding.allocation->layout.extents;
    for (int axis = 0; axis < kMaxRank; ++axis) {
      const std::int32_t origin = binding.box.origin[axis];
      const std::int32_t extent = binding.box.extents[axis];
      require(origin >= 0 && extent > 0 && origin + extent <= whole[axis], "a box lies in its allocation");
    }
    if (kind == ParameterKind::kInput || kind == ParameterKind::kOutput) {
      require(binding.box.extents == pass.domain, "inputs and outputs have the domain's extents");
    } else {
      require(kind == ParameterKind::kGather || kind == ParameterKind::kScatter, "it gets a pass kernel");
    }
    require(kind != ParameterKind::kOutput || whole == pass.domain, "an output is a whole allocation");
    if (kind == ParameterKind::kOutput || kind == ParameterKind::kScatter) {
      const auto same = [&](const Binding& other) { return other.allocation == binding.allocation; };
      require(std::count_if(pass.bindings.begin(), pass.bindings.end(), same) == 1,
              "no written allocation is bound twice");
    }
  }

  void reset(Arrays& arrays, bool shared, Bits value) const {
    arrays.resize(kernel_.arrays.size());
    for (std::size_t slot = 0; slot < arrays.size(); ++slot) {
      if (kernel_.arrays[slot].shared == shared) {
        arrays[slot].assign(kernel_.arrays[slot].length, value);
      }
    }
  }

  void start(Thread& thread, std::int64_t element) const {
    for (int axis = 0; axis < kMaxRank; ++axis) {
      thread.position[axis] = static_cast<std::int32_t>(element % pass_->domain[axis]);
      element /= pass_->domain[axis];
    }
    thread.next = 0;
    thread.values.resize(kernel_.code.size());
    thread.variables.assign(kernel_.variables.size(), 0);
    reset(thread.arrays, false, 0);
  }

  /// Completes the shuffle or ballot at which the group has paused, if it has.
  void exchange_in_subgroups(std::vector<Thread>& group) const {
    constexpr std::size_t kLanes = 32;
    const std::size_t at = group[0].next - 1;
    const ir::Instruction& instruction = kernel_.code[at];
    for (std::size_t own = 0; own < group.size(); ++own) {
      const auto offered = [&](std::size_t lane) {
        return group.at(own / kLanes * kLanes + lane).values[instruction.args[0]];
      };
      Bits& result = group[own].values[at];
      if (instruction.op == Op::kShuffle) {
        const Bits lane = group[own].values[instruction.args[1]];
        require(lane < kLanes, "a shuffle stays in its subgroup");
        result = offered(lane);
      } else if (instruction.op == Op::kBallot) {
        result = 0;
        for (std::size_t lane = 0; lane < kLanes; ++lane) {
          result |= offered(lane) << lane;
        }
      }
    }
  }

  void run_to_barrier(Thread& thread) {
    while (thread.next < kernel_.code.size()) {
      const std::size_t at = thread.next++;
      const ir::Instruction& instruction = kernel_.code[at];
      switch (instruction.op) {
        case Op::kBarrier:
        case Op::kSubgroupBarrier:
        case Op::kShuffle:
        case Op::kBallot:
          return;
        case Op::kIf:
        case Op::kWhile:
          thread.next = thread.values[instruction.args[0]] != 0 ? at + 1 : jumps_[at] + 1;
          break;
        case Op::kElse:
        case Op::kEndLoop:
          thread.next = jumps_[at] + 1;
          break;
        case Op::kEndIf:
        case Op::kLoop:
          break;
        default:
          thread.values[at] = execute(instruction, thread);
      }
    }
  }

  Bits execute(const ir::Instruction& instruction, Thread& thread) {
    const auto operand = [&](int which) {
      return instruction.args[which] == ir::kNone ? 0 : thread.values[instruction.args[which]];
    };
    if (ir::is_arithmetic(instruction.op)) {
      return compute(instruction.op, instruction.type, kernel_[instruction.args[0]].type, operand(0),
                     operand(1), operand(2));
    }
    const std::int32_t slot = instruction.slot;
    switch (instruction.op) {
      case Op::kConstant:
        return instruction.bits;
      case Op::kUniform:
        return pass_->constants[first_constant_[slot] + instruction.component];
      case Op::kPosition:
        require(slot == ir::kDomain, "positions are of the domain");
        return thread.position[instruction.component];
      case Op::kExtent:
        return (slot == ir::kDomain ? pass_->domain
                                    : pass_->bindings[slot].box.extents)[instruction.component];
      case Op::kLocalId:
        return thread.position[0] % std::max(kernel_.group_size, 1);
      case Op::kInput:
        require(kernel_.parameters()[slot].kind == ParameterKind::kInput, "kInput reads only inputs");
        return read(instruction, thread.position);
      case Op::kGather:
        require(kernel_.parameters()[slot].kind == ParameterKind::kGather,
                "kGather reads only gather arrays");
        return read(instruction, clamped(slot, position(instruction, 0, thread)));
      case Op::kOutput:
        write(instruction, thread.position, operand(0));
        return 0;
      case Op::kScatter:
      case Op::kScatterAtomic:
        return scatter(instruction, thread, operand(0), operand(1));
      case Op::kLoad:
        return thread.variables[slot];
      case Op::kStore:
        return thread.variables[slot] = operand(0);
      case Op::kArrayLoad:
      case Op::kArrayStore:
      case Op::kArrayAtomic:
        return access_array(instruction, (kernel_.arrays[slot].shared ? shared_ : thread.arrays)[slot],
                            operand(0), operand(1), operand(2));
      default:
        require(false, "it gets a pass kernel");
        return 0;
    }
  }

  Bits scatter(const ir::Instruction& instruction, const Thread& thread, Bits a, Bits b) const {
    const bool atomic = instruction.op == Op::kScatterAtomic;
    const Coordinates at = position(instruction, atomic ? 2 : 1, thread);
    if (atomic && static_cast<ir::Atomic>(instruction.bits) == ir::Atomic::kLoad) {
      return read(instruction, clamped(instruction.slot, at));
    }
    if (at != clamped(instruction.slot, at)) {
      return 0;
    }
    const Bits old = read(instruction, at);
    write(instruction, at, atomic ? updated(instruction, old, a, b) : a);
    return old;
  }

  static Bits access_array(const ir::Instruction& instruction, std::vector<Bits>& array, Bits a, Bits b,
                           Bits c) {
    if (instruction.op == Op::kArrayLoad) {
      return array[std::clamp(static_cast<int>(a), 0, static_cast<int>(array.size()) - 1)];
    }
    const bool atomic = instruction.op == Op::kArrayAtomic;
    const Bits index = atomic ? c : b;
    if (index >= array.size()) {
      return 0;
    }
    return std::exchange(array[index], atomic ? updated(instruction, array[index], a, b) : a);
  }

  static Bits updated(const ir::Instruction& instruction, Bits old, Bits a, Bits b) {
    return apply_atomic(static_cast<ir::Atomic>(instruction.bits), instruction.type, old, a, b);
  }

  static Coordinates position(const ir::Instruction& instruction, std::size_t first, const Thread& thread) {
    Coordinates at{};
    const auto indices = instruction.operands().subspan(first);
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      at[axis] = static_cast<std::int32_t>(thread.values[indices[axis]]);
    }
    return at;
  }

  [[nodiscard]] Coordinates clamped(std::int32_t slot, Coordinates at) const {
    for (int axis = 0; axis < kMaxRank; ++axis) {
      at[axis] = std::clamp(at[axis], 0, pass_->bindings[slot].box.extents[axis] - 1);
    }
    return at;
  }

  [[nodiscard]] std::span<std::byte> component(const ir::Instruction& instruction, Coordinates at) const {
    const Binding& binding = pass_->bindings[instruction.slot];
    const Component& part = kernel_.parameters()[instruction.slot].type.components[instruction.component];
    for (int axis = 0; axis < kMaxRank; ++axis) {
      at[axis] += binding.box.origin[axis];
    }
    const bool swaps_64_bits = instruction.op == Op::kScatterAtomic && instruction.type == ir::Type::kDouble;
    const std::uint32_t size = swaps_64_bits ? 8 : size_of(part.scalar);
    require(part.offset + size <= binding.allocation->layout.element_bytes,
            "a component lies in its element");
    return {cpu::address_of(*binding.allocation, at) + part.offset, size};
  }

  [[nodiscard]] Bits read(const ir::Instruction& instruction, const Coordinates& at) const {
    const std::span<std::byte> bytes = component(instruction, at);
    Bits bits = 0;
    std::memcpy(&bits, bytes.data(), bytes.size());
    return bits;
  }

  void write(const ir::Instruction& instruction, const Coordinates& at, Bits bits) const {
    const std::span<std::byte> bytes = component(instruction, at);
    std::memcpy(bytes.data(), &bits, bytes.size());
  }

  ir::Kernel kernel_;
  std::shared_ptr<InterpreterCounts> counts_;
  std::vector<std::size_t> jumps_;
  std::vector<std::int32_t> first_constant_ = kernel_.first_constants();
  const Pass* pass_ = nullptr;
  Arrays shared_;
};

class Interpreter final : public cpu::HostDriver {
 public:
  explicit Interpreter(std::shared_ptr<InterpreterCounts> counts) : counts_(std::move(counts)) {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  [[nodiscard]] std::string refusal(Backend backend, const ir::Kernel& /*kernel*/) const override {
    return backend == Backend::kCpu ? "" : "the interpreter offers only the cpu backend";
  }

  [[nodiscard]] std::unique_ptr<Slab> allocate(const SlabShape& shape) override {
    ++counts_->allocations;
    counts_->allocated_bytes += shape.bytes();
    auto slab = std::make_unique<cpu::HostSlab>(shape);
    std::memset(slab->data(), kUndefinedByte, shape.bytes());
    return slab;
  }

  [[nodiscard]] std::unique_ptr<Program> compile(Backend /*backend*/, const ir::Kernel& kernel) override {
    ++counts_->compiles;
    return std::make_unique<InterpretedProgram>(kernel, counts_);
  }

 private:
  DeviceInfo info_{.name = "interpreter",
                   .api = "native",
                   .backends = {Backend::kCpu},
                   .storages = {Storage::kBuffer},
                   .features = {{.name = "cpu"}, {.name = "double"}, {.name = "scatter"}}};
  std::shared_ptr<InterpreterCounts> counts_;
};

}  // namespace

std::unique_ptr<Driver> make_interpreter(std::shared_ptr<InterpreterCounts> counts) {
  return std::make_unique<Interpreter>(counts ? std::move(counts) : std::make_shared<InterpreterCounts>());
}

}  // namespace runnel::test
