/* The same few vector operations for every ISA, so that a kernel is written once.
 *
 * Each ISA's float header defines:
 *   SIMD_ARITHMETIC        the kern_kernel_flags of its multiply-add
 *   f_splat, f_add, f_sub, f_mul, f_max, f_prelu, f_madd(sum, a, b)
 *   f_at_least and f_at_most, which a NaN passes through
 *   f_reduce_max, f_reduce_max_of_four(values, maxima)
 *   nan_record, no_nans, f_record_nans(record, a, b), holds_nan(record), none of which raises an exception
 * integer.h lists the integer operations. */
#pragma once

#include "simd/capabilities.h"

#include <string.h>

/* Builds for debugging, sanitizers and emulation set SIMD_COMPACT: the same code, but quick to compile. */
#ifdef SIMD_COMPACT
#  define INLINE static inline
#else
#  define INLINE static inline __attribute__((always_inline))
#endif
#define NOINLINE static __attribute__((noinline))

/* For a count that is constant once inlined. Given a number, clang would unroll by it before inlining. */
#if defined(SIMD_COMPACT)
#  define FULLY_UNROLLED
#elif defined(__clang__)
#  define FULLY_UNROLLED _Pragma("clang loop unroll(full)")
#else
#  define FULLY_UNROLLED _Pragma("GCC unroll 64")
#endif
#define UNROLLED(i, count)                                                                                   \
  FULLY_UNROLLED for (size_t i = 0; i < (count); i++) // NOLINT(bugprone-macro-parentheses)

/* For a count of at most `most`, over arrays that must stay in registers. Clang would not always unroll by
 * the count early enough for that. */
#define UNROLLED_UP_TO(i, count, most)                                                                       \
  UNROLLED (i, most)                                                                                         \
    if (i < (count)) // NOLINT(bugprone-macro-parentheses)

/* Runs the statement with `size` a constant equal to `value`, which is 1..most, and `most` at most 7. An
 * unrolled loop would not do: clang would learn the constant too late to keep arrays in registers. */
#define WITH_CONSTANT(size, value, most, ...)                                                                \
  do {                                                                                                       \
    CONSTANT_CASE(7, size, value, most, __VA_ARGS__)                                                         \
    CONSTANT_CASE(6, size, value, most, __VA_ARGS__)                                                         \
    CONSTANT_CASE(5, size, value, most, __VA_ARGS__)                                                         \
    CONSTANT_CASE(4, size, value, most, __VA_ARGS__)                                                         \
    CONSTANT_CASE(3, size, value, most, __VA_ARGS__)                                                         \
    CONSTANT_CASE(2, size, value, most, __VA_ARGS__)                                                         \
    CONSTANT_CASE(1, size, value, most, __VA_ARGS__)                                                         \
  } while (0)
#define CONSTANT_CASE(n, size, value, most, ...)                                                             \
  if ((n) <= (most) && (value) == (n)) {                                                                     \
    const size_t size = (n);                                                                                 \
    __VA_ARGS__;                                                                                             \
    break;                                                                                                   \
  }

#define LANES ((size_t)SIMD_BYTES / 4)
#define CACHE_LINE ((size_t)64)

typedef float vf32 __attribute__((vector_size(SIMD_BYTES)));

typedef int32_t lane_mask __attribute__((vector_size(SIMD_BYTES)));
typedef uint32_t float_bits __attribute__((vector_size(SIMD_BYTES)));

/* 0, 1, 2 and so on. */
INLINE lane_mask lane_places(void) {
  lane_mask places;
  UNROLLED (i, LANES) places[i] = (int32_t)i;
  return places;
}

INLINE vf32 f_absolute(vf32 x) { return (vf32)((lane_mask)x & INT32_MAX); }
INLINE vf32 f_select(lane_mask mask, vf32 yes, vf32 no) {
  return (vf32)(((lane_mask)yes & mask) | ((lane_mask)no & ~mask));
}

INLINE vf32 f_load(const float *from) {
  typedef vf32 unaligned __attribute__((aligned(4)));
  return *(const unaligned *)from;
}

INLINE void f_store(float *to, vf32 value) {
  typedef vf32 unaligned __attribute__((aligned(4)));
  *(unaligned *)to = value;
}

INLINE size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
INLINE size_t max_size(size_t a, size_t b) { return a > b ? a : b; }
INLINE size_t divide_up(size_t a, size_t b) { return (a + b - 1) / b; }
INLINE size_t round_up(size_t a, size_t unit) { return divide_up(a, unit) * unit; }

