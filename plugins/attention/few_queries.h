/* A few queries use each key and value only a few times, so their speed is that of reading those. Vectors go
 * along the depth, which must fill one. A last vector overlaps the one before.
 *
 *   for each block of keys, for each team of queries
 *     their scores; their weights; for each few vectors of the output: add the weighted values
 *
 * A core reads memory faster in several streams than in one, so the loops take a key from each quarter of the
 * block in turn. The scratch holds a team's scores, and the sums of each query's output. */
#pragma once

#include "attention/queries.h"
#include "reduce/loops.h"

enum {
  FEW_QUERIES = LANES,
  TEAM = SIMD_REGISTERS == 32   ? 4
         : SIMD_REGISTERS == 16 ? 3
                                : 1,
  FEW_KEY_BLOCK = 512,
  SUMMED_VECTORS = 4
};

typedef struct {
  const kern_attention_args *args;
  const query *queries;
  size_t size;
  key_span keys; /* of the block, as far as any of its spans reach */
  float (*scores)[FEW_KEY_BLOCK];
  vf32 *sums;
  vf32 kept[TEAM]; /* the factors for the sums so far */
} team;

INLINE size_t scratch_for_few(const kern_shape *s) {
  return sizeof(float[TEAM][FEW_KEY_BLOCK]) + FEW_QUERIES * divide_up(s->output_channels, LANES) * SIMD_BYTES;
}

/* Places past the end repeat the last. */
INLINE const float *row_at(const float *first, size_t stride, size_t place, size_t count) {
  return first + min_size(place, count - 1) * stride;
}

INLINE void score_keys(const team *t, size_t size) {
  const kern_attention_args *a = t->args;
  const size_t depth = a->call.shape->base.input_channels, whole = depth / LANES * LANES,
               stride = a->key_stride, count = t->keys.end - t->keys.begin, quarter = divide_up(count, 4);
  const row_tail tail = tail_of(depth * sizeof(float));
  const float *q[TEAM], *first = a->keys + t->keys.begin * stride;
  UNROLLED (m, size) q[m] = floats_of(&a->queries, t->queries[m]);
  for (size_t key = 0; key < quarter; key++) {
    const float *k[4];
    vf32 sums[TEAM][4] = {{{0}}};
    UNROLLED (i, 4) k[i] = row_at(first, stride, i * quarter + key, count);
    for (size_t at = 0; at < whole; at += LANES)
      UNROLLED (i, 4) {
        vf32 x = f_load(k[i] + at);
        IN_REGISTER(x);
        UNROLLED (m, size) sums[m][i] = f_madd(sums[m][i], x, f_load(q[m] + at));
      }
    UNROLLED (m, size) {
      if (tail.rest)
        UNROLLED (i, 4)
          sums[m][i] = f_add(sums[m][i], zero_where(~tail.kept, f_mul(f_load(q[m] + depth - LANES),
                                                                      f_load(k[i] + depth - LANES))));
      const vf32 four = f_mul(sums_of_four(sums[m]), f_splat(a->scale));
      UNROLLED (i, 4) t->scores[m][i * quarter + key] = four[i];
    }
  }
}

/* Returns the factor for the sums so far. The total's lanes are partial sums. */
INLINE vf32 weigh_scores(running_softmax *s, vf32 *scores, size_t count) {
  vf32 largest = s->largest;
  for (size_t i = 0; i < count; i++) largest = f_larger_number(largest, scores[i]);
  const vf32 kept = raise_largest(s, f_splat(f_reduce_max(largest)));
  for (size_t i = 0; i < count; i++) s->total = f_add(s->total, scores[i] = weight_of(scores[i], s->largest));
  return kept;
}

/* Weights outside the query's own span are 0, up to a whole vector past the block. */
static vf32 weigh_keys(const team *t, size_t member, running_softmax *softmax) {
  const kern_attention_args *a = t->args;
  const query q = t->queries[member];
  const key_span own = common_part(t->keys, span_of(a, q));
  const size_t vectors = divide_up(t->keys.end - t->keys.begin, LANES), count = own.end - own.begin,
               skipped = count ? own.begin - t->keys.begin : 0;
  float *scores = t->scores[member];
  for (size_t i = t->keys.end - t->keys.begin; i < vectors * LANES; i++) scores[i] = 0;
  if (a->cap != 0) cap_scores((vf32 *)scores, vectors, 1, a->cap);
  for (size_t i = 0; i < a->term_count; i++) apply_term(&a->terms[i], q, own, scores + skipped, 1);
  if (a->scores.first && count)
    memcpy(floats_of(&a->scores, q) + own.begin, scores + skipped, count * sizeof *scores);
  for (size_t i = 0; i < skipped; i++) scores[i] = -INFINITY;
  for (size_t i = skipped + count; i < vectors * LANES; i++) scores[i] = -INFINITY;
  return weigh_scores(softmax, (vf32 *)scores, vectors);
}

