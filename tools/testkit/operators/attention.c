/* ATTENTION. The input is the queries, the weights are the keys, and the residual is the values. The bias has
 * the sinks, the zero points have the spans, and the slopes have the terms one after another. A row of the
 * output is a query's output, and then its scores if it gives those. */
#include "testkit/direct.h"
#include "testkit/draw.h"

#include <float.h>
#include <math.h>

#define SCALE 0.25f

static size_t query_count(const attention_form *a) { return a->heads * a->rows; }

static kern_score_term draw_term(const attention_form *a, rng *r) {
  static const float fills[] = {-INFINITY, -FLT_MAX, -3, 2};
  const size_t row_stride = one_in(r, 2) ? a->keys : 0;
  return (kern_score_term){{NULL, one_in(r, 2) ? a->rows * a->keys : 0, row_stride},
                           one_in(r, 2) ? KERN_TYPE_F32 : KERN_TYPE_BOOL,
                           one_in(r, 2),
                           one_in(r, 2),
                           RANDOM_ITEM(r, fills)};
}

/* The reference takes long, so only one of the sizes is large. */
static void draw(problem *p, const draw_request *request) {
  rng *r = request->r;
  const size_t large = random_below(r, 4), heads = random_between(r, 1, 3);
  *p = (problem){p->op, .product.precision = one_in(r, 2) ? KERN_PRECISION_16_BITS : KERN_PRECISION_FLOAT};
  attention_form *a = &p->attention;
  *a = (attention_form){heads,
                        random_between(r, 1,
                                       large == 0     ? KERN_MAX_QUERIES / heads
                                       : one_in(r, 2) ? 2
                                                      : 9),
                        random_between(r, 1, large == 1 ? 230 : 14),
                        large == 2 ? 1 + request->index % 70 : random_between(r, 1, 20),
                        large == 3 ? 1 + request->index % 70 : random_between(r, 1, 20),
                        random_below(r, 3),
                        one_in(r, 2) ? 0 : random_between(r, 1, KERN_MAX_SCORE_TERMS),
                        .cap = one_in(r, 5) ? 2 : 0,
                        one_in(r, 2),
                        one_in(r, 5),
                        one_in(r, 5),
                        one_in(r, 2),
                        one_in(r, 2)};
  if (query_count(a) < 5 && one_in(r, 2)) a->depth += 15, a->value_depth += 15;
  for (size_t i = 0; i < a->term_count; i++) a->terms[i] = draw_term(a, r);
}

static kern_shape shape(const problem *p) {
  return (kern_shape){p->op, KERN_TYPE_F32, p->attention.depth, .output_channels = p->attention.value_depth};
}

static layout output_layout(const problem *p) {
  const attention_form *a = &p->attention;
  const size_t length = a->value_depth + (a->gives_scores ? a->keys : 0);
  return (layout){query_count(a), length, length + a->gap, sizeof(float), true};
}

static void allocate(problem *p, placement place) {
  const attention_form *a = &p->attention;
  p->input = tensor_create(query_count(a), a->depth, a->depth + a->gap, sizeof(float), place);
  p->weights = tensor_create(a->keys, a->depth, a->depth + a->gap, sizeof(float), place);
  p->residual = tensor_create(a->keys, a->value_depth, a->value_depth + a->gap, sizeof(float), place);
  p->bias = tensor_create(1, a->heads, 0, sizeof(float), place);
  p->zero_points = tensor_create(query_count(a), 2, 0, sizeof(uint32_t), place);
  p->slopes = tensor_create(or_default(a->term_count, 1) * query_count(a), a->keys, 0, sizeof(float), place);
}

static kern_score_term term_of(const problem *p, size_t index) {
  kern_score_term term = p->attention.terms[index];
  term.values.first = (float *)p->slopes.data + index * query_count(&p->attention) * p->attention.keys;
  return term;
}

static void adjust(problem *p, bool for_checking, rng *r) {
  const attention_form *a = &p->attention;
  const float size = for_checking && one_in(r, 4) ? 60 : 4;
  for (size_t i = 0; i < p->input.bytes / sizeof(float); i++)
    ((float *)p->input.data)[i] = random_unit(r) * size;
  for (uint32_t *span = p->zero_points.data, i = 0; i < query_count(a); i++, span += 2) {
    span[0] = a->has_spans ? random_below(r, a->keys / 2 + 1) : 0;
    span[1] = a->has_spans ? random_between(r, span[0], a->keys) : a->keys;
  }
  for (size_t t = 0; t < a->term_count; t++)
    for (size_t i = 0; a->terms[t].type == KERN_TYPE_BOOL && i < query_count(a) * a->keys; i++)
      ((uint8_t *)term_of(p, t).values.first)[i] = one_in(r, 2) ? 0 : (uint8_t)random_bits(r);
  /* Whether a sum of infinities is NaN must not depend on its order, so a query gets at most one. */
  if (for_checking && one_in(r, 6))
    ((float *)p->input.data)[random_below(r, p->input.bytes / sizeof(float))] = one_in(r, 2) ? NAN : INFINITY;
}

