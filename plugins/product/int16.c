/* PRODUCT of floats in 16-bit integers, for the fast mode. rounding.h scales each row and column as a whole,
 * so an input that is large where its weights are small would drown the others. Each input therefore first
 * gets a factor that goes by the size of its weights, and those get its inverse.
 *
 * The packed groups are each a header and then for each unit its vectors. After the last come the factors,
 * and the limit of an input. */
#include "product/costs.h"
#include "product/int16_tiles.h"
#include "product/rounding.h"

/* An output's error is about 1e-5 * sqrt(depth) of its typical size. Paired terms add an input to a weight,
 * so the two share the range, and a row with an outlier has half as much error again. */
#ifdef PAIRS_TERMS
enum { MOST_DEPTH = 4096, WEIGHT_LIMIT = INT16_MAX / 3, HEADER_VECTORS = SCALING_VECTORS + 1 };
#else
enum { MOST_DEPTH = 4608, WEIGHT_LIMIT = INT16_MAX, HEADER_VECTORS = SCALING_VECTORS };
#endif

#include "product/ready_weights.h"

INLINE size_t vector_bytes(const kern_shape *s) {
  return (HEADER_VECTORS + divide_up(s->input_channels, UNIT_TAPS)) * SIMD_BYTES;
}
INLINE size_t factors_offset(const kern_shape *s) {
  return divide_up(s->output_channels, LANES) * vector_bytes(s);
}

NOINLINE void take_rows(product_call *p, size_t count, row_stash *stash) {
  const kern_product_args *a = p->args;
  const float *factors = (const float *)((const char *)a->call.constants + factors_offset(p->job.shape));
  const float_rows rows = {(const float *)a->input + p->row * a->input_stride, a->input_stride, a->depth,
                           factors, factors[a->depth + LANES]};
  round_rows(&rows, count, stash->rows, stash->pitch, stash->scales);
  use_stashed_rows(p, count, stash);
  p->scales = stash->scales;
  p->job.scale_step = 1;
}

#include "product/loops.h"

/* ---- Packing, in several passes over the weights. Meanwhile a header holds these of its columns ---- */

enum { SQUARES = FIRST_SUMS, LARGEST = COLUMN_SCALES };

typedef struct {
  const kern_shape *shape;
  const kern_product_weights *weights;
  char *packed;
  float *factors;
  float least_squares;  /* columns with more count alike. 0 while all count by their size */
  float largest_weight; /* once it is rounded */
  float inverses[MOST_DEPTH + 1];
} packing;

INLINE vf32 *header_in(const packing *k, panel p) {
  return (vf32 *)(k->packed + p.column / LANES * vector_bytes(k->shape));
}

static void measure_inputs(void *argument, panel p, const vf32 *values) {
  const packing *k = argument;
  vf32 shares[MAX_VECTORS];
  for (size_t v = 0; v < p.vectors; v++)
    shares[v] = k->least_squares > 0
                    ? f_splat(1) / f_add(header_in(k, p)[SQUARES * p.vectors + v], f_splat(k->least_squares))
                    : f_splat(1);
  for (size_t first = 0; first < p.depth; first += 4) {
    const size_t count = min_size(p.depth - first, 4);
    vf32 squares[4] = {{0}};
    for (size_t v = 0; v < p.vectors; v++)
      UNROLLED_UP_TO (i, count, 4) {
        const vf32 w = values[(first + i) * p.vectors + v];
        squares[i] = f_madd(squares[i], f_mul(w, w), shares[v]);
      }
    const vf32 sums = sums_of_four(squares);
    UNROLLED_UP_TO (i, count, 4) k->factors[p.first + first + i] += sums[i];
  }
}

static void measure_columns(void *argument, panel p, const vf32 *values) {
  const packing *k = argument;
  vf32 *header = header_in(k, p);
  for (size_t v = 0; v < p.vectors; v++) {
    vf32 squares = p.first ? header[SQUARES * p.vectors + v] : f_splat(0),
         largest = p.first ? header[LARGEST * p.vectors + v] : f_splat(0);
    for (size_t i = 0; i < p.depth; i++) {
      const vf32 w = f_mul(values[i * p.vectors + v], f_splat(k->inverses[p.first + i]));
      squares = f_madd(squares, w, w);
      largest = f_max(largest, f_absolute(w));
    }
    header[SQUARES * p.vectors + v] = squares, header[LARGEST * p.vectors + v] = largest;
  }
}

