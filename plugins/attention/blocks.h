/* The loops for many queries. With a lane for each query, a softmax needs no sums or maxima across lanes.
 *
 *   for each block of keys: stash it and its values
 *     for each bundle of queries, on those keys that its spans reach
 *       the scores; their terms; their weights; add the weighted values to the sums
 *
 * The scratch holds a block's scores, its two stashes, each bundle's queries and sums, and last what the
 * arithmetic needs. The including file defines that arithmetic's functions, which are declared below. */
#pragma once

#include "attention/tiles.h"

enum { KEY_BLOCK = BUNDLE > 16 ? 48 : 96, STASHED_ROWS = KEY_BLOCK + TILE_LINES };

typedef struct {
  const kern_attention_args *args;
  key_span span;
  stashed_rows keys, values;
  line *scores;
  void *rest; /* of the scratch */
} key_block;

static void prepare_queries(const key_block *k, const bundle *b, size_t index);
static void prepare_block(const key_block *k);
/* These two are for some of the block's keys, from an even place in it. */
static void find_scores(const key_block *k, const bundle *b, size_t index, key_span keys);
static void add_values(const key_block *k, const bundle *b, key_span keys, const line kept);

INLINE size_t stash_pitch(size_t depth) { return in_odd_lines(depth * sizeof(float)) / sizeof(float); }

INLINE size_t bundle_lines(const kern_shape *s) {
  return s->input_channels + padded_depth(s->output_channels);
}

INLINE size_t scratch_of_blocks(const kern_shape *s) {
  const size_t lines = STASHED_ROWS + KERN_MAX_QUERIES / BUNDLE * bundle_lines(s);
  return round_up(lines * sizeof(line), CACHE_LINE) +
         STASHED_ROWS * (stash_pitch(s->input_channels) + stash_pitch(s->output_channels)) * sizeof(float);
}

INLINE stashed_rows from_key(const key_block *k, stashed_rows s, size_t key) {
  s.rows += (key - k->span.begin) * s.pitch;
  return s;
}

NOINLINE void fill_stash(stashed_rows to, const float *rows, size_t stride, size_t count) {
  const size_t depth = to.depth, bytes = min_size(depth, LANES) * sizeof(float);
  for (size_t row = 0; row < count; row++, rows += stride, to.rows += to.pitch) {
    f_store(to.rows + depth / LANES * LANES - (depth == to.pitch) * LANES, f_splat(0));
    if (depth < LANES) f_store(to.rows, load_first(rows, bytes));
    for (size_t at = 0; at + LANES < depth; at += LANES) f_store(to.rows + at, f_load(rows + at));
    if (depth >= LANES) f_store(to.rows + depth - LANES, f_load(rows + depth - LANES));
  }
  memset(to.rows, 0, TILE_LINES * to.pitch * sizeof(float));
}

/* Each bundle fetches its share of the next block. */
INLINE void fetch_rows(const float *rows, size_t stride, size_t depth, key_span keys) {
  for (size_t key = keys.begin; key < keys.end; key++)
    for (size_t at = 0; at < depth; at += CACHE_LINE / sizeof(float))
      __builtin_prefetch(rows + key * stride + at, 0, 2);
}

/* ---- One bundle ---- */

static void begin_bundle(const kern_attention_args *a, bundle *b) {
  const kern_shape *s = &a->call.shape->base;
  memset(b->query_lines, 0, bundle_lines(s) * sizeof(line));
  add_rows_to_lines(b, &a->queries, (key_span){0, s->input_channels}, b->query_lines);
  b->scale = a->scale;
  b->some = b->all = span_of(a, b->queries[0]);
  for (size_t v = 0; v < b->vectors; v++) {
    float sinks[LANES];
    for (size_t lane = 0; lane < LANES; lane++) {
      const query q = b->queries[v * LANES + lane];
      sinks[lane] = sink_of(a, q);
      b->some = covering_both(b->some, span_of(a, q)), b->all = common_part(b->all, span_of(a, q));
    }
    b->softmax[v] = softmax_from(f_load(sinks));
  }
}

static void apply_terms(const kern_attention_args *a, const bundle *b, key_span keys, line *scores) {
  for (size_t v = 0; a->cap != 0 && v < b->vectors; v++)
    cap_scores(&scores[0][v], keys.end - keys.begin, BUNDLE_VECTORS, a->cap);
  for (const kern_score_term *term = a->terms; term < a->terms + a->term_count; term++)
    if (term->type == KERN_TYPE_F32)
      add_rows_to_lines(b, &term->values, keys, scores);
    else
      for (size_t i = 0; i < b->vectors * LANES; i++)
        apply_term(term, b->queries[i], keys, (float *)scores + i, BUNDLE);
}

static void hide_outside_spans(const kern_attention_args *a, const bundle *b, key_span keys, line *scores) {
  for (size_t v = 0; v < b->vectors; v++) {
    int32_t ends[2][LANES];
    for (size_t lane = 0; lane < LANES; lane++) {
      const key_span own = common_part(span_of(a, b->queries[v * LANES + lane]), keys);
      ends[0][lane] = (int32_t)(own.begin - keys.begin), ends[1][lane] = (int32_t)(own.end - keys.begin);
    }
    const lane_mask begins = (lane_mask)f_load((const float *)ends[0]),
                    stops = (lane_mask)f_load((const float *)ends[1]);
    for (int32_t key = 0; key < (int32_t)(keys.end - keys.begin); key++)
      scores[key][v] = f_select((begins <= key) & (stops > key), scores[key][v], f_splat(-INFINITY));
  }
}

