#include "model/operators/attention/key_spans.h"

#include "model/operators/broadcast.h"
#include "scalar/scalar.h"

#include <math.h>
#include <string.h>

kern_status list_terms(planner *p, const score_terms *terms, tensor *const *tensors, const extents *batch,
                       listed_term *listed) {
  for (size_t i = 0; i < terms->count; i++) {
    const mask_form *m = &terms->forms[i];
    listed[i].form = (kern_score_term){{0}, tensors[i]->type, m->hidden_at, m->replaces, m->fill};
    TRY(list_matrices(p, tensors[i], batch, &listed[i].matrices));
  }
  return KERN_OK;
}

kern_score_term term_from(const listed_term *term, char *data, size_t matrix, size_t row) {
  const matrix_list *m = &term->matrices;
  kern_score_term t = term->form;
  t.values = (kern_by_query){data + (matrix_offset(m, matrix) + row * m->row_stride) * type_size(t.type),
                             m->rank ? m->axes[0].stride : 0, m->row_stride};
  return t;
}

/* ---- One query ---- */

typedef struct {
  kern_score_term each[KERN_MAX_SCORE_TERMS];
  size_t count;
} row_terms;

/* What becomes of a score of 0. */
static float bias_at(const row_terms *terms, size_t key) {
  float score = 0;
  for (size_t i = 0; i < terms->count; i++) score = with_score_term(score, &terms->each[i], key);
  return score;
}

static bool changes_no_score(const kern_score_term *term, size_t begin, size_t end) {
  if (term->type == KERN_TYPE_BOOL && !term->hidden_at)
    return memchr((const char *)term->values.first + begin, 0, end - begin) == NULL;
  while (begin < end && (term->type == KERN_TYPE_F32 ? ((const float *)term->values.first)[begin] == 0
                                                     : ((const uint8_t *)term->values.first)[begin] == 0))
    begin++;
  return begin == end;
}

/* If all its keys are masked, a query keeps them all: its output then rests on their small differences. */
static query_spans spans_within(const row_terms *terms, uint32_t first, uint32_t end) {
  const float far_down = -1000;
  query_spans s = {{first, end}, {first, end}, INFINITY, false};
  float highest_masked = -INFINITY;
  for (size_t side = 0; side < 2; side++)
    while (first < end) {
      const float bias = bias_at(terms, side ? end - 1 : first);
      if (!(bias <= far_down)) break;
      if (bias > highest_masked) highest_masked = bias;
      if (side)
        end--;
      else
        first++;
    }
  if (first == end) return s.is_plain = s.allowed[0] == s.allowed[1], s;
  s.unmasked[0] = first, s.unmasked[1] = end;
  if (highest_masked > -INFINITY)
    s.gap = fmaxf(0, fmaxf(bias_at(terms, first), bias_at(terms, end - 1)) - highest_masked);
  s.is_plain = true;
  for (size_t i = 0; s.is_plain && i < terms->count; i++)
    s.is_plain = changes_no_score(&terms->each[i], first, end);
  return s;
}

/* ---- The node. The items are the rows of its output ---- */

typedef struct {
  size_t rows, keys, term_count;
  matrix_list limits[2];
  listed_term terms[KERN_MAX_SCORE_TERMS];
} spans_step;

static void run_spans(const step *given, const step_args *args) {
  const spans_step *s = given->details;
  for (size_t item = args->items.begin; item < args->items.end; item++) {
    const size_t matrix = item / s->rows, row = item % s->rows;
    int64_t limits[] = {0, (int64_t)s->keys};
    for (size_t i = 0; i < 2; i++)
      if (args->inputs[i])
        limits[i] = clamp_integer(
            ((const int32_t *)
                 args->inputs[i])[matrix_offset(&s->limits[i], matrix) + row * s->limits[i].row_stride],
            limits[0], limits[1]);
    row_terms terms = {.count = s->term_count};
    for (size_t i = 0; i < terms.count; i++)
      terms.each[i] = term_from(&s->terms[i], args->inputs[2 + i], matrix, row);
    ((query_spans *)args->outputs[0])[item] = spans_within(&terms, (uint32_t)limits[0], (uint32_t)limits[1]);
  }
}

static kern_status infer(node *n) {
  extents shape = SHAPE(1);
  for (size_t i = BEGINS_INPUT; i < SPAN_INPUTS; i++) {
    if (n->inputs[i] == NULL) continue;
    const extents before = shape, own = without_axis(n->inputs[i]->shape, n->inputs[i]->shape.rank - 1);
    if (!broadcast_together(&before, &own, &shape))
      return REFUSE("its masks and biases cannot be broadcast together");
  }
  append_size(&shape, fixed(SPAN_ELEMENTS));
  return set_shape(output_of(n), shape);
}

static kern_status lower(planner *p, const node *n) {
  const score_terms *terms = n->options;
  tensor *y = output_of(n);
  const extents batch = batch_of(y);
  spans_step s = {y->shape.dims[batch.rank], (size_t)integer_at(n->inputs[KEY_COUNT_INPUT], 0),
                  .term_count = terms->count};
  operand inputs[SPAN_INPUTS - BEGINS_INPUT];
  for (size_t i = 0; i < COUNT_OF(inputs); i++) inputs[i] = by_strides(n->inputs[BEGINS_INPUT + i]);
  for (size_t i = 0; i < 2; i++) TRY(list_matrices(p, n->inputs[BEGINS_INPUT + i], &batch, &s.limits[i]));
  TRY(list_terms(p, terms, n->inputs + SPAN_TERMS_INPUT, &batch, s.terms));
  const size_t items = element_count(y) / SPAN_ELEMENTS;
  const uint64_t work = work_of(items, 256 + 32 * (uint64_t)s.keys * s.term_count);
  return add_step(p, (step_request){.name = "key_spans",
                                    .run = run_spans,
                                    DETAILS(s),
                                    .inputs = {inputs, COUNT_OF(inputs)},
                                    .outputs = OPERANDS(whole(y)),
                                    .division = {items, .work = work},
                                    .folding_work = work});
}

const node_kind key_spans_kind = {.options_size = sizeof(score_terms),
                                  .types = INTEGER_TYPES,
                                  .parameters = 1u << KEY_COUNT_INPUT,
                                  .flags = CHANGES_TYPE | MIXES_TYPES | TAKES_OPEN_SIZES,
                                  .infer = infer,
                                  .lower = lower,
                                  .strided_inputs = PARAMETERS_FROM(SPAN_TERMS_INPUT)};