/* To the vectors of the sums from `from` on. */
INLINE void add_weighted_vectors(const team *t, size_t from, size_t size, size_t vectors) {
  const kern_attention_args *a = t->args;
  const size_t depth = a->call.shape->base.output_channels, stride = a->value_stride,
               count = t->keys.end - t->keys.begin, quarter = divide_up(count, 4),
               start = min_size(from * LANES, depth - LANES),
               last = min_size((from + vectors - 1) * LANES, depth - LANES) - start;
  const float *first = a->values + t->keys.begin * stride + start;
  vf32 own[TEAM][SUMMED_VECTORS] = {{{0}}};
  for (size_t key = 0; key < quarter; key++)
    for (size_t place = key; place < count; place += quarter) {
      const float *row = first + place * stride;
      vf32 weights[TEAM];
      UNROLLED (m, size) weights[m] = f_splat(t->scores[m][place]);
      UNROLLED (v, vectors) {
        vf32 x = f_load(row + (v + 1 < vectors ? v * LANES : last));
        IN_REGISTER(x);
        UNROLLED (m, size) own[m][v] = f_madd(own[m][v], weights[m], x);
      }
    }
  UNROLLED (m, size) {
    vf32 *sums = t->sums + m * divide_up(depth, LANES) + from;
    UNROLLED (v, vectors) sums[v] = f_madd(own[m][v], sums[v], t->kept[m]);
  }
}

INLINE void add_weighted_values(const team *t, size_t size) {
  const size_t all = divide_up(t->args->call.shape->base.output_channels, LANES);
  for (size_t from = 0, count = 0; from < all; from += count) {
    count = next_size(all - from, SUMMED_VECTORS);
    WITH_CONSTANT(vectors, count, SUMMED_VECTORS, add_weighted_vectors(t, from, size, vectors));
  }
}

NOINLINE void attend_as_team(team *t, running_softmax *softmaxes) {
  WITH_CONSTANT(size, t->size, TEAM, score_keys(t, size));
  for (size_t m = 0; m < t->size; m++) t->kept[m] = weigh_keys(t, m, &softmaxes[m]);
  WITH_CONSTANT(size, t->size, TEAM, add_weighted_values(t, size));
}

static void attend_with_few(const kern_attention_args *a) {
  const size_t count = a->heads * a->rows, depth = a->call.shape->base.output_channels,
               vectors = divide_up(depth, LANES);
  query queries[FEW_QUERIES];
  running_softmax softmaxes[FEW_QUERIES];
  team t = {a, .scores = a->call.scratch};
  vf32 *sums = memset(t.scores + TEAM, 0, count * vectors * sizeof *sums);
  key_span all = {0, 0};
  list_queries(a, queries, count);
  for (size_t i = 0; i < count; i++) {
    all = covering_both(all, span_of(a, queries[i]));
    softmaxes[i] = softmax_from(f_splat(sink_of(a, queries[i])));
    softmaxes[i].total = f_mul(softmaxes[i].total, f_splat(sizeof(float) / (float)SIMD_BYTES));
  }
  const size_t block = even_part(all.end - all.begin, FEW_KEY_BLOCK, LANES);
  for (size_t first = all.begin; first < all.end; first += block)
    for (size_t i = 0; i < count; i += t.size) {
      t.queries = queries + i, t.size = next_size(count - i, TEAM), t.sums = sums + i * vectors;
      t.keys = (key_span){0, 0};
      for (size_t m = 0; m < t.size; m++)
        t.keys =
            covering_both(t.keys, common_part((key_span){first, first + block}, span_of(a, t.queries[m])));
      if (t.keys.begin < t.keys.end) attend_as_team(&t, softmaxes + i);
    }
  for (size_t i = 0; i < count; i++) {
    const vf32 total = f_splat(sums_of_four((vf32[4]){softmaxes[i].total})[0]), inverse = f_splat(1) / total;
    for (size_t v = 0; v < vectors; v++)
      f_store(floats_of(&a->output, queries[i]) + min_size(v * LANES, depth - LANES),
              output_from(a, sums[i * vectors + v], total, inverse));
  }
}

INLINE bool has_few_queries(const kern_attention_args *a) {
  const kern_shape *s = &a->call.shape->base;
  return a->heads * a->rows <= FEW_QUERIES && s->input_channels >= LANES && s->output_channels >= LANES;
}