static expectation expect_score(const problem *p, size_t query, size_t key) {
  const attention_form *a = &p->attention;
  const float *q = (const float *)p->input.data + query * (a->depth + a->gap),
              *k = (const float *)p->weights.data + key * (a->depth + a->gap);
  expectation e = {0, .tolerance = p->product.precision == KERN_PRECISION_16_BITS ? 0x1p-8 : 0x1p-18};
  for (size_t i = 0; i < a->depth; i++)
    e.value += (double)q[i] * k[i] * SCALE, e.tolerance += isfinite(q[i]) ? 0x1p-21 * fabsf(q[i] * k[i]) : 0;
  if (a->cap != 0) e.value = a->cap * tanh(e.value / a->cap);
  for (size_t i = 0; i < a->term_count; i++) {
    const kern_score_term t = term_of(p, i);
    const size_t at = query % a->heads * t.values.head_stride + query / a->heads * t.values.row_stride + key;
    if (t.type == KERN_TYPE_F32)
      e.value = (float)(e.value + ((const float *)t.values.first)[at]);
    else if ((((const uint8_t *)t.values.first)[at] != 0) == t.hidden_at)
      e.value = (float)(t.fill + (t.replaces ? 0 : e.value));
  }
  return e;
}

static expectation expect(const problem *p, size_t query, size_t index, float_order order) {
  (void)order;
  const attention_form *a = &p->attention;
  const uint32_t *span = (const uint32_t *)p->zero_points.data + 2 * query;
  if (index >= a->value_depth) {
    const size_t key = index - a->value_depth;
    return key >= span[0] && key < span[1] ? expect_score(p, query, key) : (expectation){0};
  }
  double largest = a->has_sinks ? ((const float *)p->bias.data)[query % a->heads] : -DBL_MAX,
         total = a->has_sinks, sum = 0, error = 0;
  for (size_t key = span[0]; key < span[1]; key++) {
    const expectation score = expect_score(p, query, key);
    const double kept = exp(largest - fmax(largest, score.value)),
                 weight = exp(score.value - fmax(largest, score.value));
    largest = fmax(largest, score.value), error = fmax(error, score.tolerance);
    total = total * kept + weight;
    sum = sum * kept + weight * ((const float *)p->residual.data)[key * (a->value_depth + a->gap) + index];
  }
  return (expectation){total > 0                                        ? sum / total
                       : (total == 0 ? a->zeroes_empty : a->zeroes_nan) ? 0
                                                                        : NAN,
                       .tolerance = error};
}

static void describe(const problem *p, FILE *to) {
  const attention_form *a = &p->attention;
  fprintf(to, "%zux%zu/%zu_keys/%zu_to_%zu/%zu_terms%s%s%s%s", a->heads, a->rows, a->keys, a->depth,
          a->value_depth, a->term_count, a->has_spans ? "/spans" : "", a->has_sinks ? "/sinks" : "",
          a->cap != 0 ? "/cap" : "", a->gives_scores ? "/scores" : "");
}

static kern_by_query by_query(const attention_form *a, void *first, size_t stride) {
  return (kern_by_query){first, stride, a->heads * stride};
}

/* A kernel may leave anything there. */
static void clear_scores_outside_spans(const problem *p) {
  const attention_form *a = &p->attention;
  const uint32_t *span = p->zero_points.data;
  for (size_t query = 0; query < query_count(a); query++, span += 2)
    for (size_t key = 0; key < a->keys; key++)
      if (key < span[0] || key >= span[1])
        ((float *)p->output.data)[query * output_layout(p).stride + a->value_depth + key] = 0;
}

static kern_status run(const instance *i) {
  const problem *p = i->problem;
  const attention_form *a = &p->attention;
  const size_t stride = output_layout(p).stride;
  kern_score_term terms[KERN_MAX_SCORE_TERMS];
  for (size_t t = 0; t < a->term_count; t++) terms[t] = term_of(p, t);
  const kern_attention_args args = {
      direct_call(i, sizeof args),
      a->heads,
      a->rows,
      a->keys,
      p->weights.data,
      p->residual.data,
      a->depth + a->gap,
      a->value_depth + a->gap,
      by_query(a, p->input.data, a->depth + a->gap),
      by_query(a, p->output.data, stride),
      by_query(a, a->has_spans ? p->zero_points.data : NULL, 2),
      by_query(a, a->gives_scores ? (float *)p->output.data + a->value_depth : NULL, stride),
      terms,
      a->term_count,
      a->has_sinks ? p->bias.data : NULL,
      SCALE,
      a->cap,
      a->zeroes_empty,
      a->zeroes_nan};
  kern_kernel_code(i->kernel)->run(&args.call);
  if (a->gives_scores) clear_scores_outside_spans(p);
  return KERN_OK;
}

DIRECT_KIT(attention, ATTENTION, KERN_TYPE_BIT(KERN_TYPE_F32), describe, describe);
