#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

#include "plan/runtime_calls.h"

// What a matmul's kernel needs to know of each element type. A `Step` is what one lane multiplies
// at once, and also the type of the sums. The right operand has elements of type `Stored`, which
// become steps as they are copied into a panel.

namespace pjrun::kernels {

template <class T, std::size_t Lanes>
struct VectorOf {
  using Type [[gnu::vector_size(Lanes * sizeof(T))]] = T;
  using InMemory [[gnu::vector_size(Lanes * sizeof(T)), gnu::aligned(alignof(T)), gnu::may_alias]] =
      T;

  [[gnu::always_inline]] static Type load(const T* from) {
    return *reinterpret_cast<const InMemory*>(from);
  }
};

template <class T>
struct PlainFormat {
  using Step = T;
  using Stored = T;
  static constexpr MatmulFormat format =
      sizeof(T) == 4 ? MatmulFormat::float32 : MatmulFormat::float64;
  static constexpr std::int64_t rows_in_a_tile = 6;
  /// Whether `add_products` adds more than the product, by as much as it adds for an `a` of zero.
  static constexpr bool is_biased = false;

  [[gnu::always_inline]] static Step step_at(const Stored* b, std::int64_t /*term_stride*/) {
    return *b;
  }
  /// Consecutive steps of one column.
  template <std::size_t Lanes>
  [[gnu::always_inline]] static auto steps_at(const Stored* b) {
    return VectorOf<T, Lanes>::load(b);
  }
  /// One step of each of several adjacent columns.
  template <std::size_t Lanes>
  [[gnu::always_inline]] static auto columns_at(const Stored* b, std::int64_t /*term_stride*/) {
    return steps_at<Lanes>(b);
  }
  template <class Vector>
  [[gnu::always_inline]] static void add_products(Vector& sums, Step a, const Vector& b) {
    sums += a * b;
  }
};

/// `Widening` turns a vector of the stored bits, as int32, into the bits of float32.
template <class Widening>
struct NarrowWeights : PlainFormat<float> {
  using Stored = std::uint16_t;

  [[gnu::always_inline]] static Step step_at(const Stored* b, std::int64_t /*term_stride*/) {
    return steps_at<1>(b)[0];
  }
  template <std::size_t Lanes>
  [[gnu::always_inline]] static VectorOf<float, Lanes>::Type steps_at(const Stored* b) {
    using Bits = VectorOf<std::int32_t, Lanes>::Type;
    return reinterpret_cast<VectorOf<float, Lanes>::Type>(
        Widening::widen(__builtin_convertvector((VectorOf<Stored, Lanes>::load(b)), Bits)));
  }
  template <std::size_t Lanes>
  [[gnu::always_inline]] static auto columns_at(const Stored* b, std::int64_t /*term_stride*/) {
    return steps_at<Lanes>(b);
  }
};

struct FromBfloat16 {
  template <class Bits>
  [[gnu::always_inline]] static Bits widen(Bits bits) {
    return bits << 16;
  }
};

/// In integer arithmetic, which every instruction set has, and which keeps float16's denormals.
struct FromFloat16 {
  template <class Bits>
  [[gnu::always_inline]] static Bits widen(Bits bits) {
    using Floats = VectorOf<float, sizeof(Bits) / sizeof(float)>::Type;
    constexpr std::int32_t change_of_bias = (127 - 15) << 23;
    const Bits size = bits & 0x7fff;
    const Bits normal = (size << 13) + change_of_bias + (size >= 0x7c00 ? change_of_bias : 0);
    const auto denormal = reinterpret_cast<Bits>(__builtin_convertvector(size, Floats) * 0x1p-24F);
    return (size < 0x400 ? denormal : normal) | (bits ^ size) << 16;
  }
};

/// A step is 32 bits of terms as they are stored. Its type is that of the sums, whatever it holds.
template <MatmulFormat Format, class Sum, class Bits>
struct TermsSideBySide : PlainFormat<Sum> {
  using Stored = Bits;
  static constexpr MatmulFormat format = Format;

