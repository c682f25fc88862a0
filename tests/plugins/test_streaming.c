/* The maximum, the window and requantization, at every position and on extreme values. */
#include "support/support.h"

#include <fenv.h>
#include <math.h>

static void rmax_everywhere(kern_context *ctx, void *argument) {
  (void)argument;
  static const float planted[] = {NAN, INFINITY, 5};
  float x[216], max = 0;
  for (size_t n = 1; n <= 200; n += n < 20 ? 1 : is_quick_run() ? 45 : 3)
    for (size_t at = 0; at < n; at++)
      for (size_t k = 0; k < COUNT_OF(planted); k++) {
        float *start = x + n % 16;
        for (size_t i = 0; i < n; i++) start[i] = i % 3 ? -(float)i : -INFINITY;
        start[at] = planted[k];
        ASSERT_OK(kern_rmax_f32(ctx, n, start, &max));
        if (!(isnan(planted[k]) ? isnan(max) : max == planted[k]))
          FAIL_TEST("%s: %g at %zu of %zu gave %g", kern_context_isa(ctx), planted[k], at, n, max);
      }
}

TEST(rmax_finds_a_nan_or_the_maximum_at_every_position) { for_each_isa(rmax_everywhere, NULL); }

static void rmax_of_rows(kern_context *ctx, void *argument) {
  enum { ROWS = 6, LONGEST = 35 };
  (void)argument;
  float x[ROWS * (LONGEST + 1)], max[ROWS];
  for (size_t n = 1; n <= LONGEST; n++)
    for (size_t at = 0; at < ROWS * (n + 1);
         at += is_quick_run() ? 7 : 1) { /* the gaps between the rows too */
      for (size_t i = 0; i < COUNT_OF(x); i++) x[i] = i == at ? NAN : -1 - (float)i;
      ASSERT_OK(kern_rmax_rows_f32(ctx, ROWS, n, x, n + 1, max));
      for (size_t row = 0, start = 0; row < ROWS; row++, start += n + 1)
        assert_true(at - start < n ? isnan(max[row]) : max[row] == x[start]);
    }
}

TEST(a_nan_spoils_only_its_own_row) { for_each_isa(rmax_of_rows, NULL); }

/* Long arrays are read as several streams, so look near every sixteenth of the way, and at the ragged end. */
static void rmax_on_a_long_array(kern_context *ctx, void *argument) {
  const problem *p = argument;
  float *x = p->input.data, max = 0;
  for (size_t part = 0; part <= 16; part += is_quick_run() ? 8 : 1)
    for (size_t back = 0; back < 200 && back <= part * (p->n - 1) / 16; back += is_quick_run() ? 150 : 13) {
      const size_t at = part * (p->n - 1) / 16 - back;
      x[at] = back % 2 ? NAN : 5;
      /* AVX-512 finds a NaN by this flag, unless the caller has left it raised. */
      (part % 3 ? feclearexcept : feraiseexcept)(FE_INVALID);
      ASSERT_OK(kern_rmax_f32(ctx, p->n, x, &max));
      if (!(back % 2 ? isnan(max) : max == 5)) FAIL_TEST("%s missed element %zu", kern_context_isa(ctx), at);
      x[at] = 0;
    }
}

TEST(rmax_misses_nothing_in_a_long_array) {
  static const size_t lengths[] = {5003, 600077};
  for (size_t i = 0; i < COUNT_OF(lengths); i++) {
    problem p = {.op = KERN_OPERATOR_RMAX, .n = lengths[i]};
    prepare(&p);
    for_each_isa(rmax_on_a_long_array, &p);
    problem_destroy(&p);
  }
}

static void window_everywhere(kern_context *ctx, void *argument) {
  (void)argument;
  for (size_t length = 1; length <= 170; length += is_quick_run() ? 29 : 1) {
    problem p = {.op = KERN_OPERATOR_WINDOW, .batch = 2, .n = length, .in_place = length % 2};
    prepare(&p);
    ((int16_t *)p.input.data)[length / 2] = ((int16_t *)p.weights.data)[length / 2] = INT16_MIN;
    for (p.shift = 0; p.shift < 32; p.shift++) assert_right(&p, ctx);
    assert_int_equal(((int16_t *)p.output.data)[length / 2], 0); /* 2^30 >> 31 */
    p.shift = 15;
    assert_right(&p, ctx);
    assert_int_equal(((int16_t *)p.output.data)[length / 2], INT16_MAX);
    problem_destroy(&p);
  }
}

TEST(window_is_exact_at_every_length_and_shift) { for_each_isa(window_everywhere, NULL); }

static void requantize_edges(kern_context *ctx, void *argument) {
  (void)argument;
  static const double scales[] = {0, 1e-12, 0x1p-32, 0x1p-31, 0x1p-12, 0.25, 0.5, 1, 255.5, 65535.999};
  static const int32_t inputs[] = {
      INT32_MIN, INT32_MIN + 1, INT32_MAX, 0,    1,     -1,      2,         -2, 3, -3, 6,
      -6,        2048,          -2048,     6144, -6144, 1 << 30, -(1 << 30)};
  for (kern_requantize_scheme scheme = KERN_REQUANTIZE_FP32; scheme <= KERN_REQUANTIZE_TFLITE; scheme++)
    for (size_t s = 0; s < 2 * COUNT_OF(scales); s++) {
      problem p = {.op = KERN_OPERATOR_REQUANTIZE,
                   .n = 131,
                   .requantize = {.scheme = scheme,
                                  .type = s % 2 ? KERN_TYPE_S8 : KERN_TYPE_U8,
                                  .scale = scales[s / 2],
                                  .zero_point = s % 2 ? -1 : 128}};
      prepare(&p);
      for (size_t i = 0; i < p.n; i++) ((int32_t *)p.input.data)[i] = inputs[i % COUNT_OF(inputs)];
      assert_right(&p, ctx);
      problem_destroy(&p);
    }
}

TEST(requantize_is_exact_on_extreme_inputs_and_scales) { for_each_isa(requantize_edges, NULL); }

RUN_TESTS(CASE(rmax_finds_a_nan_or_the_maximum_at_every_position), CASE(a_nan_spoils_only_its_own_row),
          CASE(rmax_misses_nothing_in_a_long_array), CASE(window_is_exact_at_every_length_and_shift),
          CASE(requantize_is_exact_on_extreme_inputs_and_scales))
