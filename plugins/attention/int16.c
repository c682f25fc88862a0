/* ATTENTION with products of 16-bit integers, for the fast mode. As in product/rounding.h, both sides of a
 * sum are scaled to an L2 norm that keeps it within 32 bits. A unit is two elements: half the depth apart in
 * a query or a key, and of neighbouring keys in the values and their weights. Where rounding would cost too
 * many digits, a block keeps its floats. */
#include "attention/blocks.h"
#include "product/rounding.h"

enum { WEIGHT_BYTES = SIMD_BYTES };
#include "product/pairs.h"

/* The most that the norms of a query and a key may come to. A score's RMS error is 1.3e-5 of that. */
#define MOST_SCORE 64.0f

/* It starts the rest of the scratch, and its lists follow it. Floats hold their units. */
typedef struct {
  line weights[KEY_BLOCK / 2];
  line query_steps[KERN_MAX_QUERIES / BUNDLE];
  float query_norms[KERN_MAX_QUERIES / BUNDLE]; /* the largest of each bundle */
  float key_norm;                               /* NaN, like those, if floats cannot hold its square */
  bool has_values;
} rounded_block;

typedef struct {
  rounded_block *block;
  size_t units; /* of a query or a key */
  line *queries;
  stashed_rows keys, values;
  float *value_steps;
} rounded_lists;

INLINE rounded_lists lists_of(const key_block *k) {
  rounded_lists r = {
      k->rest, divide_up(k->keys.depth, 2), (line *)((rounded_block *)k->rest + 1), k->keys, k->values, NULL};
  r.keys.rows = (float *)(r.queries + KERN_MAX_QUERIES / BUNDLE * r.units);
  r.values.rows = r.keys.rows + STASHED_ROWS * r.keys.pitch;
  r.value_steps = r.values.rows + KEY_BLOCK / 2 * r.values.pitch;
  return r;
}

static size_t scratch_size(const kern_shape *s) {
  return scratch_of_blocks(s) + sizeof(rounded_block) +
         KERN_MAX_QUERIES / BUNDLE * divide_up(s->input_channels, 2) * sizeof(line) +
         (STASHED_ROWS * stash_pitch(s->input_channels) +
          (KEY_BLOCK / 2 + 1) * stash_pitch(s->output_channels)) *
             sizeof(float);
}

/* ---- Rounding ---- */

INLINE vf32 unit_of(vf32 first, vf32 second, vf32 multiplier) {
  return (vf32)pair_of(q_round(f_mul(first, multiplier)), q_round(f_mul(second, multiplier)));
}

/* `all` is a sum of the same squares, and so keeps any NaN. */
INLINE float largest_norm(vf32 largest, vf32 all) {
  const float square = f_reduce_max(largest);
  return !any_is_nan(all) && square > 0x1p-100f && square < 0x1p100f ? sqrtf(square) : NAN;
}

static void prepare_queries(const key_block *k, const bundle *b, size_t index) {
  const rounded_lists r = lists_of(k);
  vf32 largest = f_splat(0), all = f_splat(0);
  for (size_t v = 0; v < b->vectors; v++) {
    vf32 squares = f_splat(0);
    for (size_t i = 0; i < k->keys.depth; i++)
      squares = f_madd(squares, b->query_lines[i][v], b->query_lines[i][v]);
    largest = f_max(largest, squares), all = f_add(all, squares);
    const vf32 step = f_select(squares > 0x1p-120f,
                               f_mul(f_square_root(squares), f_splat(1.0f / (INT16_MAX - 1))), f_splat(0)),
               multiplier = reciprocal_or_zero(step);
    r.block->query_steps[index][v] = f_mul(step, f_splat(b->scale));
    for (size_t i = 0; i < r.units; i++)
      r.queries[index * r.units + i][v] =
          unit_of(b->query_lines[i][v],
                  i + r.units < k->keys.depth ? b->query_lines[i + r.units][v] : f_splat(0), multiplier);
  }
  r.block->query_norms[index] = largest_norm(largest, all) * fabsf(b->scale);
}

