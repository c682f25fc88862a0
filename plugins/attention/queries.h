/* The queries of one call, and the arithmetic of their softmax. They are numbered row by row, so that
 * neighbours have like spans. */
#pragma once

#include "elementwise/curves.h"
#include "kernel.h"

#include <float.h>

typedef struct {
  size_t begin, end;
} key_span;

INLINE key_span common_part(key_span a, key_span b) {
  const size_t begin = max_size(a.begin, b.begin);
  return (key_span){begin, max_size(begin, min_size(a.end, b.end))};
}

INLINE key_span covering_both(key_span a, key_span b) {
  if (a.begin == a.end) return b;
  return b.begin == b.end ? a : (key_span){min_size(a.begin, b.begin), max_size(a.end, b.end)};
}

typedef struct {
  uint16_t head, row;
} query;

/* Those past the last repeat it. */
INLINE void list_queries(const kern_attention_args *a, query *list, size_t count) {
  query next = {0, 0};
  for (size_t i = 0; i < count; i++) {
    list[i] = next;
    if (i + 1 < a->heads * a->rows && ++next.head == a->heads) next = (query){0, next.row + 1};
  }
}

INLINE size_t offset_of(const kern_by_query *list, query q) {
  return q.head * list->head_stride + q.row * list->row_stride;
}
INLINE float *floats_of(const kern_by_query *list, query q) {
  return (float *)list->first + offset_of(list, q);
}

INLINE key_span span_of(const kern_attention_args *a, query q) {
  if (a->spans.first == NULL) return (key_span){0, a->key_count};
  const uint32_t *ends = (const uint32_t *)a->spans.first + offset_of(&a->spans, q);
  return (key_span){ends[0], ends[1]};
}

/* ---- Scores ---- */

/* `scores` is that of the span's first key, and the next lies `step` further. */
NOINLINE void apply_term(const kern_score_term *term, query q, key_span keys, float *scores, size_t step) {
  const size_t first = offset_of(&term->values, q);
  const kern_score_term t = *term; /* a copy, which stores cannot alias */
  for (size_t key = keys.begin; key < keys.end; key++, scores += step)
    if (t.type == KERN_TYPE_F32)
      *scores += ((const float *)t.values.first)[first + key];
    else if ((((const uint8_t *)t.values.first)[first + key] != 0) == t.hidden_at)
      *scores = t.replaces ? t.fill : *scores + t.fill;
}

NOINLINE void cap_scores(vf32 *scores, size_t count, size_t step, float cap) {
  for (size_t i = 0; i < count; i++)
    scores[i * step] = f_mul(tanh_of(scores[i * step] / f_splat(cap)), f_splat(cap));
}

/* ---- The running softmax ---- */

/* e^(score - largest). Tiny weights become 0, since their products would be denormals, which are slow. */
INLINE vf32 weight_of(vf32 score, vf32 largest) {
  const vf32 x = f_sub(score, largest);
  return zero_where(x < -60, binary_exponential(x, f_splat(0x1.715476p0f)));
}

INLINE float sink_of(const kern_attention_args *a, query q) {
  return a->sinks ? a->sinks[q.head] : -INFINITY;
}

/* The largest score is never -infinity, so that such scores get the weight 0. */
typedef struct {
  vf32 largest, total;
} running_softmax;

INLINE running_softmax softmax_from(vf32 sinks) {
  const vf32 largest = f_larger_number(f_splat(-FLT_MAX), sinks);
  return (running_softmax){largest, weight_of(sinks, largest)};
}

/* Returns the factor for the sums so far. */
INLINE vf32 raise_largest(running_softmax *s, vf32 largest) {
  const vf32 kept = weight_of(s->largest, largest);
  s->largest = largest, s->total = f_mul(s->total, kept);
  return kept;
}

INLINE vf32 output_from(const kern_attention_args *a, vf32 sums, vf32 total, vf32 inverse_total) {
  const vf32 undefined =
      f_select(total == 0, f_splat(a->zeroes_empty ? 0 : NAN), f_splat(a->zeroes_nan ? 0 : NAN));
  return f_select(total > 0, f_mul(sums, inverse_total), undefined);
}