/* In place. Returns the factor for the sums so far. The lines after the last, as far as a tile reaches, are
 * -infinity. */
INLINE vf32 weigh_lines(running_softmax *s, vf32 *scores, size_t count) {
  enum { TOGETHER = TILE_LINES / 2 };
  vf32 largest[TOGETHER], totals[TOGETHER] = {{0}};
  UNROLLED (i, TOGETHER) largest[i] = s->largest, scores[(count + i) * BUNDLE_VECTORS] = f_splat(-INFINITY);
  for (size_t key = 0; key < count; key += TOGETHER)
    UNROLLED (i, TOGETHER) largest[i] = f_larger_number(largest[i], scores[(key + i) * BUNDLE_VECTORS]);
  UNROLLED (i, TOGETHER - 1) largest[0] = f_max(largest[0], largest[i + 1]);
  const vf32 kept = raise_largest(s, largest[0]);
  for (size_t key = 0; key < count; key += TOGETHER)
    UNROLLED (i, TOGETHER) {
      vf32 *score = &scores[(key + i) * BUNDLE_VECTORS];
      totals[i] = f_add(totals[i], *score = weight_of(*score, largest[0]));
    }
  UNROLLED (i, TOGETHER) s->total = f_add(s->total, totals[i]);
  return kept;
}

NOINLINE void attend_to_block(const key_block *k, bundle *b, size_t index, key_span keys) {
  const kern_attention_args *a = k->args;
  keys.begin -= (keys.begin - k->span.begin) % 2;
  find_scores(k, b, index, keys);
  apply_terms(a, b, keys, k->scores);
  if (a->scores.first) write_lines_to_rows(b, k->scores, &a->scores, keys);
  if (keys.begin < b->all.begin || keys.end > b->all.end) hide_outside_spans(a, b, keys, k->scores);
  line kept;
  for (size_t v = 0; v < b->vectors; v++)
    kept[v] = weigh_lines(&b->softmax[v], &k->scores[0][v], keys.end - keys.begin);
  add_values(k, b, keys, kept);
}

static void end_bundle(const kern_attention_args *a, const bundle *b) {
  const size_t depth = a->call.shape->base.output_channels;
  for (size_t v = 0; v < b->vectors; v++) {
    const vf32 total = b->softmax[v].total, inverse = f_splat(1) / total;
    for (size_t i = 0; i < depth; i++) b->sums[i][v] = output_from(a, b->sums[i][v], total, inverse);
  }
  write_lines_to_rows(b, b->sums, &a->output, (key_span){0, depth});
}

/* ---- One call ---- */

static void attend_in_blocks(const kern_attention_args *a) {
  const kern_shape *s = &a->call.shape->base;
  const size_t vectors = divide_up(a->heads * a->rows, LANES), count = divide_up(vectors, BUNDLE_VECTORS);
  key_block k = {a, .keys = {a->call.scratch, stash_pitch(s->input_channels), s->input_channels},
                 .rest = (char *)a->call.scratch + scratch_of_blocks(s)};
  k.values = (stashed_rows){k.keys.rows + STASHED_ROWS * k.keys.pitch, stash_pitch(s->output_channels),
                            s->output_channels};
  k.scores = (line *)(k.values.rows + STASHED_ROWS * k.values.pitch);

  query queries[KERN_MAX_QUERIES] = {{0}};
  bundle bundles[KERN_MAX_QUERIES / BUNDLE];
  key_span all = {0, 0};
  list_queries(a, queries, vectors * LANES);
  for (size_t i = 0; i < count; i++) {
    line *own = k.scores + STASHED_ROWS + i * bundle_lines(s);
    bundles[i] = (bundle){.queries = queries + i * BUNDLE,
                          min_size(vectors - i * BUNDLE_VECTORS, BUNDLE_VECTORS),
                          .query_lines = own,
                          own + s->input_channels};
    begin_bundle(a, &bundles[i]);
    prepare_queries(&k, &bundles[i], i);
    all = covering_both(all, bundles[i].some);
  }

  const size_t block = even_part(all.end - all.begin, KEY_BLOCK, TILE_LINES),
               share = divide_up(block, max_size(count, 1));
  for (size_t first = all.begin; first < all.end; first += block) {
    k.span = common_part((key_span){first, first + block}, all);
    fill_stash(k.keys, a->keys + first * a->key_stride, a->key_stride, k.span.end - first);
    fill_stash(k.values, a->values + first * a->value_stride, a->value_stride, k.span.end - first);
    prepare_block(&k);
    for (size_t i = 0; i < count; i++) {
      const key_span keys = common_part(k.span, bundles[i].some),
                     upcoming =
                         common_part((key_span){k.span.end + i * share, k.span.end + (i + 1) * share}, all);
      fetch_rows(a->keys, a->key_stride, s->input_channels, upcoming);
      fetch_rows(a->values, a->value_stride, s->output_channels, upcoming);
      if (keys.begin < keys.end) attend_to_block(&k, &bundles[i], i, keys);
    }
  }
  for (size_t i = 0; i < count; i++) end_bundle(a, &bundles[i]);
}
