#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <utility>

#include "runtime/support/key.hpp"

namespace runnel {

/// Remembers at least the `capacity` values used last, and at most twice as many.
template <typename T>
class Memo {
 public:
  explicit Memo(std::size_t capacity) : capacity_(capacity) {}

  /// The value for `key`, from `make()` if it is not known. Valid until the next call.
  template <typename Make>
  const T& get(const Key& key, Make make) {
    const T* known = find(key);
    return known != nullptr ? *known : put(key, T(make()));
  }

  /// Null if it is not known. Valid until the next call.
  const T* find(const Key& key) {
    if (const auto known = recent_.find(key.bytes()); known != recent_.end()) {
      return &known->second;
    }
    const auto older = older_.find(key.bytes());
    return older != older_.end() ? &put(key, std::move(older_.extract(older).mapped())) : nullptr;
  }

  /// A value that the key has recently been given stays.
  const T& put(const Key& key, T value) {
    if (recent_.size() >= capacity_) {
      older_ = std::exchange(recent_, {});
    }
    return recent_.emplace(key.bytes(), std::move(value)).first->second;
  }

  void clear() {
    recent_.clear();
    older_.clear();
  }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  using Table = std::unordered_map<std::string, T, Hash, std::equal_to<>>;

  std::size_t capacity_;
  Table recent_;
  Table older_;
};

}  // namespace runnel
