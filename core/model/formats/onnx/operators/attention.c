/* ONNX's own Attention and RotaryEmbedding. */
#include "model/formats/onnx/operators/heads.h"
#include "model/operators/layers/matmul.h"

enum { QUERIES, KEYS, VALUES, MASK, PAST_KEYS, PAST_VALUES, KEY_COUNTS };
enum { PRESENT_KEYS = 1, PRESENT_VALUES, SCORES };
typedef enum { PRODUCTS, CAPPED, BIASED, PROBABILITIES } scores_mode;

static tensor *heads_of(formula *f, const node *n, size_t input, const char *count) {
  static const char *const names[] = {"queries", "keys", "values"};
  tensor *x = n->inputs[input];
  if (n->inputs[QUERIES]->shape.rank == 3) return split_heads(f, x, head_count(f, n, count), names[input]);
  MUST(f, require_rank(x, names[input], 4));
  NEED(f, !find_attribute(n, count) || sym_is(size_at(&x->shape, 1), integer_attribute(n, count, 0)),
       "its %s is not that of its %s", count, names[input]);
  return x;
}

static tensor *earlier_of(formula *f, tensor *a, tensor *b) {
  return a ? binary_of(f, KERN_FUNCTION_MINIMUM, a, b) : b;
}

/* A mask may be shorter than the keys, and then hides the last. */
static void add_mask(formula *f, tensor *mask, attention_request *r) {
  const bool is_boolean = mask->type == KERN_TYPE_BOOL;
  mask = with_rank(f, is_boolean ? mask : cast_to(f, KERN_TYPE_F32, mask), 2);
  const sym_int missing = sym_subtract(row_count(r->keys), last_size(mask));
  if (sym_is_above(missing, 0)) {
    tensor *rest = filled(f, is_boolean ? number_like(f, mask, 0) : number_of(f, -INFINITY),
                          matrices_in(batch_of(mask), row_count(mask), missing));
    mask = concatenated(f, (tensor *[]){mask, rest}, 2, mask->shape.rank - 1);
  }
  add_score_term(r, mask, (mask_form){.fill = -INFINITY});
}

/* Without a past, the queries are the last of the keys that are in use. */
static void limit_keys(formula *f, const node *n, attention_request *r) {
  const tensor *past = optional_input(n, PAST_KEYS);
  tensor *counts = optional_input(n, KEY_COUNTS);
  NEED(f, !(past && counts), "it has both a past and nonpad_kv_seqlen");
  if (counts) r->ends = for_each_of_batch(f, counts, r->queries, "nonpad_kv_seqlen");
  if (!choice_of(n, "is_causal")) return;
  tensor *first_end =
      counts ? minus(f, r->ends,
                     cast_to(f, KERN_TYPE_I32, sym_integer_of(f, sym_offset(row_count(r->queries), -1))))
             : sym_integer_of(f, sym_offset(past ? row_count(past) : fixed(0), 1));
  r->ends = earlier_of(f, r->ends, places_of_queries(f, r->queries, first_end));
}

/* These are for looking into a model, so plain nodes serve. */
static tensor *scores_of(formula *f, const attention_request *r, scores_mode mode) {
  const extents batch = batch_of(r->queries);
  const sym_int rows = row_count(r->queries), keys = row_count(r->keys), groups = size_at(&r->keys->shape, 1);
  tensor *q =
      reshaped(f, r->queries,
               SYM_SHAPE(size_at(&batch, 0), groups,
                         sym_multiply(sym_divide(size_at(&batch, 1), groups), rows), last_size(r->queries)));
  tensor *y =
      reshaped(f, matmul_of(f, &(matmul_options){{false, true}}, multiplied(f, q, r->options.scale), r->keys),
               matrices_in(batch, rows, keys));
  const float cap = r->options.cap;
  if (mode >= CAPPED && cap != 0)
    y = multiplied(f, unary_of(f, KERN_FUNCTION_TANH, multiplied(f, y, 1 / cap)), cap);
  if (mode < BIASED) return y;
  tensor *mask = r->terms[0], *hidden = number_of(f, -INFINITY);
  if (mask) y = mask->type == KERN_TYPE_BOOL ? chosen(f, mask, y, hidden) : plus(f, y, mask);
  return r->ends
             ? chosen(f,
                      binary_of(f, KERN_FUNCTION_LESS, cast_to(f, KERN_TYPE_I32, counting(f, keys)), r->ends),
                      y, hidden)
             : y;
}

