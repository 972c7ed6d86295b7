#include <doctest/doctest.h>

#include <functional>
#include <runnel/runnel.hpp>

#include "tests/support/devices.hpp"
#include "tests/support/random.hpp"

namespace runnel::test {
namespace {

/// Gives a stream with these elements.
struct Holder {
  const char* name;
  AnyStream (*hold)(const AnyStream& plain);
};

AnyStream holding(const AnyStream& view, const AnyStream& plain) {
  view.copy_from(plain);
  return view;
}

const Holder kHolders[] = {
    {"reversed",
     [](const AnyStream& a) { return holding(a.device().stream(a.type(), a.shape()).reversed(), a); }},
    {"transposed",
     [](const AnyStream& a) {
       return holding(a.device().stream(a.type(), a.transposed().shape()).transposed(), a);
     }},
    {"stepped",
     [](const AnyStream& a) {
       const auto wide = a.device().stream(a.type(), {2 * a.size()});
       return holding(wide.view({1}, wide.shape(), {2}).reshaped(a.shape()), a);
     }},
    {"with fewer axes than its stream",
     [](const AnyStream& a) {
       const Shape rows = a.shape().rank() == 1 ? Shape{3, a.size()} : Shape{3, a.shape()[0], a.shape()[1]};
       const auto all = a.device().stream(a.type(), rows).reshaped({3, -1});
       return holding(all.view({1, 0}, {2, a.size()}).reshaped(a.shape()), a);
     }},
};

/// Makes a call's streams, and keeps them to compare afterwards.
class Streams {
 public:
  Streams(const Device& device, const Holder* holder) : device_(device), holder_(holder) {}

  template <typename T = float>
  Stream<T> random(const Shape& shape, int low = -9, int high = 9) {
    const auto plain = device_.stream<T>(shape);
    plain.upload(random_whole_values<T>(plain.size(), all_.size(), low, high));
    return Stream<T>(all_.emplace_back(holder_ != nullptr ? holder_->hold(plain) : AnyStream(plain)));
  }
  void keep(const AnyStream& result) { all_.push_back(result); }

  [[nodiscard]] std::vector<std::vector<std::uint8_t>> bytes() const {
    std::vector<std::vector<std::uint8_t>> result;
    for (const AnyStream& stream : all_) {
      stream.download_bytes(result.emplace_back(stream.size() * stream.type().size).data());
    }
    return result;
  }

 private:
  const Device& device_;
  const Holder* holder_;
  std::vector<AnyStream> all_;
};

TEST_CASE("algorithms give the same on any view as on a stream") {
  const std::pair<const char*, std::function<void(Streams&)>> calls[] = {
      {"sum",
       [](Streams& s) {
         s.keep(sum(s.random({6, 40}), 0));
       }},
      {"sum_into",
       [](Streams& s) {
         const auto in = s.random({6, 40});
         sum_into(in, s.random({6}), 1);
       }},
      {"argmax",
       [](Streams& s) {
         s.keep(argmax(s.random({6, 40}), 1));
       }},
      {"scan",
       [](Streams& s) {
         const auto a = s.random({90});
         inclusive_scan_into(a, a.reversed());
       }},
      {"scan of rows",
       [](Streams& s) {
         const auto in = s.random({6, 40});
         inclusive_scan_into(in, s.random({6, 40}), {.axis = 1});
       }},
      {"sort", [](Streams& s) { sort(s.random<int>({90})); }},
      {"sort_by_key",
       [](Streams& s) {
         const auto a = s.random({90});
         sort_by_key(a.view({0}, {90}, {2}), a.view({1}, {90}, {2}));
       }},
      {"argsort",
       [](Streams& s) {
         s.keep(argsort(s.random({6, 15})));
       }},
      {"compact",
       [](Streams& s) {
         const auto in = s.random({90});
         s.keep(compact(in, s.random<int>({90}, 0, 1)));
       }},
      {"unique", [](Streams& s) { s.keep(unique(s.random<int>({90}, 0, 1))); }},
      {"bincount", [](Streams& s) { s.keep(bincount(s.random<int>({90}, 0, 9), 10)); }},
      {"gather",
       [](Streams& s) {
         const auto in = s.random({10});
         s.keep(gather(in, s.random<int>({90}, 0, 9)));
       }},
      {"scatter",
       [](Streams& s) {
         const auto values = s.random({90});
         const auto indices = s.random<int>({90}, 0, 9);
         scatter(values, indices, s.random({10}), Operator::kSum);
       }},
      {"matmul",
       [](Streams& s) {
         const auto a = s.random({6, 9});
         matmul_into(a, a.transposed(), s.random({6, 6}));
       }},
      {"matvec",
       [](Streams& s) {
         const auto a = s.random({6, 9});
         s.keep(matvec(a, s.random({9})));
       }},
      {"transpose",
       [](Streams& s) {
         const auto a = s.random({6, 9});
         transpose_into(a, s.random({9, 6}));
       }},
      {"axpy",
       [](Streams& s) {
         const auto a = s.random({90});
         axpy(2.0F, a.reversed(), a);
       }},
      {"rfft",
       [](Streams& s) {
         s.keep(rfft(s.random({3, 16})));
       }},
      {"reshape",
       [](Streams& s) {
         const auto a = s.random({6, 10});
         reshape_into(a, s.random({4, 15}));
       }},
      {"an expression",
       [](Streams& s) {
         const auto a = s.random({6, 6});
         s.keep(a - a.transposed());
       }},
  };
  for (const Device& device : test_devices()) {
    for (const auto& call : calls) {
      INFO(label(device), ": ", std::string(call.first));
      Streams plain(device, nullptr);
      call.second(plain);
      for (const Holder& holder : kHolders) {
        INFO(std::string(holder.name));
        Streams viewed(device, &holder);
        call.second(viewed);
        CHECK(viewed.bytes() == plain.bytes());
      }
    }
  }
}

}  // namespace
}  // namespace runnel::test