  [[gnu::always_inline]] static Sum step_at(const Stored* b, std::int64_t term_stride) {
    return columns_at<1>(b, term_stride)[0];
  }
  template <std::size_t Lanes>
  [[gnu::always_inline]] static auto steps_at(const Stored* b) {
    return reinterpret_cast<VectorOf<Sum, Lanes>::Type>(
        VectorOf<Stored, Lanes * terms_in_a_step(Format)>::load(b));
  }
  template <std::size_t Lanes>
  [[gnu::always_inline]] static VectorOf<Sum, Lanes>::Type columns_at(const Stored* b,
                                                                      std::int64_t term_stride) {
    using Words = VectorOf<std::uint32_t, Lanes>::Type;
    Words steps = {};
#pragma GCC unroll 4
    for (int i = 0; i < terms_in_a_step(Format); ++i) {
      steps |= __builtin_convertvector((VectorOf<Stored, Lanes>::load(b + i * term_stride)), Words)
               << 8 * sizeof(Stored) * i;
    }
    return reinterpret_cast<VectorOf<Sum, Lanes>::Type>(steps);
  }
};

struct Bfloat16Pairs : TermsSideBySide<MatmulFormat::bfloat16_pairs, float, std::uint16_t> {
  template <class Vector>
  [[gnu::always_inline]] static void add_products(Vector& sums, Step a, const Vector& b) {
    using Words = VectorOf<std::uint32_t, sizeof(Vector) / sizeof(Step)>::Type;
    const auto left = std::bit_cast<std::uint32_t>(a);
    const auto right = reinterpret_cast<Words>(b);
    sums += std::bit_cast<float>(left & 0xffff0000) * reinterpret_cast<Vector>(right & 0xffff0000);
    sums += std::bit_cast<float>(left << 16) * reinterpret_cast<Vector>(right << 16);
  }
};

/// As in x86-64's instruction, the left bytes are unsigned, so each has 128 added.
struct Int8Quads : TermsSideBySide<MatmulFormat::int8_quads, std::uint32_t, std::uint8_t> {
  static constexpr bool is_biased = true;
  static constexpr Step sign_bits = 0x80808080;

  template <class Vector>
  [[gnu::always_inline]] static void add_products(Vector& sums, Step a, const Vector& b) {
    using Signed = VectorOf<std::int32_t, sizeof(Vector) / sizeof(Step)>::Type;
    for (int shift = 0; shift < 32; shift += 8) {
      sums += ((a ^ sign_bits) << shift >> 24) *
              reinterpret_cast<Vector>(reinterpret_cast<Signed>(b << shift) >> 24);
    }
  }
};

/// A step is a pair of int16, which x86-64 multiplies and adds in one instruction. Its instruction
/// for int8 is no faster without VNNI, and saturates.
struct Int8Pairs : PlainFormat<std::uint32_t> {
  using Stored = std::int8_t;
  static constexpr MatmulFormat format = MatmulFormat::int8_pairs;
  /// Each product needs a register before it is added.
  static constexpr std::int64_t rows_in_a_tile = 5;

  [[gnu::always_inline]] static Step step_at(const Stored* b, std::int64_t term_stride) {
    return std::bit_cast<Step>(std::array<std::int16_t, 2>{b[0], b[term_stride]});
  }
  template <std::size_t Lanes>
  [[gnu::always_inline]] static auto steps_at(const Stored* b) {
    return widened<Lanes>(VectorOf<Stored, 2 * Lanes>::load(b));
  }
  template <std::size_t Lanes>
  [[gnu::always_inline]] static auto columns_at(const Stored* b, std::int64_t term_stride) {
    return widened<Lanes>(interleaved(VectorOf<Stored, Lanes>::load(b),
                                      VectorOf<Stored, Lanes>::load(b + term_stride),
                                      std::make_index_sequence<2 * Lanes>()));
  }
  template <class Vector>
  [[gnu::always_inline]] static void add_products(Vector& sums, Step a, const Vector& b) {
    using Signed = VectorOf<std::int32_t, sizeof(Vector) / sizeof(Step)>::Type;
    const auto [first, second] = std::bit_cast<std::array<std::int16_t, 2>>(a);
    sums +=
        reinterpret_cast<Vector>(std::int32_t{first} * (reinterpret_cast<Signed>(b << 16) >> 16) +
                                 std::int32_t{second} * (reinterpret_cast<Signed>(b) >> 16));
  }

