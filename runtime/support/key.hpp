#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <runnel/element_type.hpp>
#include <string>
#include <string_view>
#include <type_traits>

namespace runnel {

/// The bytes of a sequence of plain values, for looking things up in memory.
class Key {
 public:
  template <typename... Parts>
  explicit Key(const Parts&... parts) {
    add(parts...);
  }

  template <typename... Parts>
  Key& add(const Parts&... parts) {
    (append(parts), ...);
    return *this;
  }

  Key& add_text(std::string_view text) {
    add(text.size());
    append_bytes(text);
    return *this;
  }

  [[nodiscard]] std::string_view bytes() const {
    return size_ <= kUsualSize ? std::string_view(usual_.data(), size_) : long_;
  }
  /// The same in every process, unless a part is a pointer.
  [[nodiscard]] std::uint64_t digest() const;

 private:
  static constexpr std::size_t kUsualSize = 512;

  void append_bytes(std::string_view more) {
    if (size_ + more.size() <= kUsualSize) {
      std::memcpy(usual_.data() + size_, more.data(), more.size());
    } else {
      append_beyond_usual(more);
    }
    size_ += more.size();
  }
  void append_beyond_usual(std::string_view more);

  template <typename Part>
  requires std::has_unique_object_representations_v<Part>
  void append(const Part& part) { append_bytes({reinterpret_cast<const char*>(&part), sizeof part}); }

  /// By reference, so that a string literal counts by its text and not by its address.
  template <typename Pointee>
  void append(Pointee* const& address) {
    append(reinterpret_cast<std::uintptr_t>(address));
  }

  void append(const ElementType& type) {
    add(type.size, static_cast<std::uint32_t>(type.components.size()));
    for (const Component& component : type.components) {
      append(component.offset << 8 | static_cast<std::uint32_t>(component.upper) << 6 |
             static_cast<std::uint32_t>(component.scalar));
    }
  }

  std::array<char, kUsualSize> usual_;  ///< A launch makes several keys, which so take no allocation.
  std::size_t size_ = 0;
  std::string long_;
};

/// The same in every process, and in every version of Runnel.
[[nodiscard]] std::uint64_t digest_of(std::string_view bytes);

}  // namespace runnel
