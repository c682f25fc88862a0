/* A product of queries and keys, a softmax and a product with values become one node. This walks back from
 * the second product, and takes in what exporters put on the way: factors, a cap, biases, masks, changes of
 * the batch's shape, and zeros for the rows that are wholly masked. */
#include "model/operators/attention/attention.h"

#include "model/operators/attention/attention_step.h"
#include "model/operators/elementwise/binary.h"
#include "model/operators/elementwise/unary.h"
#include "model/operators/layers/matmul.h"
#include "model/operators/movement/views.h"
#include "model/operators/reduce/softmax.h"
#include "model/rewrite/masking.h"
#include "model/rewrite/rewrite.h"

enum { MOST_NODES = 16 }; /* on each side of the softmax */

typedef struct {
  tensor *values;
  mask_form form;
  float factor;  /* by which later nodes multiply it */
  extents batch; /* of the scores where it applies */
} found_term;

typedef struct {
  const node *scores, *output; /* the products */
  node *softmax;
  float factor, cap;                      /* the first is of all nodes after the one at hand, up to any cap */
  found_term terms[KERN_MAX_SCORE_TERMS]; /* the last first */
  size_t term_count;
  extents batch;  /* of the new node */
  masking zeroed; /* its mask is NULL unless that zeroes probabilities */
  bool zeroes_nan, shares_probabilities;
} found_attention;

/* kern computes a file's float16 in floats, so it need not round to that between two nodes. */
static bool passes_values_on(const node *n) {
  return is_view(n) || (n->kind == &unary_kind && n->function == KERN_FUNCTION_NEAREST_HALF);
}

static bool has_matrices_of(const tensor *t, const tensor *like) {
  return t->shape.rank >= 2 && sym_equal(last_size(t), last_size(like)) &&
         sym_equal(row_count(t), row_count(like));
}

/* ---- From the softmax back to the scores ---- */

static bool add_term(found_attention *a, const tensor *sum, const tensor *scores, found_term term) {
  if (a->cap != 0 || a->term_count == KERN_MAX_SCORE_TERMS || !has_matrices_of(sum, a->output->inputs[0]) ||
      !has_same_shape(sum, scores))
    return false;
  term.batch = batch_of(sum);
  a->terms[a->term_count++] = term;
  return true;
}

static bool is_scoring(const node *n, const tensor *probabilities) {
  const matmul_options *o = n->options;
  return n->inputs[0]->type == KERN_TYPE_F32 && n->inputs[1]->type == KERN_TYPE_F32 &&
         n->inputs[1]->data == NULL && has_matrices_of(output_of(n), probabilities) &&
         !sym_is_above(o->is_transposed[0] ? row_count(n->inputs[0]) : last_size(n->inputs[0]),
                       MOST_HEAD_DEPTH);
}

// NOLINTBEGIN(misc-no-recursion): `left` bounds it
static bool find_scores(found_attention *a, tensor *t, size_t left);

/* A softmax ignores a number that is added to a whole row. */
static bool find_in_sum(found_attention *a, const node *n, size_t left) {
  const bool subtracts = n->function == KERN_FUNCTION_SUBTRACT;
  for (size_t i = 0; i < (subtracts ? 1 : 2); i++) {
    found_attention trial = *a;
    float number = 0;
    const bool is_ignored = read_number(n->inputs[!i], &number) && fabsf(number * a->factor) <= 1 &&
                            a->cap == 0 && a->term_count == 0;
    if ((is_ignored || add_term(&trial, output_of(n), n->inputs[i],
                                (found_term){n->inputs[!i], .factor = subtracts ? -a->factor : a->factor})) &&
        find_scores(&trial, n->inputs[i], left))
      return *a = trial, true;
  }
  return false;
}

static bool find_scores(found_attention *a, tensor *t, size_t left) {
  const node *n = t->producer;
  if (n == NULL || t->readers > 1 || left-- == 0 || !is_plain_float(n)) return false;
  if (n->kind == &matmul_kind) return a->scores = n, is_scoring(n, a->output->inputs[0]);
  if (passes_values_on(n)) return find_scores(a, n->inputs[0], left);
  tensor *scaled = NULL;
  const float factor = factor_of(n, &scaled);
  if (factor != 0) return a->factor *= factor, find_scores(a, scaled, left);
  masking m;
  if (find_masking(n, &m))
    return add_term(a, t, m.kept,
                    (found_term){m.mask, {m.fill * a->factor, m.hidden_at, true}, .factor = 1}) &&
           find_scores(a, m.kept, left);
  if (n->kind == &unary_kind && n->function == KERN_FUNCTION_TANH && a->cap == 0)
    return a->cap = a->factor, find_scores(a, n->inputs[0], left);
  return (is_plain_binary(n, KERN_FUNCTION_ADD) || is_plain_binary(n, KERN_FUNCTION_SUBTRACT)) &&
         find_in_sum(a, n, left);
}
// NOLINTEND(misc-no-recursion)

/* ---- From the second product back to the softmax ---- */

static bool is_nan_test_of(const tensor *mask, const tensor *t) {
  const node *n = mask->producer;
  return n && n->kind == &binary_kind && n->function == KERN_FUNCTION_NOT_EQUAL && n->inputs[0] == t &&
         n->inputs[1] == t;
}