 private:
  template <class Bytes, std::size_t... Lane>
  [[gnu::always_inline]] static auto interleaved(Bytes a, Bytes b,
                                                 std::index_sequence<Lane...> /*all*/) {
    return __builtin_shufflevector(a, b, (Lane / 2 + Lane % 2 * sizeof(Bytes))...);
  }
  template <std::size_t Lanes, class Bytes>
  [[gnu::always_inline]] static VectorOf<Step, Lanes>::Type widened(Bytes bytes) {
    using Halves = VectorOf<std::int16_t, 2 * Lanes>::Type;
    return reinterpret_cast<VectorOf<Step, Lanes>::Type>(__builtin_convertvector(bytes, Halves));
  }
};

// These cannot be forced inline, since their callers get an instruction set only once those are
// inlined themselves.

#if defined(__x86_64__)
struct Int8PairsAvx2 : Int8Pairs {
  using Vector = VectorOf<Step, 8>::Type;

  [[gnu::target("avx2")]] static void add_products(Vector& sums, Step a, const Vector& b) {
    sums += reinterpret_cast<Vector>(
        _mm256_madd_epi16(_mm256_set1_epi32(static_cast<int>(a)), reinterpret_cast<__m256i>(b)));
    // The compiler would otherwise reorder the sums, and run out of registers.
    asm("" : "+x"(sums));
  }
};

struct Int8PairsAvx512 : Int8Pairs {
  using Vector = VectorOf<Step, 16>::Type;

  [[gnu::target("avx512bw")]] static void add_products(Vector& sums, Step a, const Vector& b) {
    sums += reinterpret_cast<Vector>(
        _mm512_madd_epi16(_mm512_set1_epi32(static_cast<int>(a)), reinterpret_cast<__m512i>(b)));
    asm("" : "+v"(sums));
  }
};

struct Int8QuadsAvx512 : Int8Quads {
  using Vector = VectorOf<Step, 16>::Type;

  [[gnu::target("avx512vnni")]] static void add_products(Vector& sums, Step a, const Vector& b) {
    sums = reinterpret_cast<Vector>(_mm512_dpbusd_epi32(
        reinterpret_cast<__m512i>(sums), reinterpret_cast<__m512i>((Vector{} + a) ^ sign_bits),
        reinterpret_cast<__m512i>(b)));
  }
};

struct Bfloat16PairsAvx512 : Bfloat16Pairs {
  using Vector = VectorOf<Step, 16>::Type;

  [[gnu::target("avx512bf16")]] static void add_products(Vector& sums, Step a, const Vector& b) {
    sums = _mm512_dpbf16_ps(sums, reinterpret_cast<__m512bh>(_mm512_set1_ps(a)),
                            reinterpret_cast<__m512bh>(b));
  }
};
#else
struct Int8QuadsArm : Int8Quads {
  using Vector = VectorOf<Step, 4>::Type;
  static constexpr bool is_biased = false;

  [[gnu::target("+dotprod")]] static void add_products(Vector& sums, Step a, const Vector& b) {
    sums = reinterpret_cast<Vector>(vdotq_s32(reinterpret_cast<int32x4_t>(sums),
                                              vreinterpretq_s8_u32(vdupq_n_u32(a)),
                                              reinterpret_cast<int8x16_t>(b)));
  }
};
#endif

}  // namespace pjrun::kernels
