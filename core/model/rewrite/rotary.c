/* The rotary position embedding becomes one node. With a and b the two elements of each pair, it is spelled
 *
 *     x * cosines + join(-b, a) * sines
 *     join(a * cosines - b * sines, b * cosines + a * sines)
 *
 * where a join puts them in two halves, or side by side. The rest of a row that is only partly rotated is
 * then joined to it. */
#include "model/operators/attention/rotary.h"

#include "model/operators/broadcast.h"
#include "model/operators/elementwise/binary.h"
#include "model/operators/elementwise/unary.h"
#include "model/operators/movement/concat.h"
#include "model/operators/movement/slice.h"
#include "model/operators/movement/views.h"
#include "model/rewrite/rewrite.h"

enum { X = ROOT + 1, COSINES, SINES, TURNED, A, B, TERM };

/* Whether `t` takes whole rows of its source, which it returns, and of each that range. Else NULL. */
static tensor *sliced_rows(tensor *t, axis_range *range) {
  const node *n = behind_views(t)->producer;
  axis_range ranges[KERN_MAX_RANK];
  if (n == NULL || !find_ranges(n, ranges) || n->inputs[0]->shape.rank < 2) return NULL;
  tensor *x = n->inputs[0];
  for (size_t i = 0; i + 1 < x->shape.rank; i++)
    if (ranges[i].increment != 1 || !sym_equal(ranges[i].count, size_at(&x->shape, i))) return NULL;
  *range = ranges[x->shape.rank - 1];
  return x;
}

static bool is_range(axis_range r, sym_int first, sym_int count, int64_t increment) {
  return (r.increment == increment || count.value == 1) && sym_equal(r.first, first) &&
         sym_equal(r.count, count);
}

/* Of two tensors that are joined along their last axis. */
static bool joins_two(const node *n) {
  if (n == NULL || n->kind != &concat_kind || n->input_count != 2) return false;
  const int32_t axis = ((const concat_options *)n->options)->axis;
  return axis == -1 || axis + 1 == (int32_t)output_of(n)->shape.rank;
}

/* The tensor of whose pairs a and b are the elements, in the way of that join; or NULL. */
static tensor *paired_rows(const node *join, tensor *a, tensor *b, bool *is_interleaved) {
  axis_range first, second;
  tensor *x = sliced_rows(a, &first);
  if (x == NULL || sliced_rows(b, &second) != x || x->type != KERN_TYPE_F32 || last_dim(x) % 2) return NULL;
  const sym_int half = fixed(pinned(last_size(x)) / 2);
  *is_interleaved = last_dim(output_of(join)) == 2;
  if (!sym_equal(last_size(output_of(join)), *is_interleaved ? fixed(2) : last_size(x))) return NULL;
  return is_range(first, fixed(0), half, 1 + *is_interleaved) &&
                 is_range(second, *is_interleaved ? fixed(1) : half, half, 1 + *is_interleaved)
             ? x
             : NULL;
}

static bool is_table_for(const tensor *table, const tensor *rows) {
  return table->shape.rank > 0 && sym_equal(last_size(table), last_size(rows)) &&
         broadcasts_to(&table->shape, &rows->shape);
}

static kern_status replace_with_rotary(formula *f, node *n, tensor *x, tensor *cosines, tensor *sines,
                                       bool is_interleaved) {
  tensor *y =
      APPLY(f, WITH_OPTIONS(rotary, &is_interleaved), x, x, with_rank(f, cosines, 2), with_rank(f, sines, 2));
  return replace_with_view(f, n, y);
}

/* ---- With whole rows ---- */

static bool is_turned(const match *m, bool *is_interleaved) {
  const node *join = behind_views(m->tensors[TURNED])->producer;
  const node *negation = joins_two(join) ? behind_views(join->inputs[0])->producer : NULL;
  if (negation == NULL || negation->kind != &unary_kind || negation->function != KERN_FUNCTION_NEGATE)
    return false;
  return paired_rows(join, join->inputs[1], negation->inputs[0], is_interleaved) == m->tensors[X];
}

static bool fits_whole(const planner *p, const match *m) {
  bool is_interleaved = false;
  const tensor *x = m->tensors[X];
  return (void)p, is_turned(m, &is_interleaved) && has_same_shape(m->tensors[TURNED], x) &&
                      is_table_for(m->tensors[COSINES], x) && is_table_for(m->tensors[SINES], x);
}

