#include "runtime/brook/gpu/masks.hpp"

#include <fmt/format.h>

#include <brook/gpu.hpp>
#include <cstdint>

#include "runtime/brook/bridge.hpp"
#include "runtime/brook/gpu/failure.hpp"
#include "runtime/brook/runtime.hpp"

namespace runnel::bridge {

struct WriteMask : Counted {
  AnyStream closed;  ///< Not zero where kernels do not write.
  bool testing = false;
  bool setting = false;
};

struct WriteQuery : Counted {
  std::size_t count = 0;
};

namespace {

constexpr Module kMaskModule = {"write masks", "brook", R"(
  kernel void close(uint before<>, uint written<>, out uint after<>) { after = before | written; }
  reduce void count(uint written<>, reduce uint total<>) { total += written; }
)"};
Kernel close_kernel = {&kMaskModule, "close", nullptr};
Kernel count_kernel = {&kMaskModule, "count", nullptr};

// Each holds a reference.
thread_local WriteMask* bound_mask = nullptr;
thread_local WriteQuery* open_query = nullptr;

template <typename T>
T& created(T* object) {
  if (object == nullptr) {
    throw ArgumentError("a write mask or query is used that did not come from create()");
  }
  return *object;
}

const AnyStream* first_output(const Signature& signature, std::span<const Argument> arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (signature.parameters[i].kind == ParameterKind::kOutput) {
      return arguments[i].stream;
    }
  }
  return nullptr;
}

/// The part of a mask that lies over an output, which may be a view or smaller than the mask.
AnyStream part_over(const AnyStream& mask, const AnyStream& output) {
  const Index& begin = output.origin();
  const Shape& shape = output.shape();
  if (shape.rank() != 2 || begin[0] + shape[0] > mask.shape()[0] || begin[1] + shape[1] > mask.shape()[1]) {
    throw ShapeError(fmt::format("the write mask of shape {} does not cover an output of shape {}",
                                 to_string(mask.shape()), to_string(output.whole().shape())));
  }
  return mask.view(begin, {begin[0] + shape[0], begin[1] + shape[1]});
}

}  // namespace

void call_masked(const runnel::Kernel& kernel, std::span<const Argument> arguments) {
  const bool testing = bound_mask != nullptr && bound_mask->testing;
  const bool setting = bound_mask != nullptr && bound_mask->setting;
  const bool counting = open_query != nullptr;
  const AnyStream* output =
      testing || setting || counting ? first_output(kernel.signature(), arguments) : nullptr;
  if (output == nullptr || output->size() == 0) {
    kernel.call(arguments);
    return;
  }

  const AnyStream closed = testing || setting ? part_over(bound_mask->closed, *output) : AnyStream();
  const AnyStream written =
      setting || counting ? output->device().stream<std::uint32_t>(output->shape()) : AnyStream();
  kernel.with({.brook_rules = true, .mask = testing ? closed : AnyStream(), .written = written})
      .call(arguments);
  if (setting) {
    compiled(close_kernel)(closed, written, closed);
  }
  if (counting) {
    std::uint32_t total = 0;
    compiled(count_kernel)(written, total);
    open_query->count += total;
  }
}

}  // namespace runnel::bridge

namespace brook {
inline namespace gpu {

using namespace runnel::bridge;

write_mask write_mask::create(int height, int width) {
  write_mask mask;
  guarded([&] { mask.mask_ = new WriteMask{{}, thread_device().stream<std::uint32_t>({height, width})}; });
  return mask;
}

write_mask::write_mask(const write_mask& other) : mask_(acquire(other.mask_)) {}
write_mask::~write_mask() { release(mask_); }

write_mask& write_mask::operator=(const write_mask& other) {
  if (this != &other) {
    share(mask_, other.mask_);
  }
  return *this;
}

void write_mask::bind() {
  guarded([&] { share(bound_mask, &created(mask_)); });
}

void write_mask::unbind() {
  if (bound_mask == mask_) {
    release(std::exchange(bound_mask, nullptr));
  }
}

void write_mask::enableTest() {
  guarded([&] { created(mask_).testing = true; });
}

void write_mask::disableTest() {
  guarded([&] { created(mask_).testing = false; });
}

void write_mask::enableSet() {
  guarded([&] { created(mask_).setting = true; });
}

void write_mask::disableSet() {
  guarded([&] { created(mask_).setting = false; });
}

void write_mask::clear() {
  guarded([&] {
    runnel::AnyStream& closed = created(mask_).closed;
    closed = closed.device().stream(closed.type(), closed.shape());
  });
}

write_query write_query::create() {
  write_query query;
  query.query_ = new WriteQuery();
  return query;
}

write_query::write_query(const write_query& other) : query_(acquire(other.query_)) {}
write_query::~write_query() { release(query_); }

write_query& write_query::operator=(const write_query& other) {
  if (this != &other) {
    share(query_, other.query_);
  }
  return *this;
}

void write_query::begin() {
  guarded([&] {
    created(query_).count = 0;
    share(open_query, query_);
  });
}

void write_query::end() {
  if (open_query == query_) {
    release(std::exchange(open_query, nullptr));
  }
}

// Each launch is counted before it returns.
bool write_query::poll() { return true; }
void write_query::wait() {}

size_t write_query::count() {
  return guarded([&] { return created(query_).count; });
}

}  // namespace gpu
}  // namespace brook
