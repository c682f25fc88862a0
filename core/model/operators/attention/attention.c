#include "model/operators/attention/attention.h"

#include "model/operators/attention/attention_step.h"
#include "model/operators/broadcast.h"

static kern_status check_term(const tensor *term, sym_int rows, sym_int keys) {
  if (term == NULL ||
      ((term->type == KERN_TYPE_F32 || term->type == KERN_TYPE_BOOL) && sym_equal(last_size(term), keys) &&
       (row_count(term).value == 1 || sym_equal(row_count(term), rows))))
    return KERN_OK;
  return REFUSE("its mask or bias, %s %s, does not fit %lld queries and %lld keys",
                describe_shape(&term->shape).text, type_text(term->type), (long long)rows.value,
                (long long)keys.value);
}

static kern_status check_inputs(const node *n) {
  const tensor *q = n->inputs[QUERIES_INPUT], *k = n->inputs[KEYS_INPUT], *v = n->inputs[VALUES_INPUT];
  for (size_t i = QUERIES_INPUT; i <= SINKS_INPUT; i++)
    if (n->inputs[i] && n->inputs[i]->type != KERN_TYPE_F32)
      return FAIL(KERN_ERROR_UNSUPPORTED, "kern lacks it on %s", type_text(n->inputs[i]->type));
  if (!sym_equal(last_size(q), last_size(k)) || !sym_equal(row_count(k), row_count(v)))
    return REFUSE("its queries, keys and values, %s, %s and %s, do not fit each other",
                  describe_shape(&q->shape).text, describe_shape(&k->shape).text,
                  describe_shape(&v->shape).text);
  if (sym_is_above(last_size(q), MOST_HEAD_DEPTH) || sym_is_above(last_size(v), MOST_HEAD_DEPTH))
    return REFUSE("its heads are deeper than the limit of %d", MOST_HEAD_DEPTH);
  for (size_t i = TERMS_INPUT; i < HEADS_INPUT; i++)
    TRY(check_term(n->inputs[i], row_count(q), row_count(k)));
  return KERN_OK;
}

static kern_status broadcast_batches(const node *n, extents *batch) {
  *batch = (extents){0};
  for (size_t i = 0; i < HEADS_INPUT; i++) {
    if (n->inputs[i] == NULL) continue;
    const extents before = *batch, own = batch_of(n->inputs[i]);
    if (!broadcast_together(&before, &own, batch))
      return REFUSE("its batches and heads, %s and %s, cannot be broadcast together",
                    describe_shape(&before).text, describe_shape(&own).text);
  }
  return KERN_OK;
}

static kern_status infer(node *n) {
  extents batch;
  TRY(check_inputs(n));
  TRY(broadcast_batches(n, &batch));
  const sym_int rows = row_count(n->inputs[QUERIES_INPUT]), depth = last_size(n->inputs[VALUES_INPUT]);
  if (n->output_count > 1)
    TRY(set_shape(n->outputs[1], matrices_in(batch, rows, row_count(n->inputs[KEYS_INPUT]))));
  if (n->inputs[HEADS_INPUT] == NULL) return set_shape(output_of(n), matrices_in(batch, rows, depth));
  const sym_int heads = sym_at(n->inputs[HEADS_INPUT], 0);
  return set_shape(output_of(n), SYM_SHAPE(sym_divide(total_size(&batch), heads), rows, heads, depth));
}

static kern_status lower(planner *p, const node *n) {
  extents batch;
  TRY(broadcast_batches(n, &batch));
  return add_attention_step(p, n, &batch);
}

const node_kind attention_kind = {.options_size = sizeof(attention_options),
                                  .types = F32_TYPE,
                                  .parameters = 1u << HEADS_INPUT,
                                  .flags = MIXES_TYPES | TAKES_OPEN_SIZES,
                                  .infer = infer,
                                  .lower = lower,
                                  .strided_inputs =
                                      (1u << HEADS_INPUT) - 1 - (1u << SINKS_INPUT | 1u << SPANS_INPUT)};

tensor *attention_of(formula *f, attention_request r, tensor **probabilities) {
  const sym_int keys = row_count(r.keys);
  tensor *inputs[ATTENTION_INPUTS] = {r.queries, r.keys, r.values, r.sinks},
         *of_spans[SPAN_INPUTS] = {NULL, r.begins, r.ends};
  for (size_t i = 0; i < r.options.terms.count; i++) {
    tensor *term = with_rank(f, r.terms[i], 2);
    if (last_dim(term) == 1) term = filled(f, term, matrices_in(batch_of(term), row_count(term), keys));
    MUST(f, check_term(term, row_count(r.queries), keys));
    inputs[TERMS_INPUT + i] = of_spans[SPAN_TERMS_INPUT + i] = term;
  }
  if (r.begins || r.ends || r.options.terms.count) {
    of_spans[KEY_COUNT_INPUT] = sym_integer_of(f, keys);
    inputs[SPANS_INPUT] =
        apply(f, WITH_OPTIONS(key_spans, &r.options.terms), OF_TYPE(KERN_TYPE_I32), of_spans, SPAN_INPUTS);
  }
  tensor *results[] = {r.queries, r.queries};
  apply_for_several(f, WITH_OPTIONS(attention, &r.options), inputs, ATTENTION_INPUTS, results,
                    probabilities ? 2 : 1);
  if (probabilities) *probabilities = results[1];
  return results[0];
}
