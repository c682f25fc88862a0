/* An item is one call of the kernel: a block of rows, of all the heads that share their keys. The calls
 * depend only on the shapes, so threads change no result. */
#include "model/operators/attention/attention_step.h"

#include "model/operators/attention/attention.h"
#include "model/operators/reduce/softmax.h"

#include <string.h>

enum { OUTPUT = TERMS_INPUT, PROBABILITIES, LISTS };

typedef struct {
  attention_options options;
  size_t group, rows, block_rows, blocks, keys;
  const binding *softmax;
  matrix_list lists[LISTS]; /* those of the inputs before the terms, and of the outputs */
  listed_term terms[KERN_MAX_SCORE_TERMS];
} attention_step;

/* ---- Running ---- */

/* All these lists have elements of four bytes. */
static kern_by_query by_query(const matrix_list *list, char *data, size_t matrix, size_t row) {
  if (data == NULL) return (kern_by_query){0};
  return (kern_by_query){(float *)data + matrix_offset(list, matrix) + row * list->row_stride,
                         list->rank ? list->axes[0].stride : 0, list->row_stride};
}

static void *element_of(kern_by_query list, size_t head, size_t row) {
  return (float *)list.first + head * list.head_stride + row * list.row_stride;
}

/* In fours, which compilers turn into vectors. */
static float largest_magnitude(const float *rows, size_t count, size_t stride, size_t length) {
  float largest[4] = {0};
  for (const float *x = rows; count > 0; count--, x += count ? stride : 0) {
    size_t i = 0;
    for (; i + 4 <= length; i += 4)
      for (size_t k = 0; k < 4; k++) largest[k] = largest[k] > fabsf(x[i + k]) ? largest[k] : fabsf(x[i + k]);
    for (; i < length; i++) largest[0] = fmaxf(largest[0], fabsf(x[i]));
  }
  return fmaxf(fmaxf(largest[0], largest[1]), fmaxf(largest[2], largest[3]));
}

/* A mask such as -10000 removes a key only while no two scores can differ by nearly as much. */
static bool outweighs_scores(float gap, const kern_attention_args *a) {
  enum { NEGLIGIBLE = 64 }; /* as the exponent of a weight */
  if (gap > 1e30f) return true;
  const size_t depth = a->call.shape->base.input_channels;
  float query = 0;
  for (size_t head = 0; head < a->heads; head++)
    query = fmaxf(query,
                  largest_magnitude(element_of(a->queries, head, 0), a->rows, a->queries.row_stride, depth));
  return gap > NEGLIGIBLE + 2 * (float)depth * fabsf(a->scale) * query *
                                largest_magnitude(a->keys, a->key_count, a->key_stride, depth);
}

/* The call's spans are query_spans so far. */
static void skip_masked_keys(kern_attention_args *a) {
  float gap = INFINITY;
  bool is_plain = true;
  for (size_t head = 0; head < (a->spans.head_stride ? a->heads : 1); head++)
    for (size_t row = 0; row < (a->spans.row_stride ? a->rows : 1); row++) {
      const query_spans *s = element_of(a->spans, head, row);
      gap = s->gap < gap ? s->gap : gap, is_plain &= s->is_plain;
    }
  if (!outweighs_scores(gap, a)) return;
  a->spans.first = ((query_spans *)a->spans.first)->unmasked;
  if (is_plain) a->term_count = 0;
}

static void turn_scores_into_probabilities(const binding *softmax, const kern_attention_args *a) {
  for (size_t head = 0; head < a->heads; head++)
    for (size_t row = 0; row < a->rows; row++) {
      const uint32_t all[] = {0, (uint32_t)a->key_count},
                     *keys = a->spans.first ? element_of(a->spans, head, row) : all;
      float *y = element_of(a->scores, head, row);
      memset(y, 0, keys[0] * sizeof *y);
      memset(y + keys[1], 0, (a->key_count - keys[1]) * sizeof *y);
      if (keys[0] == keys[1]) continue;
      softmax_rows(softmax, 1, keys[1] - keys[0], y + keys[0], y + keys[0]);
      for (size_t key = 0, count = isnan(y[keys[0]]) ? a->key_count : 0; key < count; key++) y[key] = NAN;
    }
}

static void run_attention(const step *given, const step_args *args) {
  const attention_step *s = given->details;
  const attention_options *o = &s->options;
  for (size_t item = args->items.begin; item < args->items.end; item++) {
    const size_t matrix = item / s->blocks * s->group, row = item % s->blocks * s->block_rows;
    kern_by_query at[LISTS];
    kern_score_term terms[KERN_MAX_SCORE_TERMS];
    for (size_t i = 0; i < LISTS; i++)
      at[i] = by_query(&s->lists[i],
                       i < OUTPUT                  ? args->inputs[i]
                       : i == OUTPUT || s->softmax ? args->outputs[i - OUTPUT]
                                                   : NULL,
                       matrix, i == KEYS_INPUT || i == VALUES_INPUT ? 0 : row);
    for (size_t i = 0; i < o->terms.count; i++)
      terms[i] = term_from(&s->terms[i], args->inputs[TERMS_INPUT + i], matrix, row);
    kern_attention_args a = {binding_call(given->bound, sizeof a, args->scratch),
                             s->group,
                             min_size(s->block_rows, s->rows - row),
                             s->keys,
                             at[KEYS_INPUT].first,
                             at[VALUES_INPUT].first,
                             at[KEYS_INPUT].row_stride,
                             at[VALUES_INPUT].row_stride,
                             at[QUERIES_INPUT],
                             at[OUTPUT],
                             at[SPANS_INPUT],
                             at[PROBABILITIES],
                             terms,
                             o->terms.count,
                             at[SINKS_INPUT].first,
                             o->scale,
                             o->cap,
                             o->zeroes_empty,
                             o->zeroes_nan};
    if (a.spans.first) skip_masked_keys(&a);
    given->bound->kernel->code.run(&a.call);
    if (a.scores.first) turn_scores_into_probabilities(s->softmax, &a);
  }
}

