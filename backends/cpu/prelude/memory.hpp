#pragma once

// Moves elements between memory, where their components are interleaved, and one vector for each.
// Sizes and offsets are in bytes. A read may cover up to kReadPadding bytes after an element.

#include "backends/cpu/prelude/arithmetic.hpp"

// Set for a pass over the caller's own memory, where the bytes after the last element may be unreadable.
#ifndef RUNNEL_EXACT_READS
#define RUNNEL_EXACT_READS false
#endif

namespace runnel::cpu::simd {

constexpr long kCacheLine = 64;
constexpr long kPrefetchDistance = 1024;

/// Four words: what is moved at once for one lane.
typedef uint Quad __attribute__((vector_size(16)));

template <typename T>
RUNNEL_INLINE T clamp_index(T index, int extent) {
  return lesser(greater(index, T{}), T{} + (extent - 1));
}

RUNNEL_INLINE Ints inside(Ints index, int extent) { return Uints(index) < uint(extent); }

static __attribute__((noinline, cold)) const char* copy_clamped(const char* row, int extent, long size,
                                                                int first, int count, char* scratch) {
  for (int done = 0; done < count;) {
    const int at = first + done;
    const int run = uint(at) < uint(extent) ? lesser(count - done, extent - at) : 1;
    __builtin_memcpy(scratch + done * size, row + clamp_index(at, extent) * size, run * size);
    done += run;
  }
  return scratch;
}

/// Asks for the bytes that a later step will read. A processor's own guess stops at each page.
RUNNEL_INLINE void prefetch(const char* first, long bytes) {
#pragma GCC unroll 8
  for (long line = 0; line + kCacheLine <= bytes; line += kCacheLine) {
    __builtin_prefetch(first + kPrefetchDistance + line);
  }
}

/// The address of `span` elements of a row, from index `first` on, of which `needed` matter. At an
/// edge of the row it is that of a copy, made with clamped indices.
template <int Size>
RUNNEL_INLINE const char* window(const char* row, int extent, int first, int span, int needed,
                                 char* scratch) {
  if (RUNNEL_UNLIKELY(uint(first) >= uint(greater(extent - span + 1, 0)))) {
    return copy_clamped(row, extent, Size, first, needed, scratch);
  }
  prefetch(row + long(first) * Size, span * Size);
  return row + long(first) * Size;
}

/// The address of a step's elements of an input, or of a copy if they do not fill the step.
template <int Size>
RUNNEL_INLINE const char* input(const char* row, int x, int count, int step, char* scratch) {
  const char* first = row + long(x) * Size;
  prefetch(first, step * Size);
  return RUNNEL_UNLIKELY(count != step) ? copy_clamped(first, count, Size, 0, count, scratch) : first;
}

RUNNEL_INLINE char* start_of(const View& view, const Row& row, long size) {
  return view.data + (row.y * view.stride[1] + row.z * view.stride[2] + row.w * view.stride[3]) * size;
}

RUNNEL_INLINE bool is_aligned(const char* address) {
  return reinterpret_cast<long>(address) % sizeof(Uints) == 0;
}

// One step of a transposition, within each quad of two vectors.
#define RUNNEL_ZIP(i) ((i) / 4 * 4 + Half * 2 + (i) % 4 / 2 + (i) % 2 * kWidth)
#define RUNNEL_ZIP_PAIRS(i) ((i) / 4 * 4 + Half * 2 + (i) % 2 + (i) % 4 / 2 * kWidth)

/// Row `Which` of the transposes of the 4 x 4 squares that the quads of a, b, c and d make.
template <int Which>
RUNNEL_INLINE Uints transposed(Uints a, Uints b, Uints c, Uints d) {
  Uints ab, cd;
  {
    constexpr int Half = Which / 2;
    ab = RUNNEL_SHUFFLE(a, b, RUNNEL_ZIP);
    cd = RUNNEL_SHUFFLE(c, d, RUNNEL_ZIP);
  }
  constexpr int Half = Which % 2;
  return RUNNEL_SHUFFLE(ab, cd, RUNNEL_ZIP_PAIRS);
}

/// The quads at `offset` of lane `lane` and of every fourth after it.
template <typename Address>
RUNNEL_INLINE Uints load_quads(Address address, int lane, int offset) {
  const Quad low = load<Quad>(address(lane) + offset);
#if !defined(__AVX2__)
  return low;
#elif defined(__clang__)
  return __builtin_shufflevector(low, load<Quad>(address(lane + 4) + offset), 0, 1, 2, 3, 4, 5, 6, 7);
#else
  typedef int Four __attribute__((vector_size(16)));
  return Uints(__builtin_ia32_vinsertf128_si256(__builtin_ia32_si256_si(Four(low)),
                                                load<Four>(address(lane + 4) + offset), 1));
#endif
}

/// One component of the elements at `address(lane)`. Neighbouring components repeat most of this
/// work, and the compiler does it once.
template <typename Stored, int Offset, typename Address>
RUNNEL_INLINE auto read_lanes(Address address) {
  if constexpr (sizeof(Stored) == 8) {
    return Doubles{RUNNEL_LANES(load<double>(address(lane) + Offset))};
  } else if constexpr (RUNNEL_EXACT_READS && sizeof(Stored) == 4) {
    return Vector<Stored>{RUNNEL_LANES(load<Stored>(address(lane) + Offset))};
  } else if constexpr (RUNNEL_EXACT_READS) {
    return Uints{RUNNEL_LANES(load<Stored>(address(lane) + Offset))};
  } else {
    constexpr int kQuad = Offset / 16 * 16;
    const Uints word =
        transposed<Offset % 16 / 4>(load_quads(address, 0, kQuad), load_quads(address, 1, kQuad),
                                    load_quads(address, 2, kQuad), load_quads(address, 3, kQuad));
    if constexpr (sizeof(Stored) == 4) {
      return Vector<Stored>(word);
    } else {
      return (word >> (Offset % 4 * 8)) & uint(Stored(~0U));
    }
  }
}

/// From a window in which the lanes' elements lie `Stride` apart.
template <typename Stored, int Stride, int Offset>
RUNNEL_INLINE auto read_strided(const char* window, int vector) {
  const char* first = window + vector * kWidth * Stride;
  if constexpr (Stride != sizeof(Stored)) {
    return read_lanes<Stored, Offset>([=](int lane) { return first + lane * Stride; });
  } else if constexpr (Stride < 4) {
    return cast<Uints>(load<Vector<Stored>>(first + Offset));
  } else {
    return load<Vector<Stored>>(first + Offset);
  }
}

RUNNEL_INLINE bool consecutive(Ints index) { return all(index == ramp(index[0], 1, 0)); }

/// From any elements, whose indices must be in range.
template <typename Stored, int Size, int Offset>
RUNNEL_INLINE auto read_indexed(const char* data, Ints index) {
  if constexpr (Size == sizeof(Stored)) {
    if (consecutive(index)) {
      return read_strided<Stored, Size, 0>(data + long(index[0]) * Size, 0);
    }
  }
  return read_lanes<Stored, Offset>([=](int lane) { return data + long(index[lane]) * Size; });
}

// Word `Part * kWidth + i` of a run of elements with `Words` words, out of two vectors at a time.
#define RUNNEL_WORD(i) (Part * kWidth + (i))
#define RUNNEL_FIRST_TWO(i) (RUNNEL_WORD(i) / Words + (RUNNEL_WORD(i) % Words == 1 ? kWidth : 0))
#define RUNNEL_THIRD(i) (RUNNEL_WORD(i) % Words == 2 ? kWidth + RUNNEL_WORD(i) / Words : (i))
#define RUNNEL_SAME_QUADS(i) (Part / 2 * 4 + (i) % 4 + (i) / 4 * kWidth)

template <int Part, int Words>
RUNNEL_INLINE Uints interleaved(const Uints (&words)[Words]) {
  if constexpr (Words == 1) {
    return words[0];
  } else if constexpr (Words == 2) {
    return RUNNEL_SHUFFLE(words[0], words[1], RUNNEL_FIRST_TWO);
  } else if constexpr (Words == 3) {
    return RUNNEL_SHUFFLE(RUNNEL_SHUFFLE(words[0], words[1], RUNNEL_FIRST_TWO), words[2], RUNNEL_THIRD);
  } else if constexpr (kWidth == 4) {
    return transposed<Part>(words[0], words[1], words[2], words[3]);
  } else {
    return RUNNEL_SHUFFLE(transposed<Part % 2 * 2>(words[0], words[1], words[2], words[3]),
                          transposed<Part % 2 * 2 + 1>(words[0], words[1], words[2], words[3]),
                          RUNNEL_SAME_QUADS);
  }
}

template <int Part = 0, int Words>
RUNNEL_INLINE void write_interleaved(char* first, const Uints (&words)[Words], bool streaming) {
  if constexpr (Part < Words) {
    store(first + Part * sizeof(Uints), interleaved<Part>(words), streaming);
    write_interleaved<Part + 1>(first, words, streaming);
  }
}

/// Writes whole elements, given as their words in order, and no byte after them.
template <int Size, int Words>
RUNNEL_INLINE void write_elements(char* step, int vector, bool streaming, const Uints (&words)[Words]) {
  char* first = step + vector * kWidth * Size;
  if constexpr (Size == 1) {
    store(first, cast<Vector<unsigned char>>(words[0]));
  } else if constexpr (Size == 2) {
    store(first, cast<Vector<unsigned short>>(words[0]));
  } else if constexpr (Size == 4 * Words && Words <= 4) {
    write_interleaved(first, words, streaming);
  } else {
    for (int lane = 0; lane < kWidth; ++lane) {
#pragma GCC unroll 16
      for (int word = 0; word < Size / 4; ++word) {
        store(first + lane * Size + word * 4, words[word][lane]);
      }
      const uint last = words[Words - 1][lane];
      __builtin_memcpy(first + lane * Size + Size / 4 * 4, &last, Size % 4);
    }
  }
}

RUNNEL_INLINE Uints word_of(Doubles value, int which) {
  return cast<Uints>(Vector<unsigned long long>(value) >> (32 * which));
}

/// Calls `action` with the number of each lane that is set, in order.
template <typename Action>
RUNNEL_INLINE void for_each_lane(Ints mask, Action action) {
  for (uint rest = lane_bits(mask); rest != 0; rest &= rest - 1) {
    action(__builtin_ctz(rest));
  }
}

template <typename Stored, int Size, typename V>
RUNNEL_INLINE void scatter(char* data, Ints index, Ints mask, V value) {
  if (Size * kWidth == sizeof(V) && Size == sizeof(Stored) && all(mask) && consecutive(index)) {
    return store(data + long(index[0]) * Size, value);
  }
  for_each_lane(mask, [&](int lane) { store(data + long(index[lane]) * Size, Stored(value[lane])); });
}

/// In the order of ir::Atomic.
enum class Atomic { kAdd, kMin, kMax, kAnd, kOr, kXor, kExchange, kCompareSwap };

template <typename T>
RUNNEL_INLINE T combine(Atomic kind, T old, T a, T b) {
  const T results[] = {T(old + a), lesser(old, a),    greater(old, a), T(old & a), T(old | a), T(old ^ a),
                       a,          old == b ? a : old};
  return results[int(kind)];
}

/// `Contended` if other threads can reach the elements.
template <typename Stored, int Size, int Kind, bool Contended, typename V>
RUNNEL_INLINE V atomic(char* data, Ints index, Ints mask, V a, V b) {
  V result{};
  for_each_lane(mask, [&](int lane) {
    Stored* place = reinterpret_cast<Stored*>(data + long(index[lane]) * Size);
    const auto updated = [&](Stored old) {
      return Stored(combine(Atomic(Kind), (V{} + old)[0], a[lane], b[lane]));
    };
    Stored old = __atomic_load_n(place, __ATOMIC_RELAXED);
    if constexpr (!Contended) {
      *place = updated(old);
    } else if constexpr (Atomic(Kind) == Atomic::kAdd) {
      old = __atomic_fetch_add(place, Stored(a[lane]), __ATOMIC_RELAXED);
    } else {
      while (updated(old) != old && !__atomic_compare_exchange_n(place, &old, updated(old), true,
                                                                 __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
      }
    }
    result[lane] = old;
  });
  return result;
}

/// A private array has one vector for each entry.
template <typename V, int Length>
RUNNEL_INLINE V read_private(const V (&array)[Length], Ints index) {
  index = clamp_index(index, Length);
  return V{RUNNEL_LANES(array[index[lane]][lane])};
}

template <typename V, int Length>
RUNNEL_INLINE V read_private(const V (&array)[Length], int index) {
  return array[clamp_index(index, Length)];
}

template <typename V, int Length>
RUNNEL_INLINE void write_private(V (&array)[Length], Ints index, Ints mask, V value) {
  for_each_lane(mask & inside(index, Length), [&](int lane) { array[index[lane]][lane] = value[lane]; });
}

template <typename V, int Length>
RUNNEL_INLINE void write_private(V (&array)[Length], int index, Ints mask, V value) {
  if (uint(index) < Length) {
    array[index] = select(mask, value, array[index]);
  }
}

}  // namespace runnel::cpu::simd
