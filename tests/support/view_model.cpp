#include "tests/support/view_model.hpp"

#include <functional>
#include <numeric>

namespace runnel::test {
namespace {

using Numbers = std::vector<std::int64_t>;

/// `old_index` gives the index in the present view of each index of the next.
void follow(ModelledView& model, AnyStream next, const Numbers& shape,
            const std::function<Numbers(const Numbers&)>& old_index) {
  std::vector<std::size_t> places(
      std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies()));
  for (std::size_t number = 0; number < places.size(); ++number) {
    Numbers index(shape.size());
    auto rest = static_cast<std::int64_t>(number);
    for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
      index[axis] = rest % shape[axis];
    }
    std::int64_t old = 0;
    for (int axis = 0; const std::int64_t position : old_index(index)) {
      old = old * model.view.shape()[axis++] + position;
    }
    places[number] = model.places.at(old);
  }
  model.view = std::move(next);
  model.places = std::move(places);
}

void slice_at_random(ModelledView& model, Random& random) {
  Numbers begin;
  Numbers end;
  Numbers steps;
  Numbers shape;
  for (const std::int64_t extent : model.view.shape()) {
    begin.push_back(random.chance(0.5) ? 0 : random.between<std::int64_t>(0, extent / 3));
    end.push_back(random.chance(0.5) ? extent : extent - random.between<std::int64_t>(0, extent / 3));
    steps.push_back(random.pick(Numbers{1, 1, 1, -1, -1, 2, -2, 3, 11}));
    shape.push_back((end.back() - begin.back() + std::abs(steps.back()) - 1) / std::abs(steps.back()));
  }
  model.story +=
      ".view(" + to_string(Axes(begin)) + ", " + to_string(Axes(end)) + ", " + to_string(Axes(steps)) + ")";
  follow(model, model.view.view(Axes(begin), Axes(end), Axes(steps)), shape, [&](Numbers index) {
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
      index[axis] = (steps[axis] > 0 ? begin[axis] : end[axis] - 1) + steps[axis] * index[axis];
    }
    return index;
  });
}

void permute_at_random(ModelledView& model, Random& random) {
  Numbers order(model.view.shape().rank());
  std::iota(order.begin(), order.end(), 0);
  Numbers shape;
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    std::swap(order[axis], order[random.between(axis, order.size() - 1)]);
    shape.push_back(model.view.shape()[static_cast<int>(order[axis])]);
  }
  model.story += ".permuted(" + to_string(Axes(order)) + ")";
  follow(model, model.view.permuted(Axes(order)), shape, [&](const Numbers& index) {
    Numbers old = index;
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
      old[order[axis]] = index[axis];
    }
    return old;
  });
}

void reshape_at_random(ModelledView& model, Random& random) {
  Numbers shape(random.between(1, kMaxRank), 1);
  auto rest = static_cast<std::int64_t>(model.places.size());
  for (std::int64_t factor = 2; rest > 1; ++factor) {
    for (; rest % factor == 0; rest /= factor) {
      shape[random.bits() % shape.size()] *= factor;
    }
  }
  shape[random.bits() % shape.size()] = -1;
  model.story += ".reshaped(" + to_string(Axes(shape)) + ")";
  model.view = model.view.reshaped(Axes(shape));
}

}  // namespace

ModelledView random_view(const AnyStream& stream, Random& random, int changes) {
  ModelledView model{stream, std::vector<std::size_t>(stream.size()), to_string(stream.shape())};
  std::iota(model.places.begin(), model.places.end(), 0);
  for (int change = 0; change < changes; ++change) {
    random.pick(std::vector{slice_at_random, permute_at_random, reshape_at_random})(model, random);
  }
  return model;
}

}  // namespace runnel::test
