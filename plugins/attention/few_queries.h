/* A few queries use each key and value only a few times, so their speed is that of reading those. Vectors go
 * along the depth, which must fill one. A last vector overlaps the one before.
 *
 *   for each block of keys, for each query
 *     its scores, four keys at a time
 *     their weights
 *     for each few vectors of the output: add the weighted values
 *
 * The scratch holds the sums of each query's output. */
#pragma once

#include "attention/queries.h"
#include "reduce/loops.h"

enum { FEW_QUERIES = LANES / 2 + 1, FEW_KEY_BLOCK = 32, SUMMED_VECTORS = 4 };

/* Rows that the next block reads. Loops fetch a little in each turn, so that memory never rests. */
typedef struct {
  const float *first;
  size_t stride, bytes;
} upcoming_rows;

INLINE void fetch_row(const upcoming_rows *rows, size_t row) {
  for (size_t at = 0; at < rows->bytes; at += CACHE_LINE)
    prefetch(rows->first, row * rows->stride * sizeof(float) + at);
}

/* Those after the last key, up to a whole vector, are -infinity. */
INLINE void score_keys(const kern_attention_args *a, const float *q, key_span keys, float *scores,
                       const upcoming_rows *upcoming) {
  const size_t depth = a->call.shape->base.input_channels, whole = depth / LANES * LANES,
               count = keys.end - keys.begin;
  const row_tail tail = tail_of(depth * sizeof(float));
  for (size_t first = 0; first < count; first += 4) {
    const float *k[4];
    vf32 sums[4] = {{0}};
    UNROLLED (i, 4) {
      k[i] = a->keys + (keys.begin + min_size(first + i, count - 1)) * a->key_stride;
      fetch_row(upcoming, first + i);
    }
    for (size_t at = 0; at < whole; at += LANES) {
      const vf32 x = f_load(q + at);
      UNROLLED (i, 4) sums[i] = f_madd(sums[i], x, f_load(k[i] + at));
    }
    if (tail.rest)
      UNROLLED (i, 4)
        sums[i] = f_add(
            sums[i], zero_where(~tail.kept, f_mul(f_load(q + depth - LANES), f_load(k[i] + depth - LANES))));
    const vf32 four = f_mul(sums_of_four(sums), f_splat(a->scale));
    memcpy(scores + first, &four, PIECE);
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

/* Even and odd keys have sums of their own, to hide the latency. */
INLINE void add_weighted_vectors(const float *values, size_t stride, size_t last, const float *weights,
                                 size_t count, vf32 kept, vf32 *sums, const upcoming_rows *upcoming,
                                 size_t vectors) {
  vf32 own[2][SUMMED_VECTORS] = {{{0}}};
  for (size_t key = 0; key < count; key += 2)
    UNROLLED_UP_TO (i, count - key, 2) {
      const float *row = values + (key + i) * stride;
      const vf32 weight = f_splat(weights[key + i]);
      fetch_row(upcoming, key + i);
      UNROLLED (v, vectors)
        own[i][v] = f_madd(own[i][v], weight, f_load(row + (v + 1 < vectors ? v * LANES : last)));
    }
  UNROLLED (v, vectors) sums[v] = f_madd(f_add(own[0][v], own[1][v]), sums[v], kept);
}

INLINE void add_weighted_values(const kern_attention_args *a, key_span keys, const float *weights, vf32 kept,
                                vf32 *sums, upcoming_rows upcoming) {
  const size_t depth = a->call.shape->base.output_channels, all = divide_up(depth, LANES),
               bytes = upcoming.bytes;
  for (size_t v = 0, count = 0; v < all; v += count) {
    count = next_size(all - v, SUMMED_VECTORS);
    const size_t first = min_size(v * LANES, depth - LANES),
                 last = min_size((v + count - 1) * LANES, depth - LANES) - first;
    upcoming.bytes = v ? 0 : bytes;
    WITH_CONSTANT(vectors, count, SUMMED_VECTORS,
                  add_weighted_vectors(a->values + keys.begin * a->value_stride + first, a->value_stride,
                                       last, weights, keys.end - keys.begin, kept, sums + v, &upcoming,
                                       vectors));
  }
}

/* The queries take turns to fetch. */
INLINE upcoming_rows share_of_fetching(const float *block, size_t stride, size_t depth, size_t index,
                                       size_t count) {
  const size_t lines = divide_up(depth * sizeof(float), CACHE_LINE), first = lines * index / count;
  const uintptr_t start = (uintptr_t)block + FEW_KEY_BLOCK * stride * sizeof(float) + first * CACHE_LINE;
  return (upcoming_rows){(const float *)start, stride,
                         (lines * (index + 1) / count - first) *
                             CACHE_LINE}; // NOLINT(performance-no-int-to-ptr)
}

NOINLINE void attend_to_keys(const kern_attention_args *a, query q, size_t index, key_span keys,
                             running_softmax *softmax, vf32 *sums) {
  const kern_shape *s = &a->call.shape->base;
  const size_t count = keys.end - keys.begin, vectors = divide_up(count, LANES), queries = a->heads * a->rows;
  vf32 scores[FEW_KEY_BLOCK / LANES];
  float *each = (float *)scores;
  const upcoming_rows next_keys = share_of_fetching(a->keys + keys.begin * a->key_stride, a->key_stride,
                                                    s->input_channels, index, queries);
  scores[vectors - 1] = f_splat(0);
  score_keys(a, floats_of(&a->queries, q), keys, each, &next_keys);
  if (a->cap != 0) cap_scores(scores, vectors, 1, a->cap);
  for (size_t i = 0; i < a->term_count; i++) apply_term(&a->terms[i], q, keys, each, 1);
  if (a->scores.first) memcpy(floats_of(&a->scores, q) + keys.begin, each, count * sizeof *each);
  for (size_t i = count; i < vectors * LANES; i++) each[i] = -INFINITY;
  const vf32 kept = weigh_scores(softmax, scores, vectors);
  add_weighted_values(a, keys, each, kept, sums,
                      share_of_fetching(a->values + keys.begin * a->value_stride, a->value_stride,
                                        s->output_channels, index, queries));
}

static void attend_with_few(const kern_attention_args *a) {
  const size_t count = a->heads * a->rows, depth = a->call.shape->base.output_channels,
               vectors = divide_up(depth, LANES);
  query queries[FEW_QUERIES];
  running_softmax softmaxes[FEW_QUERIES];
  vf32 *sums = memset(a->call.scratch, 0, count * vectors * sizeof *sums);
  key_span all = {0, 0};
  list_queries(a, queries, count);
  for (size_t i = 0; i < count; i++) {
    all = covering_both(all, span_of(a, queries[i]));
    softmaxes[i] = softmax_from(f_splat(sink_of(a, queries[i])));
    softmaxes[i].total = f_mul(softmaxes[i].total, f_splat(1.0f / LANES));
  }
  for (size_t first = all.begin; first < all.end; first += FEW_KEY_BLOCK)
    for (size_t i = 0; i < count; i++) {
      const key_span keys = common_part((key_span){first, first + FEW_KEY_BLOCK}, span_of(a, queries[i]));
      if (keys.begin < keys.end) attend_to_keys(a, queries[i], i, keys, &softmaxes[i], sums + i * vectors);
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
