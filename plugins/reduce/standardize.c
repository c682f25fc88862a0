/* STANDARDIZE and RMS_NORM. Four rows go through each pass together, so that they hide each other's latency
 * and share the sums across lanes.
 *
 *   for each four rows: their means; their variances; their outputs
 *
 * A row's last vector overlaps the one before, and sums leave out the lanes that it repeats. */
#include "elementwise/curves.h"
#include "kernel.h"
#include "simd/across_lanes.h"

enum { ROWS = 4 };

typedef struct {
  const float *starts[ROWS]; /* the last row stands in for any that are missing */
  size_t last, last_bytes;
  lane_mask is_repeated;
} row_group;

INLINE vf32 with_term(vf32 sum, vf32 centred, bool squares) {
  return squares ? f_madd(sum, centred, centred) : f_add(sum, centred);
}

/* Lane i gets the sum of row i, or of its squares. Adding in short runs keeps the error small. */
INLINE vf32 sums_of(const row_group *g, const vf32 means[ROWS], bool squares) {
  enum { RUN = 32 * LANES };
  vf32 totals[ROWS];
  UNROLLED (r, ROWS) {
    const vf32 x = load_first(g->starts[r] + g->last, g->last_bytes);
    totals[r] = with_term(f_splat(0), zero_where(g->is_repeated, squares ? f_sub(x, means[r]) : x), squares);
  }
  for (size_t first = 0; first < g->last; first += RUN) {
    vf32 run[ROWS] = {{0}};
    for (size_t i = first; i < min_size(first + RUN, g->last); i += LANES)
      UNROLLED (r, ROWS) {
        const vf32 x = f_load(g->starts[r] + i);
        run[r] = with_term(run[r], squares ? f_sub(x, means[r]) : x, squares);
      }
    UNROLLED (r, ROWS) totals[r] = f_add(totals[r], run[r]);
  }
  return sums_of_four(totals);
}

INLINE void standardize_rows(const kern_standardize_args *a, size_t last_bytes) {
  row_group g = {.last = a->length - last_bytes / sizeof(float), .last_bytes = last_bytes};
  UNROLLED (i, LANES) g.is_repeated[i] = -(i >= a->length || g.last + i < round_up(g.last, LANES));
  const vf32 count = f_splat((float)a->length);
  for (size_t first = 0; first < a->rows; first += ROWS) {
    vf32 means[ROWS], factors[ROWS];
    float *outputs[ROWS];
    UNROLLED (r, ROWS) {
      const size_t start = min_size(first + r, a->rows - 1) * a->length;
      g.starts[r] = a->input + start, outputs[r] = a->output + start;
    }
    const vf32 all_means =
        a->call.shape->base.op == KERN_OPERATOR_RMS_NORM ? f_splat(0) : sums_of(&g, NULL, false) / count;
    UNROLLED (r, ROWS) means[r] = f_splat(all_means[r]);
    const vf32 all_factors =
        f_splat(1) / f_square_root(f_add(sums_of(&g, means, true) / count, f_splat(a->epsilon)));
    UNROLLED (r, ROWS) factors[r] = f_splat(all_factors[r]);
    for (size_t next = 0; next < a->length; next += LANES) {
      const size_t i = min_size(next, g.last);
      const vf32 scales = load_first(a->scales + i, last_bytes),
                 shifts = load_first(a->shifts + i, last_bytes);
      UNROLLED (r, ROWS) {
        const vf32 score = f_mul(f_sub(load_first(g.starts[r] + i, last_bytes), means[r]), factors[r]);
        store_first(outputs[r] + i, last_bytes, f_madd_onto_constant(shifts, score, scales));
      }
    }
  }
}

static void run(const kern_call *call) {
  const kern_standardize_args args =
      *(const kern_standardize_args *)call; /* a copy, which stores cannot alias */
  if (args.length >= LANES)
    standardize_rows(&args, SIMD_BYTES);
  else
    standardize_rows(&args, args.length * sizeof(float));
}

const kern_kernel standardize = {KERNEL("standardize", STANDARDIZE, RANK_GENERAL), .types = F32_TYPE,
                                 .flags = SIMD_ARITHMETIC, .run = run};
const kern_kernel rms_norm = {KERNEL("rms_norm", RMS_NORM, RANK_GENERAL), .types = F32_TYPE,
                              .flags = SIMD_ARITHMETIC, .run = run};