static kern_status fuse_whole(planner *p, const match *m) {
  START_FORMULA(f, formula_in_front_of(p, node_in(m, ROOT)));
  bool is_interleaved = false;
  is_turned(m, &is_interleaved);
  return replace_with_rotary(f, node_in(m, ROOT), m->tensors[X], m->tensors[COSINES], m->tensors[SINES],
                             is_interleaved);
}

/* ---- With each side of the pairs ---- */

/* The pattern starts behind any views, since pairs that go side by side first get an axis for that. */
static bool find_sides(const node *join, match *m) {
  const pattern *first = DIFFERENCE(ROOT, PRODUCT(TERM, ANY(A), ANY(COSINES)),
                                    PRODUCT(TERM + 1, ANY(B), ANY(SINES))),
                *second = SUM(TURNED, PRODUCT(TERM + 2, ANY(B), ANY(COSINES)),
                              PRODUCT(TERM + 3, ANY(A), ANY(SINES)));
  return match_both(first, behind_views(join->inputs[0]), second, behind_views(join->inputs[1]), m);
}

/* Or NULL. Products commute, so the pattern may have taken the tables for the elements. */
static tensor *rows_of_sides(const node *join, match *m, bool *is_interleaved) {
  tensor *const *t = m->tensors;
  if (!find_sides(join, m)) return NULL;
  if (!paired_rows(join, t[A], t[B], is_interleaved))
    *m = (match){{[COSINES] = t[A], [SINES] = t[B], [A] = t[COSINES], [B] = t[SINES]}};
  tensor *x = paired_rows(join, t[A], t[B], is_interleaved);
  if (x == NULL || x->shape.rank == KERN_MAX_RANK) return NULL;
  extents side = x->shape;
  set_size(&side, side.rank - 1, fixed((int64_t)last_dim(x) / 2));
  return are_equal(&t[A]->shape, &side) && are_equal(&t[B]->shape, &side) && is_table_for(t[COSINES], t[A]) &&
                 is_table_for(t[SINES], t[A])
             ? x
             : NULL;
}

static bool joins_sides(const node *n) {
  return joins_two(n) && rows_of_sides(n, &(match){0}, &(bool){false});
}

static kern_status fuse_sides(planner *p, const match *root) {
  START_FORMULA(f, formula_in_front_of(p, node_in(root, ROOT)));
  match m;
  bool is_interleaved = false;
  tensor *x = rows_of_sides(node_in(root, ROOT), &m, &is_interleaved),
         *cosines = for_both_of_a_pair(f, m.tensors[COSINES], is_interleaved);
  return replace_with_rotary(f, node_in(root, ROOT), x, cosines,
                             for_both_of_a_pair(f, m.tensors[SINES], is_interleaved), is_interleaved);
}

/* ---- The rest of a row ---- */

static const node *rotary_in(const node *join) {
  const node *n = behind_views(join->inputs[0])->producer;
  return n && n->kind == &rotary_kind && has_same_shape(output_of(n), join->inputs[0]) ? n : NULL;
}

/* Or NULL. */
static tensor *partly_rotated_rows(const node *join) {
  const node *rotary = joins_two(join) ? rotary_in(join) : NULL;
  axis_range start, rest;
  tensor *x = rotary ? sliced_rows(rotary->inputs[0], &start) : NULL;
  if (x == NULL || sliced_rows(join->inputs[1], &rest) != x || !has_same_shape(x, output_of(join)))
    return NULL;
  const sym_int length = last_size(rotary->inputs[0]);
  return is_range(start, fixed(0), length, 1) && is_range(rest, length, sym_subtract(last_size(x), length), 1)
             ? x
             : NULL;
}

static bool joins_rest(const node *n) { return partly_rotated_rows(n); }

static kern_status fuse_rest(planner *p, const match *m) {
  node *n = node_in(m, ROOT);
  START_FORMULA(f, formula_in_front_of(p, n));
  const node *rotary = rotary_in(n);
  return replace_with_rotary(f, n, partly_rotated_rows(n), rotary->inputs[1], rotary->inputs[2],
                             *(const bool *)rotary->options);
}

const rule rotary_rules[] = {
    {SUM(ROOT, PRODUCT(TERM, ANY(X), ANY(COSINES)), PRODUCT(TERM + 1, ANY(TURNED), ANY(SINES))), fits_whole,
     fuse_whole},
    {NODE(ROOT, .holds = joins_sides), .apply = fuse_sides},
    {NODE(ROOT, .holds = joins_rest), .apply = fuse_rest},
    {0}};
