#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <runnel/sampling.hpp>

#include "runtime/language/check/checker.hpp"

namespace runnel::language {
namespace {

constexpr std::pair<std::string_view, int> kSamplingFlags[] = {
    {"NEAREST", sampling::kNearest}, {"LINEAR", sampling::kLinear}, {"CLAMP", sampling::kClamp},
    {"REPEAT", sampling::kRepeat},   {"MIRROR", sampling::kMirror}, {"BORDER", sampling::kBorder},
    {"PIXELS", sampling::kPixels}};

/// What is wrong with one axis's flags, or "".
std::string_view sampling_objection(const Expr& flags, bool of_integers) {
  using namespace sampling;
  constexpr unsigned kFilters = kNearest | kLinear;
  constexpr unsigned kWraps = kClamp | kRepeat | kMirror | kBorder;
  const auto bits = static_cast<unsigned>(flags.constant.value_or(0));
  if (of_integers && (!flags.constant || (bits & kLinear) != 0)) {
    return "integers cannot be filtered, so their flags must be constants without LINEAR";
  }
  if (std::popcount(bits & kFilters) > 1) {
    return "these flags name two filters";
  }
  if (std::popcount(bits & kWraps) > 1) {
    return "these flags name two ways to wrap";
  }
  return (bits & ~(kFilters | kWraps | kPixels)) != 0 ? "this is not a combination of sampling flags" : "";
}

}  // namespace

std::optional<ImageType> find_image_type(std::string_view word) {
  constexpr std::pair<std::string_view, Scalar> kKinds[] = {
      {"image", Scalar::kFloat}, {"iimage", Scalar::kInt32}, {"uimage", Scalar::kUint32}};
  for (const auto& [prefix, scalar] : kKinds) {
    const std::string_view rank = word.starts_with(prefix) ? word.substr(prefix.size()) : "";
    if (rank == "1d" || rank == "2d" || rank == "3d") {
      return ImageType{number_type(scalar, 4), rank[0] - '0'};
    }
  }
  return std::nullopt;
}

std::optional<int> find_sampling_flag(std::string_view word) {
  const auto* found = std::ranges::find(kSamplingFlags, word, &std::pair<std::string_view, int>::first);
  return found != std::end(kSamplingFlags) ? std::optional(found->second) : std::nullopt;
}

Expr* Checker::call_on_image(Call& call) {
  const bool samples = call.name == "sample";
  if (samples && call.arguments.size() == 2) {
    call.arguments.push_back(integer(0, Scalar::kInt32, call.location));
  }
  if (!has_arguments(call, 3) || std::ranges::any_of(call.arguments, &Expr::failed)) {
    return failure(call.location);
  }
  Expr* image = call.arguments[0];
  Expr* position = call.arguments[1];
  Expr* last = call.arguments[2];
  if (!image->type->is(Type::Kind::kGrid) || !image->type->element->is_number()) {
    return fail(image->location,
                fmt::format("'{}' needs an image, or an array parameter of numbers, not '{}'", call.name,
                            image->type->name));
  }
  const int rank = image->type->rank;
  if (!is_number(position, "a position")) {
    return failure(call.location);
  }
  if (position->type->components < rank) {
    return fail(position->location, fmt::format("this image has {} axes, but the position gives {}", rank,
                                                counted(position->type->components, "coordinate")));
  }
  if (!samples) {
    Expr* store = assign(nullptr, gather(image, {position}, call.location), last);
    return cast(void_type(), store, call.location);
  }

  if (!is_number(last, "'sample'")) {
    return failure(call.location);
  }
  constexpr std::string_view kForm =
      "join NEAREST or LINEAR, one of CLAMP, REPEAT, MIRROR and BORDER, and PIXELS with |";
  if (last->type->is_real()) {
    return fail(last->location, fmt::format("sampling flags are integers, not '{}'", last->type->name),
                std::string(kForm));
  }
  const Type* pixel = image->type->element;
  for (const Expr* flags : last->kind == Expr::Kind::kConstruct ? last->operands : std::vector{last}) {
    if (const std::string_view objection = sampling_objection(*flags, !pixel->is_real());
        !objection.empty()) {
      return fail(flags->location, std::string(objection), std::string(kForm));
    }
  }
  return make(Expr::Kind::kSample, call.location, pixel,
              {image, convert(position, number_type(Scalar::kFloat, rank)),
               convert(last, number_type(Scalar::kInt32, rank))});
}

}  // namespace runnel::language
