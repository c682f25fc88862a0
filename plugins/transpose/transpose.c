/* TRANSPOSE, as plugin.h defines it. Pixels of two to four channels have loops of their own. */
#include "kernel.h"
#include "transpose/planes.h"

INLINE void transpose_any(transposition p, size_t size) {
  const size_t enough = (size_t)2 * SIMD_BYTES / size, most_few = size == 1 ? 4 : size == 4 ? 3 : 0;
  const bool to_pixels = p.rows <= most_few && p.to_step == p.rows * size && p.columns >= enough,
             to_planes = p.columns <= most_few && p.from_step == p.columns * size && p.rows >= enough;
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