/* The first channel of bundle `index`. A last bundle that would be short starts earlier instead, and computes
 * some channels again, so no kernel needs a mask for it. */
INLINE size_t bundle_start(size_t index, size_t bundle, size_t channels) {
  return channels < bundle ? 0 : min_size(index * bundle, channels - bundle);
}

/* The size of the next tile, when `left` outputs remain and a tile holds up to `most`. The last two tiles
 * share what is left evenly, because a very small tile has too few accumulators to hide the multiplier's
 * latency. */
INLINE size_t next_size(size_t left, size_t most) {
  return left <= most ? left : min_size(most, (left + 1) / 2);
}

/* So many bytes, rounded up to an odd number of cache lines. Rows that far apart spread over the L1 sets. */
INLINE size_t in_odd_lines(size_t bytes) { return (divide_up(bytes, CACHE_LINE) | 1) * CACHE_LINE; }

/* The size of equal parts of `total`: at most `most`, and a multiple of `unit` if that fits. */
INLINE size_t even_part(size_t total, size_t most, size_t unit) {
  if (total <= most) return total;
  if (most < unit) return most;
  return round_up(divide_up(total, divide_up(total, most / unit * unit)), unit);
}

/* Copies fewer bytes than two vectors hold, without calling memcpy. */
INLINE void copy_short(void *to, const void *from, size_t bytes) {
  size_t at = 0;
  UNROLLED (i, 7)
    if ((SIMD_BYTES >> i) & bytes) {
      memcpy((char *)to + at, (const char *)from + at, SIMD_BYTES >> i);
      at += SIMD_BYTES >> i;
    }
}

/* Hides a pointer's origin, so that addresses made from it are not hoisted out of a loop and spilled. */
#define OPAQUE(pointer) __asm__("" : "+r"(pointer))

/* A prefetch never faults, so its address may lie outside the buffer; hence integer arithmetic. */
INLINE void prefetch(const void *base, size_t bytes_ahead) {
  __builtin_prefetch((const void *)((uintptr_t)base + bytes_ahead)); // NOLINT(performance-no-int-to-ptr)
}

#if defined(SIMD_X86)
#  include "simd/x86_float.h"
#elif defined(SIMD_NEON)
#  include "simd/neon_float.h"
#else
#  include "simd/portable_float.h"
#endif

/* The flags of a kernel that computes with floats, and whose results do not depend on fused multiply-adds. */
#define UNFUSED_ARITHMETIC (SIMD_ARITHMETIC & KERN_KERNEL_FLUSHES_DENORMALS)

/* IN_REGISTER keeps a loaded vector in a register, where the compiler would load it again for each use.
 * IN_ORDER also pins the work that made it between its neighbours, where regrouping would cause spills. */
#ifdef SIMD_REGISTER_CLASS
#  define IN_REGISTER(vector) __asm__("" : SIMD_REGISTER_CLASS(vector))
#  define IN_ORDER(vector) __asm__ volatile("" : SIMD_REGISTER_CLASS(vector))
#else
#  define IN_REGISTER(vector) ((void)0)
#  define IN_ORDER(vector) ((void)0)
#endif

/* As f_madd, for a sum that is needed again. x86's own form would overwrite that, and so copy it first. */
INLINE vf32 f_madd_onto_constant(vf32 sum, vf32 a, vf32 b) {
#if defined(SIMD_X86) && HAS_FMA
  return MM(fmadd_ps)(a, b, sum);
#else
  return f_madd(sum, a, b);
#endif
}

INLINE vf32 f_clamp(vf32 value, vf32 min, vf32 max) { return f_at_most(f_at_least(value, min), max); }

INLINE vf32 f_square_root(vf32 x) {
#if defined(SIMD_X86)
  return MM(sqrt_ps)(x);
#elif defined(SIMD_NEON) && defined(__aarch64__)
  return vsqrtq_f32(x);
#else
  UNROLLED (i, LANES) x[i] = __builtin_sqrtf(x[i]);
  return x;
#endif
}

INLINE lane_mask f_is_nan(vf32 x) { return x != x; } // NOLINT(misc-redundant-expression)
/* NaN where x is NaN or infinite, and elsewhere 0. Sums of these tell whether any vector had such a lane. */
INLINE vf32 f_nan_unless_finite(vf32 x) { return f_sub(x, x); }

INLINE bool any_is_nan(vf32 x) {
#if defined(SIMD_NEON) && defined(__aarch64__)
  return vmaxvq_u32((uint32x4_t)f_is_nan(x)) != 0;
#elif defined(SIMD_NEON)
  const lane_mask is_nan = f_is_nan(x);
  return is_nan[0] | is_nan[1] | is_nan[2] | is_nan[3];
#else
  return holds_nan(f_record_nans(no_nans(), x, x));
#endif
}

