/* ROTARY. The last vector of a stretch overlaps the one before. */
#include "kernel.h"
#include "simd/pieces.h"

typedef struct {
  const float *x, *cosines, *sines;
  float *y;
} rotary_row;

/* `partners` has the other element of each one's pair, with the sign that the formula gives it. */
INLINE void rotate_vector(const rotary_row *r, size_t at, vf32 partners, size_t bytes) {
  store_first(r->y + at, bytes,
              f_add(f_mul(load_first(r->x + at, bytes), load_first(r->cosines + at, bytes)),
                    f_mul(partners, load_first(r->sines + at, bytes))));
}

INLINE void rotate_halves(const rotary_row *r, size_t half, size_t bytes) {
  for (size_t next = 0; next < half; next += LANES) {
    const size_t a = min_size(next, half - bytes / sizeof(float)), b = a + half;
    rotate_vector(r, a, -load_first(r->x + b, bytes), bytes);
    rotate_vector(r, b, load_first(r->x + a, bytes), bytes);
  }
}

INLINE void rotate_neighbours(const rotary_row *r, size_t count, size_t bytes) {
  for (size_t next = 0; next < count; next += LANES) {
    const size_t at = min_size(next, count - bytes / sizeof(float));
    const vf32 x = load_first(r->x + at, bytes);
    rotate_vector(r, at, zip(-unzip(x, x, 1, sizeof(float)), unzip(x, x, 0, sizeof(float)), 0, sizeof(float)),
                  bytes);
  }
}

INLINE void rotate_rows(const kern_rotary_args *a, size_t bytes) {
  for (size_t row = 0; row < a->rows; row++) {
    const rotary_row r = {a->input + row * a->input_stride, a->cosines + row * a->cosine_stride,
                          a->sines + row * a->sine_stride, a->output + row * a->output_stride};
    if (a->is_interleaved)
      rotate_neighbours(&r, a->rotated, bytes);
    else
      rotate_halves(&r, a->rotated / 2, bytes);
    if (a->rotated < a->length)
      memcpy(r.y + a->rotated, r.x + a->rotated, (a->length - a->rotated) * sizeof(float));
  }
}

static void run(const kern_call *call) {
  const kern_rotary_args args = *(const kern_rotary_args *)call; /* a copy, which stores cannot alias */
  const size_t stretch = args.is_interleaved ? args.rotated : args.rotated / 2;
  if (stretch >= LANES)
    rotate_rows(&args, SIMD_BYTES);
  else
    rotate_rows(&args, stretch * sizeof(float));
}

const kern_kernel rotary = {KERNEL("rotary", ROTARY, RANK_GENERAL), .types = F32_TYPE,
                            .flags = UNFUSED_ARITHMETIC, .run = run};
