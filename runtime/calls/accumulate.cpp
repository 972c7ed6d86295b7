// A call of a kernel with accumulators, as calls of the kernels in accumulator_kernels.hpp.

#include <fmt/format.h>

#include <algorithm>
#include <runnel/overlap.hpp>
#include <utility>

#include "runtime/calls/accumulator_kernels.hpp"
#include "runtime/calls/call.hpp"
#include "runtime/calls/derived_kernel.hpp"
#include "runtime/calls/domain.hpp"

namespace runnel {
namespace {

using detail::Access;
using language::Accumulator;

/// The shape that all the gather arrays have, if they agree on one.
std::optional<Shape> gathered_shape(const Call& call) {
  std::optional<Shape> shape;
  for (std::size_t slot = 0; slot < call.arguments.size(); ++slot) {
    // A stream that stands for a constant is gathered too, but the user did not write it so.
    if (call.kernel.definition.function->parameters[slot]->is(ParameterKind::kGather)) {
      if (shape && *shape != call.shape(slot)) {
        return std::nullopt;
      }
      shape = call.shape(slot);
    }
  }
  return shape;
}

Shape accumulation_domain(const Call& call) {
  if (call.find(ParameterKind::kOutput) >= 0 || call.find(ParameterKind::kScatter) >= 0) {
    return map_domain(call);
  }
  if (const std::optional<Shape> inputs = broadcast_shape(call)) {
    return *inputs;
  }
  if (call.options.region) {
    check_shape(call.options.region->second);
    return call.options.region->second;
  }
  if (const std::optional<Shape> arrays = gathered_shape(call)) {
    return *arrays;
  }
  throw ShapeError(
      fmt::format("kernel '{}': it has no input or output stream, nor gather arrays of one shape, to say "
                  "which elements it runs over; launch it with over(begin, end)",
                  call.kernel.code.signature.name));
}

/// Whether a result has the domain's leading extents, or cuts each of its axes into equal blocks.
bool picks_axes_of(const Shape& result, const Shape& domain) {
  if (result.rank() < domain.rank()) {
    return volume(x_first(result, 1)) == 1 || std::equal(result.begin(), result.end(), domain.begin());
  }
  return std::ranges::equal(x_first(result, 1), x_first(domain, 1),
                            [](std::int32_t blocks, std::int32_t extent) {
                              return blocks == 0 ? extent == 0 : extent % blocks == 0;
                            });
}

class Accumulation {
 public:
  explicit Accumulation(Call& call) : call_(call), domain_(accumulation_domain(call)) {
    const language::Definition& definition = call.kernel.definition;
    for (const Accumulator& accumulator : definition.unit->accumulators.at(definition.function)) {
      check_result(accumulator);
      const auto is_alike = [&](const Bundle& bundle) {
        return shape_of(*bundle[0]) == shape_of(accumulator);
      };
      const auto bundle = std::ranges::find_if(bundles_, is_alike);
      (bundle != bundles_.end() ? *bundle : bundles_.emplace_back()).push_back(&accumulator);
    }
  }

  void run() {
    std::vector<AnyStream> results(call_.arguments.size());
    for (std::size_t slot = 0; slot < results.size(); ++slot) {
      if (const Argument& given = call_.arguments[slot];
          call_.parameters()[slot].kind == ParameterKind::kReduce) {
        results[slot] = given.stream != nullptr ? *given.stream : call_.device.stream(*given.type, {1});
      }
    }
    record(results);
    for (std::size_t slot = 0; slot < results.size(); ++slot) {
      if (results[slot] && call_.arguments[slot].stream == nullptr) {
        results[slot].download_bytes(call_.arguments[slot].result);
      }
    }
  }

 private:
  [[nodiscard]] Shape shape_of(const Accumulator& accumulator) const {
    const AnyStream* result = call_.arguments[accumulator.slot].stream;
    return result != nullptr && result->size() != 1 ? result->shape() : Shape{1};
  }

  [[nodiscard]] bool is_empty() const { return volume(x_first(domain_, 1)) == 0; }

  /// Whether some elements of the domain may leave their shares as they were.
  [[nodiscard]] bool may_skip_elements() const {
    const auto& region = call_.options.region;
    const bool has_margin =
        region && (x_first(region->first, 0) != Coordinates{} || region->second != domain_);
    return has_margin || call_.options.mask || call_.kernel.code.contains(ir::Op::kDiscard);
  }

