#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "runtime/brook/plus/stream.hpp"

namespace runnel::bridge {
namespace {

/// One call of a kernel object.
class Call {
 public:
  Call(const runnel::Kernel& kernel, Arguments addresses, Target target)
      : kernel_(kernel), parameters_(kernel.signature().parameters), addresses_(addresses), target_(target) {}

  void run(const brook::KernelBase& domain) const {
    if (const PlusStream* failed = find(Use::kRead, [](auto& input) { return input.errors->any(); })) {
      const std::string message = failed->errors->first_message();
      each(Use::kWritten, [&](auto& output) { output.errors->inherit(brook::BR_ERROR_KERNEL, message); });
      return;
    }
    try {
      launch(domain);
    } catch (const std::exception& error) {
      // A reduction into a variable has no output to carry the error.
      const bool has_outputs = find(Use::kWritten, [](auto&) { return true; }) != nullptr;
      const Use carriers = has_outputs ? Use::kWritten : Use::kRead;
      auto record = &StickyErrors::raise;
      each(carriers, [&](auto& stream) {
        (*stream.errors.*std::exchange(record, &StickyErrors::inherit))(brook::BR_ERROR_KERNEL, error.what());
      });
    }
  }

 private:
  enum class Use { kRead, kWritten };

  [[nodiscard]] const PlusStream& stream_at(std::size_t index) const {
    return static_cast<const brook::StreamBase*>(addresses_[index])->state();
  }

  template <typename Test>
  [[nodiscard]] const PlusStream* find(Use use, Test test) const {
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      if (takes_stream(parameters_[i], target_) && is_written(parameters_[i]) == (use == Use::kWritten) &&
          test(stream_at(i))) {
        return &stream_at(i);
      }
    }
    return nullptr;
  }

  template <typename Visit>
  void each(Use use, Visit visit) const {
    (void)find(use, [&](const PlusStream& stream) {
      visit(stream);
      return false;
    });
  }

  void refuse_aliasing() const {
    each(Use::kWritten, [&](const PlusStream& output) {
      if (find(Use::kRead, [&](auto& input) { return &input == &output; }) != nullptr &&
          std::getenv("BRT_PERMIT_READ_WRITE_ALIASING") == nullptr) {
        throw ArgumentError(
            fmt::format("kernel '{}': one stream is both an input and an output; set "
                        "BRT_PERMIT_READ_WRITE_ALIASING=1 to allow it",
                        kernel_.name()));
      }
    });
  }

  /// The box that domainOffset and domainSize describe, over an output of the given shape.
  [[nodiscard]] std::pair<Index, Index> box(const brook::KernelBase& domain, const Shape& shape) const {
    const bool only_scatters =
        std::none_of(parameters_.begin(), parameters_.end(),
                     [](const Parameter& parameter) { return parameter.kind == ParameterKind::kOutput; });
    std::int64_t begin[kMaxRank] = {};
    std::int64_t end[kMaxRank] = {};
    int rank = shape.rank();
    for (int axis = 0; axis < kMaxRank; ++axis) {
      const std::int64_t extent = axis < shape.rank() ? shape[shape.rank() - 1 - axis] : 1;
      begin[axis] = domain.has_offset ? domain.next_offset[axis] : 0;
      end[axis] = domain.has_size ? begin[axis] + domain.next_size[axis] : extent;
      if (only_scatters && end[axis] > 1) {
        rank = std::max(rank, axis + 1);
      }
    }
    return {from_x_first(begin, rank), from_x_first(end, rank)};
  }

  /// The one whose shape a domain refers to. An accumulator's stream has another.
  [[nodiscard]] const PlusStream* first_mapped_stream() const {
    if (std::ranges::count(parameters_, ParameterKind::kReduce, &Parameter::kind) == 0) {
      return find(Use::kWritten, [](auto&) { return true; });
    }
    for (const ParameterKind other :
         {ParameterKind::kScatter, ParameterKind::kInput, ParameterKind::kGather}) {
      for (std::size_t i = 0; i < parameters_.size(); ++i) {
        if (parameters_[i].kind == ParameterKind::kOutput || parameters_[i].kind == other) {
          return &stream_at(i);
        }
      }
    }
    return nullptr;
  }

  void launch(const brook::KernelBase& domain) const {
    refuse_aliasing();
    CallArguments arguments(kernel_.signature(), addresses_, target_);
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      if (takes_stream(parameters_[i], target_)) {
        arguments[i].stream = &stream_at(i).values();
      }
    }
    if (kernel_.signature().reduction) {
      return kernel_.call(arguments.all());
    }
    const PlusStream* output = first_mapped_stream();
    if (output != nullptr && (domain.has_offset || domain.has_size)) {
      kernel_.with({.brook_rules = true, .region = box(domain, output->stream.shape())})
          .call(arguments.all());
    } else if (const PlusStream* limited =
                   find(Use::kWritten, [](auto& stream) { return stream.threads != 0; })) {
      kernel_.with({.brook_rules = true, .region = {{0, limited->threads}}}).call(arguments.all());
    } else {
      kernel_.call(arguments.all());
    }
  }

  const runnel::Kernel& kernel_;
  const std::vector<Parameter>& parameters_;
  Arguments addresses_;
  Target target_;
};

}  // namespace
}  // namespace runnel::bridge

namespace brook {
inline namespace plus {

using namespace runnel::bridge;

void KernelBase::domainOffset(uint4 offset) {
  memcpy(next_offset, &offset, sizeof next_offset);
  has_offset = true;
}

void KernelBase::domainSize(uint4 size) {
  memcpy(next_size, &size, sizeof next_size);
  has_size = true;
}

void KernelBase::launchKernel(Kernel& kernel, Arguments arguments, Target target) {
  Call(compiled(kernel), arguments, target).run(std::exchange(*this, KernelBase()));
}

}  // namespace plus
}  // namespace brook