/* They share one step. */
static void round_keys(const rounded_lists *r, stashed_rows keys, size_t count) {
  vf32 largest = f_splat(0), all = f_splat(0);
  for (size_t first = 0; first < count; first += 4) {
    vf32 squares[4] = {{0}};
    for (size_t at = 0; at < keys.depth; at += LANES)
      UNROLLED (i, 4) {
        const vf32 x = f_load(keys.rows + (first + i) * keys.pitch + at);
        squares[i] = f_madd(squares[i], x, x);
      }
    const vf32 four = sums_of_four(squares);
    largest = f_max(largest, four), all = f_add(all, four);
  }
  r->block->key_norm = largest_norm(largest, all);
  const vf32 multiplier = f_splat((INT16_MAX - 1) / r->block->key_norm);
  for (size_t row = 0; row < (count + TILE_LINES) * keys.pitch; row += keys.pitch)
    for (size_t at = row; at < row + r->units; at += LANES)
      f_store(r->keys.rows + at,
              unit_of(f_load(keys.rows + at), f_load(keys.rows + at + r->units), multiplier));
}

/* Each of their columns has a step of its own. */
static void round_values(const rounded_lists *r, stashed_rows values, size_t count) {
  vf32 most = f_splat(0), all = f_splat(0);
  for (size_t at = 0; at < values.depth; at += LANES) {
    const float *x = values.rows + at;
    vf32 squares[2] = {{0}}, largest[2] = {{0}};
    for (size_t key = 0; key < count; key += 2)
      UNROLLED (i, 2) {
        const vf32 value = f_load(x + (key + i) * values.pitch);
        squares[i] = f_madd(squares[i], value, value), largest[i] = f_max(largest[i], f_absolute(value));
      }
    const vf32 sum = f_add(squares[0], squares[1]),
               step = f_select(sum > 0x1p-124f, step_for(sum, f_max(largest[0], largest[1]), INT16_MAX - 1),
                               f_splat(0)),
               multiplier = reciprocal_or_zero(step);
    most = f_max(most, sum), all = f_add(all, sum);
    f_store(r->value_steps + at, step);
    for (size_t key = 0; key < count; key += 2)
      f_store(r->values.rows + key / 2 * values.pitch + at,
              unit_of(f_load(x + key * values.pitch), f_load(x + (key + 1) * values.pitch), multiplier));
  }
  r->block->has_values = largest_norm(most, all) > 0;
}

static void prepare_block(const key_block *k) {
  const rounded_lists r = lists_of(k);
  round_keys(&r, k->keys, k->span.end - k->span.begin);
  round_values(&r, k->values, k->span.end - k->span.begin);
}

/* Returns their step. No weight is above 1. */
INLINE vf32 round_weights(const rounded_lists *r, line *weights, size_t count, size_t v) {
  vf32 squares[2] = {{0}};
  weights[count][v] = f_splat(0);
  for (size_t key = 0; key < count; key += 2)
    UNROLLED (i, 2) {
      const vf32 lifted = f_mul(weights[key + i][v], f_splat(0x1p30f)); /* so that no square is a denormal */
      squares[i] = f_madd(squares[i], lifted, lifted);
    }
  const vf32 norm = f_mul(f_square_root(f_add(squares[0], squares[1])), f_splat(0x1p-30f)),
             step = f_max(f_mul(norm, f_splat(1 / NORM)),
                          f_mul(f_at_most(norm, f_splat(1)), f_splat(1.0f / (INT16_MAX - 1)))),
             multiplier = reciprocal_or_zero(step);
  for (size_t key = 0; key < count; key += 2)
    r->block->weights[key / 2][v] = unit_of(weights[key][v], weights[key + 1][v], multiplier);
  return step;
}

/* ---- The products ---- */

typedef vi32 rounded_tile[TILE_LINES][BUNDLE_VECTORS];

/* As multiply_tile(). */
INLINE void multiply_units(rounded_tile sums, const float *x, size_t line_step, size_t term_step, line *terms,
                           size_t count, size_t lines, size_t vectors) {
  UNROLLED (i, lines)
    UNROLLED (v, vectors) sums[i][v] = (vi32){0};
  _Pragma("GCC unroll 2") for (size_t k = 0; k < count; k++, x += term_step) {
    vi32 term[BUNDLE_VECTORS];
    UNROLLED (v, vectors) {
      term[v] = (vi32)terms[k][v];
      IN_REGISTER(term[v]);
    }
    UNROLLED (i, lines) add_unit(sums[i], (const char *)(x + i * line_step), term, vectors);
  }
}