/* ---- Planning ---- */

static size_t within_inner_axis(size_t count, const matrix_list *list) {
  return list->rank ? common_divisor(count, list->axes[0].size) : count;
}
static bool steps_by(const matrix_list *list, size_t stride) {
  return list->rank == 0 || list->axes[0].stride == stride;
}

/* How many neighbouring heads share their keys and values, and step evenly in all else. */
static size_t heads_in_group(const attention_step *s, size_t matrices) {
  enum { MOST_HEADS = 64 };
  if (!steps_by(&s->lists[KEYS_INPUT], 0) || !steps_by(&s->lists[VALUES_INPUT], 0) ||
      !steps_by(&s->lists[SINKS_INPUT], 1))
    return 1;
  for (size_t i = 0; i < LISTS; i++) matrices = within_inner_axis(matrices, &s->lists[i]);
  for (size_t i = 0; i < s->options.terms.count; i++)
    matrices = within_inner_axis(matrices, &s->terms[i].matrices);
  size_t group = min_size(matrices, MOST_HEADS);
  while (matrices % group) group--;
  return group;
}

/* Equal blocks, whose queries fill whole vectors where that can be. */
static size_t rows_in_block(size_t rows, size_t group) {
  enum { VECTOR_QUERIES = 16 };
  const size_t unit = VECTOR_QUERIES / common_divisor(group, VECTOR_QUERIES), most = KERN_MAX_QUERIES / group;
  if (rows <= most || most < unit) return min_size(rows, most);
  return round_up(divide_up(rows, divide_up(rows, most / unit * unit)), unit);
}

static kern_status list_output(planner *p, const node *n, const extents *batch, matrix_list *list) {
  const tensor *y = output_of(n);
  if (n->inputs[HEADS_INPUT] == NULL) return list_matrices(p, y, batch, list);
  *list = (matrix_list){.row_stride = (size_t)stride_of(&y->shape, 1)};
  TRY(add_batch_axis(p, list, (batch_axis){y->shape.dims[2], last_dim(y)}));
  return add_batch_axis(p, list, (batch_axis){y->shape.dims[0], (size_t)stride_of(&y->shape, 0)});
}

static kern_status find_attention(planner *p, const node *n, size_t queries, const binding **found) {
  return find_kernel(
      p,
      (kernel_desc){KERN_OPERATOR_ATTENTION,
                    .depths = {last_dim(n->inputs[QUERIES_INPUT]), last_dim(n->inputs[VALUES_INPUT])},
                    .precision = allows_16_bits(p, &n->origin) ? KERN_PRECISION_16_BITS
                                 : p->settings->is_exact       ? KERN_PRECISION_EXACT
                                                               : KERN_PRECISION_FLOAT,
                    .typical_rows = power_of_two_from(queries + 1) / 2},
      found);
}

kern_status add_attention_step(planner *p, const node *n, const extents *batch) {
  enum { LEAST_QUERIES = 8, SOFTMAX_WORK = 32 };
  const tensor *q = n->inputs[QUERIES_INPUT], *v = n->inputs[VALUES_INPUT];
  tensor *probabilities = n->output_count > 1 ? n->outputs[1] : NULL;
  attention_step s = {*(const attention_options *)n->options, .rows = (size_t)row_count(q).value,
                      .keys = (size_t)row_count(v).value};
  operand inputs[HEADS_INPUT];
  for (size_t i = 0; i < HEADS_INPUT; i++) inputs[i] = by_strides(n->inputs[i]);
  for (size_t i = 0; i < TERMS_INPUT; i++) TRY(list_matrices(p, n->inputs[i], batch, &s.lists[i]));
  TRY(list_terms(p, &s.options.terms, n->inputs + TERMS_INPUT, batch, s.terms));
  TRY(list_output(p, n, batch, &s.lists[OUTPUT]));
  TRY(list_matrices(p, probabilities, batch, &s.lists[PROBABILITIES]));
  if (probabilities)
    TRY(find_kernel(p, (kernel_desc){KERN_OPERATOR_SOFTMAX, .may_round_otherwise = !p->settings->is_exact},
                    &s.softmax));

  const size_t matrices = elements_in(batch), depths = last_dim(q) + last_dim(v);
  s.group = heads_in_group(&s, matrices);
  s.block_rows = rows_in_block(s.rows, s.group), s.blocks = divide_up(s.rows, s.block_rows);
  const size_t items = matrices / s.group * s.blocks, queries = s.group * s.block_rows;
  const binding *bound = NULL;
  TRY(find_attention(p, n, queries, &bound));
  const operand outputs[] = {whole(output_of(n)), {probabilities, .is_optional = true}};
  return add_step(
      p,
      (step_request){.bound = bound,
                     .run = run_attention,
                     DETAILS(s),
                     .inputs = {inputs, COUNT_OF(inputs)},
                     .outputs = {outputs, n->output_count},
                     .division = {items, .work = work_of((uint64_t)items * max_size(queries, LEAST_QUERIES),
                                                         (uint64_t)s.keys * (depths + SOFTMAX_WORK))},
                     .multiply_adds = work_of((uint64_t)matrices * s.rows, (uint64_t)s.keys * depths)});
}