/* A tiny column becomes zeros. */
static void round_weights(void *argument, panel p, const vf32 *values) {
  packing *k = argument;
  vf32 *header = header_in(k, p);
  vi16 *to = (vi16 *)(header + (HEADER_VECTORS + p.first / UNIT_TAPS) * p.vectors);
  for (size_t v = 0; v < p.vectors; v++) {
    const vf32 squares = header[SQUARES * p.vectors + v], largest = header[LARGEST * p.vectors + v];
    const vf32 steps = f_select(squares > 0x1p-100f, step_for(squares, largest, WEIGHT_LIMIT), f_splat(0)),
               multipliers = reciprocal_or_zero(steps);
    k->largest_weight = fmaxf(k->largest_weight, f_reduce_max(f_mul(largest, multipliers)));
    for (size_t i = 0; i < p.depth; i += UNIT_TAPS) {
      vi32 taps[UNIT_TAPS];
      UNROLLED (t, UNIT_TAPS)
        taps[t] = q_round(f_mul(f_mul(values[(i + t) * p.vectors + v], f_splat(k->inverses[p.first + i + t])),
                                multipliers));
      to[i / UNIT_TAPS * p.vectors + v] = pair_of(taps[0], taps[1]);
    }
    if (p.first + p.depth < k->shape->input_channels) continue;
    header[FIRST_SUMS * p.vectors + v] = f_splat(0);
    header[COLUMN_SCALES * p.vectors + v] = steps;
    header[BIAS * p.vectors + v] = floats_of_vector(k->weights->base.bias, 1, p, v);
  }
}

static void pass(packing *k, panel_visitor *visit) {
  for_each_panel(k->weights, k->shape->input_channels, k->shape->output_channels, visit, k);
}

/* `share` is the norm of an input's weights over the largest such. Weights that differ a little say nothing
 * of their inputs, and then the root splits the difference. Those that differ much make up for inputs that
 * do. */
static float factor_for(float share) {
  return share > 0 ? fmaxf(share / sqrtf(fmaxf(share, 0x1p-4f)), 0x1p-40f) : 0;
}

static void find_factors(packing *k) {
  const size_t depth = k->shape->input_channels;
  memset(k->factors, 0, depth * sizeof *k->factors);
  pass(k, measure_inputs);
  float most = 0;
  for (size_t i = 0; i < depth; i++) most = fmaxf(most, k->factors[i]);
  for (size_t i = 0; i < depth; i++) {
    k->factors[i] = factor_for(sqrtf(k->factors[i] / most));
    k->inverses[i] = k->factors[i] > 0 ? 1 / k->factors[i] : 0;
  }
  k->inverses[depth] = 0;
  pass(k, measure_columns);
}

/* The geometric mean of the columns' squares, which a few huge ones hardly move. */
static float usual_squares(const packing *k) {
  const size_t columns = k->shape->output_channels;
  float logarithms = 0, count = 0;
  for (size_t column = 0; column < columns; column = next_group(column, columns)) {
    const panel group = group_from(column, columns);
    const float *squares = (const float *)(header_in(k, group) + SQUARES * group.vectors);
    for (size_t i = 0; i < group.vectors * LANES; i++)
      if (squares[i] > 0) logarithms += log2f(squares[i]), count++;
  }
  return exp2f(logarithms / fmaxf(count, 1));
}

/* What the rounded weights leave an input of the range. */
static float finish_packing(const packing *k) {
#ifdef PAIRS_TERMS
  const size_t columns = k->shape->output_channels;
  for (size_t column = 0; column < columns; column = next_group(column, columns)) {
    const panel group = group_from(column, columns);
    vi32 *header = (vi32 *)header_in(k, group);
    find_column_terms(header + HEADER_VECTORS * group.vectors, units_in(k->shape->input_channels),
                      group.vectors, header + SCALING_VECTORS * group.vectors);
  }
  return INT16_MAX - ceilf(k->largest_weight);
#else
  return (void)k, (float)INT16_MAX;
#endif
}

/* One huge column would settle the factors alone, so a second round counts all the large ones alike.
 */
static void pack(const kern_shape *s, const kern_constants *constants, void *packed) {
  const size_t depth = s->input_channels;
  packing k = {s, kern_weights_of(constants), packed,
               .factors = (float *)((char *)packed + factors_offset(s))};
  find_factors(&k);
  k.least_squares = 16 * usual_squares(&k);
  find_factors(&k);
  pass(&k, round_weights);
  for (size_t lane = LANES - depth % LANES; lane < LANES; lane++)
    k.factors[depth + lane] = k.factors[depth - LANES + lane];
  k.factors[depth + LANES] = finish_packing(&k);
}

static size_t size_with_factors(const kern_shape *s) {
  return factors_offset(s) + (s->input_channels + LANES + 1) * sizeof(float);
}

/* ---- The kernel ---- */

static bool accepts(const kern_shape *s) {
  return has_types(s, F32_TYPE, KERN_TYPE_F32, false) &&
         kern_extended(s)->precision == KERN_PRECISION_16_BITS && s->input_channels >= Q_BUNDLE &&
         s->input_channels <= MOST_DEPTH;
}

static const char *declines(const kern_shape *s, const kern_machine *m) {
  const double depth = (double)s->input_channels, vectors = (double)divide_up(s->output_channels, LANES);
  return (void)m, cost_in_16_bits(depth, vectors, kern_extended(s)->copied_runs) > 0.95 * depth * vectors
                      ? "Rounding the inputs would cost what so few columns save."
                      : NULL;
}

const kern_kernel product_int16 = {PRODUCT_KERNEL("product_int16", RANK_TUNED, F32_TYPE),
                                   .flags = KERN_KERNEL_OWN_ORDER,
                                   .accepts = accepts,
                                   .declines = declines,
                                   .packed_size = size_with_factors,
                                   .pack = pack};
