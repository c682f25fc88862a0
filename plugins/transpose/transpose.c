/* TRANSPOSE, as plugin.h defines it. Pixels of two to four channels have loops of their own. */
#include "kernel.h"
#include "transpose/planes.h"

#if defined(SIMD_X86) && SIMD_BYTES >= 32
/* Only the low bits of the indices count. */
INLINE vf32 f_permute(vf32 x, lane_mask indices) {
#  if SIMD_BYTES == 64
  return _mm512_permutexvar_ps((__m512i)indices, x);
#  else
  return _mm256_permutevar8x32_ps(x, (__m256i)indices);
#  endif
}

/* A picture's three planes of floats. Three is coprime to the lanes, so one permutation of each plane puts
 * all its elements in the lanes that they take in the three vectors of pixels. */
INLINE void interleave_three(transposition p) {
  const lane_mask lane = lane_places();
  const int32_t third = 11; /* times 3, it is 1 modulo the lanes */
  for (size_t i = 0; i < divide_up(p.columns, LANES); i++) {
    const size_t first = bundle_start(i, LANES, p.columns);
    vf32 planes[3];
    UNROLLED (c, 3)
      planes[c] = f_permute(load_first(p.from + c * p.from_step + first * sizeof(float), SIMD_BYTES),
                            (lane - (int32_t)c) * third);
    UNROLLED (v, 3) {
      const lane_mask channel = (lane + (int32_t)(v * LANES)) % 3;
      store_first(p.to + (3 * first + v * LANES) * sizeof(float), SIMD_BYTES,
                  f_select(channel == 0, planes[0], f_select(channel == 1, planes[1], planes[2])));
    }
  }
}
#endif

INLINE void transpose_any(transposition p, size_t size) {
  const size_t enough = (size_t)2 * SIMD_BYTES / size, most_few = size == 1 ? 4 : size == 4 ? 3 : 0;
  const bool to_pixels = p.rows <= most_few && p.to_step == p.rows * size && p.columns >= enough,
             to_planes = p.columns <= most_few && p.from_step == p.columns * size && p.rows >= enough;
#if defined(SIMD_X86) && SIMD_BYTES >= 32
  if (to_pixels && size == sizeof(float) && p.rows == 3) {
    interleave_three(p);
    return;
  }
#endif
  if (to_pixels && p.rows > 1)
    WITH_CONSTANT(more, p.rows - 1, most_few - (most_few > 0), transpose_few(p, more + 1, size, true));
  else if (to_planes && p.columns > 1)
    WITH_CONSTANT(more, p.columns - 1, most_few - (most_few > 0), transpose_few(p, more + 1, size, false));
  else
    transpose_plane(p, size);
}

NOINLINE void transpose_1(transposition p) { transpose_any(p, 1); }
NOINLINE void transpose_2(transposition p) { transpose_any(p, 2); }
NOINLINE void transpose_4(transposition p) { transpose_any(p, 4); }
NOINLINE void transpose_8(transposition p) { transpose_any(p, 8); }

static void run(const kern_call *call) {
  static void (*const by_size[])(transposition) = {transpose_1, transpose_2, transpose_4, transpose_8};
  const kern_transpose_args *a = (const kern_transpose_args *)call;
  for (size_t i = 0; i < a->planes; i++)
    by_size[doublings_in(a->element_bytes)]((transposition){
        (const char *)a->input + i * a->input_plane_step, (char *)a->output + i * a->output_plane_step,
        a->rows, a->columns, a->input_step, a->output_step});
}

const kern_kernel transpose = {KERNEL("transpose", TRANSPOSE, RANK_GENERAL), .run = run};