static bool find_softmax(found_attention *a) {
  tensor *t = a->output->inputs[0];
  for (size_t left = MOST_NODES, own_readers = 1; left > 0 && t->producer; left--) {
    node *n = t->producer;
    masking m;
    a->shares_probabilities |= t->readers > own_readers;
    own_readers = 1;
    if (n->kind == &softmax_kind)
      return a->softmax = n,
             n->inputs[0]->type == KERN_TYPE_F32 && sym_equal(last_size(t), last_size(a->output->inputs[0]));
    if (passes_values_on(n) || factor_of(n, &t) == 1) {
      if (n->kind != &binary_kind) t = n->inputs[0];
      continue;
    }
    if (!find_masking(n, &m) || m.fill != 0 || !has_same_shape(m.kept, output_of(n)) || a->zeroed.mask)
      return false;
    if (m.hidden_at && is_nan_test_of(m.mask, m.kept)) {
      a->zeroes_nan = true, own_readers = 3;
      a->shares_probabilities |= m.mask->readers > 1;
    } else {
      a->zeroed = m;
    }
    t = m.kept;
  }
  return false;
}

/* Zeroing the probabilities of the keys that the last mask has hidden changes only the rows with no others.
 */
static bool take_in_zeroing(found_attention *a) {
  const float hopeless = -1e8f;
  found_term *last = &a->terms[0];
  if (a->zeroed.mask == NULL) return true;
  if (a->shares_probabilities || a->term_count == 0 || last->values != a->zeroed.mask ||
      last->form.hidden_at != a->zeroed.hidden_at || !(last->form.fill <= hopeless))
    return false;
  last->form.fill = -INFINITY;
  const extents shape =
      matrices_in(a->batch, row_count(a->output->inputs[0]), last_size(a->output->inputs[0]));
  return are_equal(&shape, &a->zeroed.kept->shape);
}

/* The new node then stands where the softmax does, for the other readers of the probabilities. */
static bool has_values_before_softmax(const found_attention *a) {
  enum { MOST_BETWEEN = 256 };
  const node *n = a->softmax, *source = a->output->inputs[1]->producer;
  for (size_t i = 0; i < MOST_BETWEEN && n != a->output && n != source; i++) n = n->next;
  return n == a->output;
}

static bool find_attention(const node *n, found_attention *a) {
  const tensor *probabilities = n->inputs[0], *values = n->inputs[1];
  *a = (found_attention){.output = n};
  if (((const matmul_options *)n->options)->is_transposed[0] || probabilities->type != KERN_TYPE_F32 ||
      values->type != KERN_TYPE_F32 || values->data || !find_softmax(a))
    return false;
  const extents batch = batch_of(output_of(n)), own = batch_of(probabilities);
  a->factor = *(const float *)a->softmax->options;
  if (!are_equal(&batch, &own) || sym_is_above(last_size(output_of(n)), MOST_HEAD_DEPTH) ||
      !find_scores(a, a->softmax->inputs[0], MOST_NODES))
    return false;
  a->batch = a->term_count ? a->terms[0].batch : batch_of(output_of(a->scores));
  return isnormal(a->factor) && take_in_zeroing(a) &&
         (!a->shares_probabilities || has_values_before_softmax(a));
}

static bool ends_attention(const node *n) { return find_attention(n, &(found_attention){0}); }

/* ---- The node ---- */

/* For a tensor that is broadcast to `batch`, which has as many matrices as the node's. */
static tensor *in_batch_of_node(formula *f, const found_attention *a, tensor *x, extents batch) {
  if (are_equal(&batch, &a->batch)) return x;
  x = with_rank(f, x, 2);
  return reshaped(f, filled(f, x, matrices_in(batch, row_count(x), last_size(x))),
                  matrices_in(a->batch, row_count(x), last_size(x)));
}

static tensor *input_of(formula *f, const found_attention *a, const node *product, size_t input,
                        bool is_transposed) {
  tensor *x = product->inputs[input];
  if (((const matmul_options *)product->options)->is_transposed[input] != is_transposed)
    x = with_axes_swapped(f, x, x->shape.rank - 2, x->shape.rank - 1);
  return in_batch_of_node(f, a, x, batch_of(output_of(product)));
}

static kern_status fuse(planner *p, const match *m) {
  node *n = node_in(m, ROOT);
  found_attention a;
  if (!find_attention(n, &a)) return KERN_OK;
  START_FORMULA(f, formula_in_front_of(p, a.shares_probabilities ? a.softmax : n));
  f->origin = a.softmax->origin;
  f->origin.is_float16 |= n->origin.is_float16;
  attention_request r = {
      .options = {a.factor, a.cap, a.zeroes_nan || a.zeroed.mask, .zeroes_nan = a.zeroes_nan}};
  r.queries = input_of(f, &a, a.scores, 0, false);
  r.keys = input_of(f, &a, a.scores, 1, true);
  r.values = input_of(f, &a, n, 1, false);
  for (size_t i = a.term_count; i-- > 0;) {
    const found_term *t = &a.terms[i];
    add_score_term(&r, in_batch_of_node(f, &a, multiplied(f, t->values, t->factor), t->batch), t->form);
  }
  tensor *probabilities = NULL, *y = attention_of(f, r, a.shares_probabilities ? &probabilities : NULL);
  TRY(replace_with_view(f, n, y));
  return probabilities && output_of(a.softmax)->producer ? replace_with_view(f, a.softmax, probabilities)
                                                         : KERN_OK;
}

const rule attention_rules[] = {{NODE(ROOT, .kind = &matmul_kind, .holds = ends_attention), .apply = fuse},
                                {0}};