INLINE void score_rounded(const rounded_lists *r, const float *keys, size_t index, size_t count, line *scores,
                          size_t vectors) {
  line steps;
  UNROLLED (v, vectors)
    steps[v] = f_mul(r->block->query_steps[index][v], f_splat(r->block->key_norm / (INT16_MAX - 1)));
  for (size_t first = 0; first < count; first += TILE_LINES) {
    rounded_tile sums;
    multiply_units(sums, keys + first * r->keys.pitch, r->keys.pitch, 1, r->queries + index * r->units,
                   r->units, TILE_LINES, vectors);
    UNROLLED (v, vectors)
      UNROLLED (i, TILE_LINES)
        scores[first + i][v] = f_mul(q_to_floats(sums[i][v]), ((volatile vf32 *)steps)[v]);
  }
}

static void find_scores(const key_block *k, const bundle *b, size_t index, key_span keys) {
  const rounded_lists r = lists_of(k);
  const size_t count = keys.end - keys.begin;
  if (r.block->query_norms[index] * r.block->key_norm <= MOST_SCORE)
    WITH_CONSTANT(vectors, b->vectors, BUNDLE_VECTORS,
                  score_rounded(&r, from_key(k, r.keys, keys.begin).rows, index, count, k->scores, vectors));
  else
    score_in_floats(b, from_key(k, k->keys, keys.begin), count, k->scores);
}

typedef struct {
  rounded_lists lists;
  const float *values;
  size_t units;
  const vf32 *kept;
  line steps;
} weighted_sum;

INLINE void add_rounded_tile(const weighted_sum *s, line *to, size_t at, size_t lines, size_t vectors) {
  rounded_tile sums;
  multiply_units(sums, s->values + at, 1, s->lists.values.pitch, s->lists.block->weights, s->units, lines,
                 vectors);
  UNROLLED (i, lines) {
    const vf32 step = f_splat(s->lists.value_steps[at + i]);
    UNROLLED (v, vectors)
      to[at + i][v] =
          f_madd(f_mul(to[at + i][v], s->kept[v]), f_mul(q_to_floats(sums[i][v]), step), s->steps[v]);
  }
}

INLINE void add_rounded_tiles(const weighted_sum *s, line *to, size_t vectors) {
  for (size_t at = 0, end = padded_depth(s->lists.values.depth); at < end; at += next_tile_lines(end - at))
    if (next_tile_lines(end - at) == TILE_LINES)
      add_rounded_tile(s, to, at, TILE_LINES, vectors);
    else
      add_rounded_tile(s, to, at, SMALL_TILE_LINES, vectors);
}

static void add_values(const key_block *k, const bundle *b, key_span keys, const line kept) {
  const size_t count = keys.end - keys.begin;
  weighted_sum s = {lists_of(k), .units = divide_up(count, 2), kept};
  if (!s.lists.block->has_values) {
    add_values_in_floats(b, from_key(k, k->values, keys.begin), count, k->scores, kept);
    return;
  }
  s.values = s.lists.values.rows + (keys.begin - k->span.begin) / 2 * s.lists.values.pitch;
  for (size_t v = 0; v < b->vectors; v++) s.steps[v] = round_weights(&s.lists, k->scores, count, v);
  WITH_CONSTANT(vectors, b->vectors, BUNDLE_VECTORS, add_rounded_tiles(&s, b->sums, vectors));
}

/* ---- The kernel ---- */

static void run(const kern_call *call) { attend_in_blocks((const kern_attention_args *)call); }

static bool accepts(const kern_shape *s) { return kern_extended(s)->precision == KERN_PRECISION_16_BITS; }

static const char *declines(const kern_shape *s, const kern_machine *m) {
  enum { LEAST_QUERIES = 64, LEAST_DEPTH = 32 };
  return (void)m, kern_extended(s)->typical_rows < LEAST_QUERIES || s->input_channels < LEAST_DEPTH
                      ? "Rounding would cost what so few queries, or such shallow ones, save."
                      : NULL;
}

const kern_kernel attention_int16 = {KERNEL("attention_int16", ATTENTION, RANK_TUNED),
                                     .types = F32_TYPE,
                                     .flags = KERN_KERNEL_OWN_ORDER,
                                     .accepts = accepts,
                                     .declines = declines,
                                     .run = run,
                                     .scratch_size = scratch_size};