INLINE bool any_lane(lane_mask mask) {
#if defined(SIMD_X86) && SIMD_BYTES < 64
  return MM(movemask_ps)((vf32)mask) != 0;
#else
  return any_is_nan((vf32)mask);
#endif
}

/* NaN if either is. */
INLINE vf32 f_smaller(vf32 a, vf32 b) { return (vf32)((lane_mask)f_at_most(a, b) | f_is_nan(b)); }
INLINE vf32 f_larger(vf32 a, vf32 b) { return (vf32)((lane_mask)f_at_least(a, b) | f_is_nan(b)); }

/* `number`, unless x is larger. A NaN is not. */
INLINE vf32 f_larger_number(vf32 number, vf32 x) {
#ifdef SIMD_NEON
  return f_select(x > number, x, number);
#else
  return f_max(x, number);
#endif
}

/* Comparing a float as an integer leaves the vector units free. */
#define INFINITY_BITS UINT32_C(0x7F800000)
#define MINUS_INFINITY_BITS UINT32_C(0xFF800000)
INLINE uint32_t bits_of(const float *value) {
  uint32_t bits = 0;
  memcpy(&bits, value, sizeof bits);
  return bits;
}

/* Clamps `sum` in each turn of `loops`, to a shape's bounds. Two branches cost less than clamping to
 * infinity. */
#define CLAMP_EACH(shape, loops, sum)                                                                        \
  do {                                                                                                       \
    if (bits_of(&(shape)->min) != MINUS_INFINITY_BITS) loops(sum) = f_at_least(sum, f_splat((shape)->min));  \
    if (bits_of(&(shape)->max) != INFINITY_BITS) loops(sum) = f_at_most(sum, f_splat((shape)->max));         \
  } while (0)

INLINE vf32 f_hard_swish(vf32 x) {
  return f_mul(x, f_clamp(f_add(f_mul(x, f_splat(1.0f / 6)), f_splat(0.5f)), f_splat(0), f_splat(1)));
}

/* The first `bytes` of a vector, which may be all of it. No others are touched, and a load leaves them
 * zero. */
#if HAS_MASKS && !defined(SIMD_COMPACT)
INLINE __mmask64 mask_of(size_t bytes) { return ~UINT64_C(0) >> (64 - bytes); }
INLINE vf32 load_first(const void *from, size_t bytes) {
  if (__builtin_constant_p(bytes) && bytes == SIMD_BYTES) return MM(loadu_ps)(from);
  return (vf32)MM(maskz_loadu_epi8)(mask_of(bytes), from);
}
INLINE void store_first(void *to, size_t bytes, vf32 value) {
  typedef long long integers __attribute__((vector_size(SIMD_BYTES)));
  MM(mask_storeu_epi8)(to, mask_of(bytes), (integers)value);
}
#else
/* Put together in registers. Through memory, the load would wait until the stores of its pieces reach the
 * cache. */
__attribute__((unused)) NOINLINE vf32 load_short(const char *from, size_t bytes) {
  typedef uint64_t words __attribute__((vector_size(SIMD_BYTES)));
  if (SIMD_BYTES == 32 && bytes == 16) { /* as at the end of any multiple of four floats */
    uint64_t low[2];
    memcpy(low, from, sizeof low);
    return (vf32)(words){low[0], low[1]};
  }
  uint64_t last = 0;
  size_t at = 0;
  UNROLLED (i, 3)
    if (bytes & 4 >> i) {
      uint32_t piece = 0;
      memcpy(&piece, from + bytes / 8 * 8 + at, 4 >> i);
      last |= (uint64_t)piece << 8 * at;
      at += 4 >> i;
    }
  words value = {0};
  UNROLLED (i, SIMD_BYTES / 8) {
    uint64_t word = i == bytes / 8 ? last : 0;
    if (i < bytes / 8) memcpy(&word, from + 8 * i, 8);
    value[i] = word;
  }
  return (vf32)value;
}

INLINE vf32 load_first(const void *from, size_t bytes) {
  if (bytes != SIMD_BYTES) return load_short(from, bytes);
  vf32 value;
  memcpy(&value, from, SIMD_BYTES);
  return value;
}

INLINE void store_first(void *to, size_t bytes, vf32 value) {
  if (bytes == SIMD_BYTES)
    memcpy(to, &value, SIMD_BYTES);
  else
    copy_short(to, &value, bytes % SIMD_BYTES);
}
#endif