static tensor *expand_attention(formula *f, node *n) {
  NEED(f, !optional_input(n, PAST_KEYS) == !optional_input(n, PAST_VALUES),
       "it must have both past_key and past_value, or neither");
  attention_request r = {heads_of(f, n, QUERIES, "q_num_heads"), .options.zeroes_empty = true};
  r.keys = after_past(f, optional_input(n, PAST_KEYS), heads_of(f, n, KEYS, "kv_num_heads"));
  r.values = after_past(f, optional_input(n, PAST_VALUES), heads_of(f, n, VALUES, "kv_num_heads"));
  r.options.scale = find_attribute(n, "scale") ? float_attribute(n, "scale", 0) : scale_for(n, r.queries);
  r.options.cap = fmaxf(float_attribute(n, "softcap", 0), 0);
  if (optional_input(n, MASK)) add_mask(f, n->inputs[MASK], &r);
  limit_keys(f, n, &r);

  const scores_mode mode = (scores_mode)choice_of(n, "qk_matmul_output_mode");
  const bool has_scores = n->output_count > SCORES;
  tensor *y = grouped_attention(f, r, has_scores && mode == PROBABILITIES ? &n->outputs[SCORES] : NULL);
  if (has_scores && mode != PROBABILITIES) n->outputs[SCORES] = scores_of(f, &r, mode);
  if (has_scores && mode == PROBABILITIES && (r.ends || r.terms[0]))
    n->outputs[SCORES] = chosen(f, binary_of(f, KERN_FUNCTION_EQUAL, n->outputs[SCORES], n->outputs[SCORES]),
                                n->outputs[SCORES], number_of(f, 0));
  if (n->output_count > PRESENT_KEYS) n->outputs[PRESENT_KEYS] = r.keys;
  if (n->output_count > PRESENT_VALUES) n->outputs[PRESENT_VALUES] = r.values;
  return n->inputs[QUERIES]->shape.rank == 3 ? merged_heads(f, y) : y;
}

static tensor *expand_rotary(formula *f, node *n) {
  enum { COSINES = 1, SINES, POSITIONS };
  tensor *x = n->inputs[0], *cosines = n->inputs[COSINES], *sines = n->inputs[SINES];
  const bool has_merged_heads = x->shape.rank != 4;
  if (has_merged_heads) x = split_heads(f, x, head_count(f, n, "num_heads"), "input");
  if (optional_input(n, POSITIONS))
    cosines = angles_at(f, cosines, n->inputs[POSITIONS]), sines = angles_at(f, sines, n->inputs[POSITIONS]);
  const int64_t given = integer_attribute(n, "rotary_embedding_dim", 0),
                rotated = given ? given : pinned(last_size(x));
  NEED(f, rotated % 2 == 0 && sym_is(last_size(cosines), rotated / 2),
       "it rotates %lld elements, but has angles for %zu pairs", (long long)rotated, last_dim(cosines));
  tensor *y = rotated_heads(f, x, cosines, sines, choice_of(n, "interleaved"));
  return has_merged_heads ? merged_heads(f, y) : y;
}

const operator_row attention_rows[] = {
    /* The softmax is in floats, whichever of FLOAT, FLOAT16 and BFLOAT16 is asked for. */
    {"Attention", 3, 7, "0020",
     "is_causal=0|1 kv_num_heads:i q_num_heads:i qk_matmul_output_mode=0|1|2|3 scale:f softcap:f "
     "softmax_precision=1|10|16",
     expand_attention, TAKES(F32_TYPE, 0)},
    {"RotaryEmbedding", 3, 4, "0", "interleaved=0|1 num_heads:i rotary_embedding_dim:i", expand_rotary,
     TAKES(F32_TYPE, 0)},
    {0},
};