  void check_result(const Accumulator& accumulator) const {
    const std::size_t slot = accumulator.slot;
    const Shape shape = shape_of(accumulator);
    if (!picks_axes_of(shape, domain_)) {
      throw ShapeError(call_.about(
          slot,
          fmt::format("its shape {} does not say which axes of {} to reduce; give it the launch's leading "
                      "extents, or the launch's rank with 1 on each axis that is reduced",
                      to_string(shape), to_string(domain_))));
    }
    for (std::size_t other = 0; other < call_.arguments.size(); ++other) {
      const Parameter& parameter = call_.parameters()[other];
      if (other != slot && (is_written(parameter.kind) || parameter.kind == ParameterKind::kReduce) &&
          share_a_place(call_.arguments[slot], call_.arguments[other])) {
        throw ArgumentError(
            call_.about(slot, fmt::format("it is written as '{}' too; give each its own", parameter.name)));
      }
    }
    if (!accumulator.identity.empty()) {
      return;
    }
    const std::string& combiner = call_.parameters()[slot].combiner;
    if (is_empty() && volume(x_first(shape, 1)) > 0) {
      throw ShapeError(call_.about(
          slot, fmt::format("the launch is empty, and '{}' has no known identity to give", combiner)));
    }
    if (may_skip_elements()) {
      throw ArgumentError(call_.about(
          slot,
          fmt::format("'{}' has no known identity to give the elements that a region or a mask leaves out; "
                      "pass views of the streams",
                      combiner)));
    }
  }

  static bool share_a_place(const Argument& a, const Argument& b) {
    if (a.stream != nullptr && b.stream != nullptr) {
      return overlap(*a.stream, *b.stream);
    }
    return a.stream == b.stream && a.result == b.result;
  }

  /// No handle to the shares outlives this, or they would have to be stored.
  void record(const std::vector<AnyStream>& results) {
    std::vector<AnyStream> shares;
    for (const Bundle& bundle : bundles_) {
      shares.push_back(call_.device.stream(share_type(bundle), domain_));
      if (may_skip_elements() && !is_empty()) {
        helper(identity_kernel, "identity", bundle)(shares.back());
      }
    }
    record_shares(shares);
    for (std::size_t i = 0; i < bundles_.size(); ++i) {
      record_totals(bundles_[i], std::move(shares[i]), results);
    }
  }

  void record_shares(const std::vector<AnyStream>& shares) {
    std::vector<Argument> arguments(call_.arguments.begin(), call_.arguments.end());
    Key key("shares", call_.kernel.serial);
    for (std::size_t i = 0; i < bundles_.size(); ++i) {
      for (const Accumulator* accumulator : bundles_[i]) {
        key.add(i, accumulator->slot);
        call_.views[accumulator->slot] = {};
      }
      arguments[bundles_[i][0]->slot] = Argument::of(shares[i]);
      call_.views[bundles_[i][0]->slot] = Access::view(shares[i]);
    }
    const std::shared_ptr<const detail::KernelState> kernel = derived_kernel(
        key, [&] { return sharing_kernel(call_.kernel.code, bundles_); }, call_.kernel.definition);
    Call map{*kernel,      call_.options,          arguments,
             call_.device, std::move(call_.views), std::move(call_.constants)};
    map.is_derived = true;
    record_map(map);
  }

  void record_totals(const Bundle& bundle, AnyStream shares, const std::vector<AnyStream>& results) const {
    const AnyStream& first = results[bundle[0]->slot];
    if (first.size() == 0) {
      return;
    }
    const bool needs_distributing = bundle.size() > 1 || first.type() != shares.type();
    const AnyStream totals =
        needs_distributing ? call_.device.stream(shares.type(), shape_of(*bundle[0])) : first;
    if (is_empty()) {
      helper(identity_kernel, "identity", bundle)(totals);
    } else {
      helper(combining_kernel, "combining", bundle)(std::exchange(shares, {}), totals);
    }
    if (needs_distributing) {
      std::vector<Argument> arguments{Argument::of(totals)};
      for (const Accumulator* accumulator : bundle) {
        arguments.push_back(Argument::of(results[accumulator->slot]));
      }
      helper(distributing_kernel, "distributing", bundle).call(arguments);
    }
  }

  [[nodiscard]] Kernel helper(ir::Kernel (*make)(const Bundle&), std::string_view role,
                              const Bundle& bundle) const {
    Key key("accumulators", call_.kernel.serial);
    key.add_text(role);
    for (const Accumulator* accumulator : bundle) {
      key.add(accumulator->slot);
    }
    return Access::kernel(derived_kernel(key, [&] { return make(bundle); }))
        .with({.backend = call_.options.backend, .brook_rules = call_.options.brook_rules});
  }

  Call& call_;
  Shape domain_;
  std::vector<Bundle> bundles_;
};

}  // namespace

void record_accumulation(Call& call) { Accumulation(call).run(); }

}  // namespace runnel
