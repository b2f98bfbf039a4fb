#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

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
  static constexpr std::int64_t terms_in_a_step = 1;
  static constexpr std::int64_t rows_in_a_tile = 6;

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

struct Bfloat16Format : PlainFormat<float> {
  using Stored = std::uint16_t;

  [[gnu::always_inline]] static Step step_at(const Stored* b, std::int64_t /*term_stride*/) {
    return std::bit_cast<float>(std::uint32_t{*b} << 16);
  }
  template <std::size_t Lanes>
  [[gnu::always_inline]] static auto steps_at(const Stored* b) {
    using Bits = VectorOf<std::uint32_t, Lanes>::Type;
    return reinterpret_cast<VectorOf<float, Lanes>::Type>(
        __builtin_convertvector((VectorOf<Stored, Lanes>::load(b)), Bits) << 16);
  }
  template <std::size_t Lanes>
  [[gnu::always_inline]] static auto columns_at(const Stored* b, std::int64_t /*term_stride*/) {
    return steps_at<Lanes>(b);
  }
};

/// A step is a pair of int16, which x86-64 multiplies and adds in one instruction. Its instruction
/// for int8 is no faster without VNNI, and saturates.
struct Int8Format {
  using Step = std::uint32_t;
  using Stored = std::int8_t;
  static constexpr std::int64_t terms_in_a_step = 2;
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

#if defined(__x86_64__)
// These cannot be forced inline, since their callers get an instruction set only once those are
// inlined themselves.

struct Int8FormatAvx2 : Int8Format {
  using Vector = VectorOf<Step, 8>::Type;

  [[gnu::target("avx2")]] static void add_products(Vector& sums, Step a, const Vector& b) {
    sums += reinterpret_cast<Vector>(
        _mm256_madd_epi16(_mm256_set1_epi32(static_cast<int>(a)), reinterpret_cast<__m256i>(b)));
  }
};

struct Int8FormatAvx512 : Int8Format {
  using Vector = VectorOf<Step, 16>::Type;

  [[gnu::target("avx512bw")]] static void add_products(Vector& sums, Step a, const Vector& b) {
    sums += reinterpret_cast<Vector>(
        _mm512_madd_epi16(_mm512_set1_epi32(static_cast<int>(a)), reinterpret_cast<__m512i>(b)));
  }
};

struct Int8FormatVnni : Int8Format {
  using Vector = VectorOf<Step, 16>::Type;

  [[gnu::target("avx512vnni")]] static void add_products(Vector& sums, Step a, const Vector& b) {
    sums = reinterpret_cast<Vector>(_mm512_dpwssd_epi32(reinterpret_cast<__m512i>(sums),
                                                        _mm512_set1_epi32(static_cast<int>(a)),
                                                        reinterpret_cast<__m512i>(b)));
  }
};
#endif

}  // namespace pjrun::kernels
