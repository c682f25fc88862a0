/* Multiplies each row by the window, a vector of samples at a time. It packs nothing. Shifts of 12 and 15
 * have shorter instruction sequences, and so kernels of their own. */
#include "kernel.h"
#include "simd/integer.h"

#define SAMPLES (2 * LANES)

INLINE vi16 product_at(const int16_t *input, const int16_t *weights, size_t i, uint32_t shift,
                       bool is_constant) {
  vi16 x = SIMD_LOAD(vi16, input + i), w = SIMD_LOAD(vi16, weights + i);
  IN_REGISTER(x);
  IN_REGISTER(w);
  return window_product(x, w, shift, is_constant);
}

INLINE void store(int16_t *to, vi16 value) { memcpy(to, &value, sizeof value); }

NOINLINE void one_by_one(const kern_window_args *a) {
  for (size_t row = 0; row < a->rows; row++)
    for (size_t i = 0; i < a->length; i++) {
      const int32_t product = (a->input[row * a->hop + i] * a->window[i]) >> a->shift;
      const int32_t capped = product > INT16_MAX ? INT16_MAX : product;
      a->output[row * a->length + i] = (int16_t)(capped < INT16_MIN ? INT16_MIN : capped);
    }
}

/* A row that is shorter than a vector moves under a mask, or else in words of four samples that may overlap.
 */
enum { WORD = 4, LEAST_IN_VECTOR = HAS_MASKS ? 1 : WORD };
typedef uint64_t words __attribute__((vector_size(SIMD_BYTES)));

INLINE vi16 load_row(const int16_t *from, size_t length) {
  if (HAS_MASKS) return (vi16)load_first(from, length * sizeof *from);
  words row = {0};
  UNROLLED (i, SAMPLES / WORD) row[i] = SIMD_LOAD(uint64_t, from + min_size(i * WORD, length - WORD));
  return (vi16)row;
}

INLINE void store_row(int16_t *to, size_t length, vi16 row) {
  if (HAS_MASKS) {
    store_first(to, length * sizeof *to, (vf32)row);
    return;
  }
  UNROLLED (i, SAMPLES / WORD) {
    const uint64_t word = ((words)row)[i];
    memcpy(to + min_size(i * WORD, length - WORD), &word, sizeof word);
  }
}

NOINLINE void short_rows(const kern_window_args *args) {
  const kern_window_args a = *args;
  const vi16 weights = load_row(a.window, a.length);
  for (size_t row = 0; row < a.rows; row++)
    store_row(a.output + row * a.length, a.length,
              window_product(load_row(a.input + row * a.hop, a.length), weights, a.shift, false));
}

INLINE void all_rows(const kern_window_args *args, uint32_t shift, bool is_constant) {
  if (args->length < SAMPLES) {
    (args->length < LEAST_IN_VECTOR ? one_by_one : short_rows)(args);
    return;
  }
  const kern_window_args a = *args;
  const size_t last = a.length - SAMPLES;
  for (size_t row = 0; row < a.rows; row++) {
    const int16_t *input = a.input + row * a.hop;
    int16_t *output = a.output + row * a.length;
    /* The last vector overlaps its neighbour, so in place it must be read first. */
    const vi16 tail = product_at(input, a.window, last, shift, is_constant);
    size_t i = 0;
    for (; i + 3 * SAMPLES < last; i += 4 * SAMPLES)
      UNROLLED (j, 4)
        store(output + i + j * SAMPLES, product_at(input, a.window, i + j * SAMPLES, shift, is_constant));
    for (; i < last; i += SAMPLES) store(output + i, product_at(input, a.window, i, shift, is_constant));
    store(output + last, tail);
  }
}

static void run_any(const kern_window_args *args) { all_rows(args, args->shift, false); }
static void run_shift12(const kern_window_args *args) { all_rows(args, 12, true); }
static void run_shift15(const kern_window_args *args) { all_rows(args, 15, true); }
static bool is_shift12(const kern_shape *shape) { return shape->shift == 12; }
static bool is_shift15(const kern_shape *shape) { return shape->shift == 15; }

const kern_kernel window = {KERNEL("window", WINDOW, RANK_GENERAL), .window = run_any};
const kern_kernel window_shift12 = {KERNEL("window_shift12", WINDOW, RANK_TUNED), .accepts = is_shift12,
                                    .window = run_shift12};
const kern_kernel window_shift15 = {KERNEL("window_shift15", WINDOW, RANK_TUNED), .accepts = is_shift15,
                                    .window = run_shift15};
