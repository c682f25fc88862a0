#include "model/formats/onnx/operators/heads.h"

#include "model/operators/attention/kv_cache.h"
#include "model/operators/attention/rotary.h"
#include "model/operators/broadcast.h"
#include "model/operators/movement/gather.h"

static const size_t heads_and_rows_swapped[] = {0, 2, 1, 3};

size_t head_count(formula *f, const node *n, const char *name) {
  const int64_t count = integer_attribute(n, name, 0);
  NEED(f, count > 0 && count <= KERN_MAX_CHANNELS, "its %s must be from 1 to %d", name, KERN_MAX_CHANNELS);
  return (size_t)count;
}

tensor *split_heads(formula *f, tensor *x, size_t heads, const char *what) {
  MUST(f, require_rank(x, what, 3));
  const size_t width = (size_t)pinned(last_size(x));
  NEED(f, width % heads == 0, "its %s, %s, cannot be cut into %zu heads", what,
       describe_shape(&x->shape).text, heads);
  x = reshaped(f, x,
               SYM_SHAPE(size_at(&x->shape, 0), size_at(&x->shape, 1), fixed((int64_t)heads),
                         fixed((int64_t)(width / heads))));
  return with_axes_in_order(f, x, heads_and_rows_swapped);
}

tensor *merged_heads(formula *f, tensor *x) {
  x = with_axes_in_order(f, x, heads_and_rows_swapped);
  return reshaped(f, x,
                  SYM_SHAPE(size_at(&x->shape, 0), size_at(&x->shape, 1), size_between(&x->shape, 2, 4)));
}

tensor *after_past(formula *f, tensor *past, tensor *x) {
  if (past) NEED(f, past->type == KERN_TYPE_F32, "its past must be of floats");
  return past ? APPLY(f, PLAIN(append), past, past, x, NULL, NULL) : x;
}

float scale_for(const node *n, const tensor *queries) {
  const float given = float_attribute(n, "scale", 0);
  return given != 0 ? given : 1 / sqrtf((float)pinned(last_size(queries)));
}

tensor *places_of_queries(formula *f, const tensor *queries, tensor *first) {
  tensor *places = along_axis(f, cast_to(f, KERN_TYPE_I32, counting(f, row_count(queries))), 0, 2);
  return plus(f, places, cast_to(f, KERN_TYPE_I32, first));
}

tensor *for_each_of_batch(formula *f, tensor *list, const tensor *queries, const char *what) {
  NEED(f, is_integer(list) && sym_equal(total_size(&list->shape), size_at(&queries->shape, 0)),
       "its %s must be %zu integers, not %s %s", what, queries->shape.dims[0],
       describe_shape(&list->shape).text, type_text(list->type));
  return along_axis(f, cast_to(f, KERN_TYPE_I32, list), 0, 4);
}

/* ---- Groups ---- */

static void check_heads(formula *f, const attention_request *r) {
  extents *q = &r->queries->shape, *k = &r->keys->shape, *v = &r->values->shape;
  NEED(f,
       q->rank == 4 && k->rank == 4 && v->rank == 4 && sym_equal(size_at(q, 0), size_at(k, 0)) &&
           sym_equal(size_at(q, 0), size_at(v, 0)) && pin_size(k, 1) > 0 &&
           pin_size(k, 1) == pin_size(v, 1) && pin_size(q, 1) % k->dims[1] == 0,
       "its queries, keys and values, %s, %s and %s, do not fit each other", describe_shape(q).text,
       describe_shape(k).text, describe_shape(v).text);
}

/* The axis of the heads becomes two: the groups, and the heads of each. */
static tensor *in_groups(formula *f, tensor *x, const tensor *queries, size_t groups) {
  if (x == NULL) return NULL;
  x = with_rank(f, x, 4);
  const extents own = batch_of(x), all = batch_of(queries);
  NEED(f, broadcasts_to(&own, &all), "its mask or bias, %s, does not fit its queries, %s",
       describe_shape(&x->shape).text, describe_shape(&queries->shape).text);
  const sym_int outer = fixed(own.dims[1] == 1 ? 1 : (int64_t)groups);
  return reshaped(
      f, x,
      SYM_SHAPE(size_at(&own, 0), outer, sym_divide(size_at(&own, 1), outer), row_count(x), last_size(x)));
}

static tensor *without_groups(formula *f, tensor *x) {
  return reshaped(
      f, x, SYM_SHAPE(size_at(&x->shape, 0), size_between(&x->shape, 1, 3), row_count(x), last_size(x)));
}

tensor *grouped_attention(formula *f, attention_request r, tensor **probabilities) {
  check_heads(f, &r);
  const size_t groups = r.keys->shape.dims[1];
  tensor **others[] = {&r.sinks, &r.begins, &r.ends, &r.terms[0], &r.terms[1], &r.terms[2], &r.queries};
  for (size_t i = 0; i < COUNT_OF(others); i++) *others[i] = in_groups(f, *others[i], r.queries, groups);
  r.keys = in_groups(f, r.keys, r.keys, groups);
  r.values = in_groups(f, r.values, r.values, groups);
  tensor *y = attention_of(f, r, probabilities);
  if (probabilities) *probabilities = without_groups(f, *probabilities);
  return without_groups(f, y);
}

/* ---- Rotation ---- */

tensor *rotated_heads(formula *f, tensor *x, tensor *cosines, tensor *sines, bool is_interleaved) {
  tensor *tables[] = {cosines, sines};
  for (size_t i = 0; i < 2; i++) {
    MUST(f, require_rank(tables[i], "cosines and sines", 3));
    tables[i] = reshaped(
        f, tables[i],
        SYM_SHAPE(size_at(&tables[i]->shape, 0), fixed(1), row_count(tables[i]), last_size(tables[i])));
    tables[i] = for_both_of_a_pair(f, tables[i], is_interleaved);
  }
  return APPLY(f, WITH_OPTIONS(rotary, &is_interleaved), x, x, tables[0], tables[1]);
}

tensor *angles_at(formula *f, tensor *table, tensor *positions) {
  MUST(f, require_rank(table, "cosines and sines", 2));
  return APPLY(f, PLAIN(gather), table, table, positions);
}
