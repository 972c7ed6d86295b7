#include "backends/cpu/codegen/elements.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "backends/cpu/abi.hpp"

namespace runnel::cpu {
namespace {

constexpr int kWordBytes = 4;
constexpr int kQuadBytes = 16;
constexpr Form kQuad{Form::Kind::kReal, 32, 4};

using Quads = std::array<Term, 4>;

Form stored_form(const Component& component, int lanes) {
  const Form form = Form::of(ir::value_type(component.scalar), lanes);
  return size_of(component.scalar) < kWordBytes
             ? form.integers(8 * static_cast<int>(size_of(component.scalar)))
             : form;
}

Term loaded_value(Function& f, const Term& stored, const Component& component) {
  const Form form = Form::of(ir::value_type(component.scalar), stored.form.lanes);
  return f.cast(stored.form.bits < form.bits ? "zext" : "bitcast", stored, form);
}

/// Within each block of four lanes, as one instruction can.
Quads transposed(Function& f, const Quads& rows) {
  const int lanes = rows[0].form.lanes;
  const auto mixed = [&](const Term& a, const Term& b, std::array<int, 4> picks) {
    return f.shuffle(a, b, lanes, [&](int lane) {
      return lane / 4 * 4 + picks[lane % 4] % 4 + picks[lane % 4] / 4 * lanes;
    });
  };
  const Quads pairs{mixed(rows[0], rows[1], {0, 4, 1, 5}), mixed(rows[2], rows[3], {0, 4, 1, 5}),
                    mixed(rows[0], rows[1], {2, 6, 3, 7}), mixed(rows[2], rows[3], {2, 6, 3, 7})};
  return {mixed(pairs[0], pairs[1], {0, 1, 4, 5}), mixed(pairs[0], pairs[1], {2, 3, 6, 7}),
          mixed(pairs[2], pairs[3], {0, 1, 4, 5}), mixed(pairs[2], pairs[3], {2, 3, 6, 7})};
}

bool are_words(std::span<const Component> components) {
  return std::ranges::all_of(components,
                             [](const Component& each) { return size_of(each.scalar) == kWordBytes; });
}

/// Loads 16 bytes of each element at a time, and transposes them.
Terms read_by_quads(Function& f, int lanes, std::span<const Component> components,
                    const std::function<Term(int)>& element) {
  const std::uint32_t least = std::ranges::min(components, {}, &Component::offset).offset;
  std::map<std::uint32_t, Quads> words;
  Terms values;
  for (const Component& component : components) {
    const std::uint32_t start = least + (component.offset - least) / kQuadBytes * kQuadBytes;
    const auto [quad, is_new] = words.try_emplace(start);
    if (is_new) {
      for (int row = 0; row < 4; ++row) {
        Terms blocks;
        for (int lane = row; lane < lanes; lane += 4) {
          blocks.push_back(f.load(kQuad, f.offset(element(lane), start)));
        }
        quad->second[row] = f.concatenate(blocks);
      }
      quad->second = transposed(f, quad->second);
    }
    values.push_back(loaded_value(f, quad->second[(component.offset - start) / kWordBytes], component));
  }
  return values;
}

Term interleaved(Function& f, Terms vectors) {
  const int count = static_cast<int>(vectors.size());
  const int lanes = vectors[0].form.lanes;
  vectors.resize(std::bit_ceil(vectors.size()), {vectors[0].form, "poison"});
  const Term all = f.concatenate(vectors);
  return count == 1
             ? all
             : f.shuffle(all, all, count * lanes, [&](int at) { return at % count * lanes + at / count; });
}

Terms words_of(Function& f, const ElementType& type, const Terms& components) {
  const Form form = components[0].form.integers(32);
  Terms words((type.size + kWordBytes - 1) / kWordBytes, {form, "zeroinitializer"});
  for (std::size_t i = 0; i < components.size(); ++i) {
    const std::uint32_t offset = type.components[i].offset;
    const std::uint32_t bytes = size_of(type.components[i].scalar);
    Term& word = words[offset / kWordBytes];
    if (bytes > kWordBytes) {
      const Term bits = f.bitcast(components[i], form.integers(64));
      word = f.cast("trunc", bits, form);
      words[offset / kWordBytes + 1] = f.cast("trunc", f.binary("lshr", bits, 32), form);
    } else if (bytes == kWordBytes) {
      word = f.bitcast(components[i], form);
    } else {
      word = f.binary(
          "or", word,
          f.binary("shl", f.binary("and", components[i], (1 << 8 * bytes) - 1), 8 * (offset % kWordBytes)));
    }
  }
  return words;
}

/// The last quad of an element may overlap the one before it.
std::vector<Packed> pack_by_quads(Function& f, const Terms& words) {
  const auto count = static_cast<std::int64_t>(words.size());
  const int lanes = words[0].form.lanes;
  std::vector<Packed> quads;
  for (std::int64_t next = 0; next < count; next += 4) {
    const std::int64_t first = std::min(next, count - 4);
    Quads rows;
    for (int i = 0; i < 4; ++i) {
      rows[i] = f.bitcast(words[first + i], kQuad.times(lanes));
    }
    rows = transposed(f, rows);
    for (int lane = 0; lane < lanes; ++lane) {
      const Term& row = rows[lane % 4];
      quads.push_back({f.shuffle(row, row, 4, [&](int i) { return lane / 4 * 4 + i; }),
                       (lane * count + first) * kWordBytes});
    }
  }
  std::ranges::sort(quads, {}, &Packed::offset);
  return quads;
}

}  // namespace

bool fits_one_run(int lanes, std::int64_t stride, std::span<const Component> components) {
  return stride > 0 && lanes * stride <= kReadPadding - kQuadBytes &&
         std::ranges::all_of(components,
                             [&](const Component& each) { return stride % size_of(each.scalar) == 0; });
}

Terms read_run(Function& f, const Term& first, int lanes, std::int64_t stride,
               std::span<const Component> components) {
  if (stride >= 3 * kWordBytes && components.size() > 1 && are_words(components)) {
    return read_by_quads(f, lanes, components, [&](int lane) { return f.offset(first, lane * stride); });
  }
  Terms values;
  for (const Component& component : components) {
    const auto size = static_cast<int>(size_of(component.scalar));
    const auto apart = static_cast<int>(stride / size);
    if (size < kWordBytes && stride == kWordBytes) {
      const Term moved = f.binary("lshr", f.load(kInt32.times(lanes), first), 8 * component.offset);
      values.push_back(f.binary("and", moved, (1 << 8 * size) - 1));
      continue;
    }
    Term all = f.load(stored_form(component, lanes * apart), first);
    if (apart > 1) {
      all = f.shuffle(all, all, lanes,
                      [&](int lane) { return lane * apart + static_cast<int>(component.offset) / size; });
    }
    values.push_back(loaded_value(f, all, component));
  }
  return values;
}

Term permuted(Function& f, const Term& vector, const Term& picks) {
  const int lanes = picks.form.lanes;
  const auto permute = [&](const Term& words) {
    return f.call(picks.form, lanes == 8 ? "llvm.x86.avx2.permd" : "llvm.x86.avx512.permvar.si.512",
                  {words, picks});
  };
  const Term words = f.bitcast(vector, kInt32.times(vector.form.bytes() / kWordBytes));
  if (words.form.lanes == lanes) {
    return f.bitcast(permute(words), vector.form);
  }
  const auto half = [&](int which) {
    return permute(f.shuffle(words, words, lanes, [&](int lane) { return 2 * lane + which; }));
  };
  return f.bitcast(interleaved(f, {half(0), half(1)}), vector.form);
}

Terms read_scattered(Function& f, const Term& base, const Term& offsets,
                     std::span<const Component> components, bool is_exact) {
  const int lanes = offsets.form.lanes;
  if (!is_exact && components.size() > 1 && are_words(components)) {
    return read_by_quads(f, lanes, components,
                         [&](int lane) { return f.offset(base, f.extract(offsets, lane)); });
  }
  Terms values;
  for (const Component& component : components) {
    const Form stored = stored_form(component, lanes);
    const Form form = stored.bits < 32 && !is_exact ? stored.integers(32) : stored;
    const Term pointers = f.offset(f.offset(base, component.offset), offsets);
    const Term value =
        f.call(form, "llvm.masked.gather." + form.suffix() + '.' + pointers.form.suffix(),
               {pointers, f.constant(kInt32, 1), f.constant(form.integers(1), 1), {form, "undef"}});
    values.push_back(form == stored ? loaded_value(f, value, component)
                                    : f.binary("and", value, (1 << stored.bits) - 1));
  }
  return values;
}

Term read_one(Function& f, const Term& element, const Component& component, std::string_view metadata) {
  return loaded_value(f, f.load(stored_form(component, 0), f.offset(element, component.offset), metadata),
                      component);
}

std::vector<Packed> pack_elements(Function& f, const ElementType& type, const Terms& components) {
  const int lanes = components[0].form.lanes;
  if (components.size() <= 4 &&
      type == ElementType::vector(Scalar::kDouble, static_cast<int>(components.size()))) {
    return {{interleaved(f, components)}};
  }
  const Terms words = words_of(f, type, components);
  const auto size = static_cast<int>(type.size);
  if (size % kWordBytes == 0) {
    return size >= kQuadBytes ? pack_by_quads(f, words) : std::vector<Packed>{{interleaved(f, words)}};
  }
  if (size <= 2) {
    return {{f.cast("trunc", words[0], words[0].form.integers(8 * size))}};
  }
  const int padded = kWordBytes * static_cast<int>(words.size());
  const Term bytes = f.bitcast(interleaved(f, words), {.bits = 8, .lanes = lanes * padded});
  const auto unpadded = [&](int at) { return at / size * padded + at % size; };
  constexpr int kKeptWords = 3;
  if (size * kQuadBytes != padded * kKeptWords * kWordBytes || kQuadBytes % padded != 0) {
    return {{f.shuffle(bytes, bytes, lanes * size, unpadded)}};
  }
  // Three narrow numbers. Processors move bytes within a quad and words between quads, but not both at once.
  const Term closed = f.shuffle(bytes, bytes, bytes.form.lanes, [&](int at) {
    return at / kQuadBytes * kQuadBytes + unpadded(at % kQuadBytes % (kKeptWords * kWordBytes));
  });
  const Term quads = f.bitcast(closed, kInt32.times(bytes.form.lanes / kWordBytes));
  return {{f.shuffle(quads, quads, lanes * size / kWordBytes,
                     [&](int at) { return at / kKeptWords * 4 + at % kKeptWords; })}};
}

}  // namespace runnel::cpu
