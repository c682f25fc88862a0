/* What each ISA can do. This is the only file that compares levels; all other code asks for a capability. The
 * build sets PLUGIN_LEVEL. */
#pragma once

#include <kern/plugin.h>

#if PLUGIN_LEVEL == KERN_LEVEL_VECTOR /* the compiler's vector extensions alone */
#  define ON_X86_FROM(level) 0
#  define ON_NEON_FROM(level) 0
#elif defined(__aarch64__) || defined(__arm__)
#  define SIMD_NEON
#  define ON_X86_FROM(level) 0
#  define ON_NEON_FROM(level) (PLUGIN_LEVEL >= KERN_LEVEL_##level)
#else
#  define SIMD_X86
#  define ON_X86_FROM(level) (PLUGIN_LEVEL >= KERN_LEVEL_##level)
#  define ON_NEON_FROM(level) 0
#endif

/* A fused multiply-add of floats, which is part of NEON on 64-bit Arm. */
#ifdef __aarch64__
#  define HAS_FMA ON_NEON_FROM(NEON)
#else
#  define HAS_FMA (ON_X86_FROM(FMA3) || ON_NEON_FROM(NEONFMA))
#endif
/* Conversions of float16. */
#ifdef __aarch64__
#  define HAS_HALVES ON_NEON_FROM(NEON)
#else
#  define HAS_HALVES ON_X86_FROM(AVX2)
#endif
/* Any order of the bytes in 16. */
#define HAS_BYTE_SHUFFLE (ON_X86_FROM(SSSE3) || ON_NEON_FROM(NEON))
/* Bytes to 16 bits in one instruction. */
#define HAS_WIDENING (ON_X86_FROM(SSE41) || ON_NEON_FROM(NEON))
/* Signed 32-bit lanes to 64-bit products. */
#define HAS_SIGNED_MULTIPLY (ON_X86_FROM(SSE41) || ON_NEON_FROM(NEON))
/* A shift count for each lane. */
#define HAS_LANE_SHIFTS (ON_X86_FROM(AVX2) || ON_NEON_FROM(NEON))
/* Interleaving bytes and 16-bit words, in whole vectors. */
#define HAS_SMALL_ZIPS (ON_X86_FROM(AVX2) || (ON_X86_FROM(SSE2) && !ON_X86_FROM(AVX)) || ON_NEON_FROM(NEON))
/* Loads and stores of some of a vector's bytes. */
#define HAS_MASKS ON_X86_FROM(AVX512)
/* Four products of bytes, added to a 32-bit lane. */
#define HAS_DOT_PRODUCT                                                                                      \
  (ON_X86_FROM(AVX512VNNI) || (ON_X86_FROM(AVXVNNI) && !HAS_MASKS) || ON_NEON_FROM(NEONDOT))

/* The width of a vector. A file that is built with SIMD_HALF_WIDTH gets AVX-512's instructions on 32
 * bytes. */
#if ON_X86_FROM(AVX512) && !defined(SIMD_HALF_WIDTH)
#  define SIMD_BYTES 64
#elif ON_X86_FROM(AVX)
#  define SIMD_BYTES 32
#else
#  define SIMD_BYTES 16
#endif

#if ON_X86_FROM(AVX512) || defined(__aarch64__)
#  define SIMD_REGISTERS 32
#elif defined(__i386__)
#  define SIMD_REGISTERS 8
#else
#  define SIMD_REGISTERS 16
#endif

/* A rounding mode for each float instruction, which only whole AVX-512 vectors have. */
#define HAS_DIRECTED_ROUNDING (SIMD_BYTES == 64)
