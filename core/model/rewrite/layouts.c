/* Moves transpositions forward through the graph until they cancel. A format whose channels come first puts
 * one on each side of a convolution, so what lies between two convolutions ends up with its channels last
 * too.
 *
 * In one pass, a node that reads a transposition is applied to that one's source instead, with its axes
 * renamed, and the transposition follows it. That is done only where the node's other inputs cost little to
 * reorder. */
#include "model/operators/formula.h"
#include "model/operators/movement/concat.h"
#include "model/operators/movement/pad.h"
#include "model/operators/movement/rearrange.h"
#include "model/operators/movement/slice.h"
#include "model/operators/movement/views.h"
#include "model/operators/reduce/cumulative_sum.h"
#include "model/operators/reduce/reduce.h"
#include "model/rewrite/rewrite.h"

#include <string.h>

/* Axis i of the result is axis from[i] of the source. */
typedef struct {
  size_t rank, from[KERN_MAX_RANK];
} axis_order;

typedef struct {
  formula *formula;
  tensor **latest; /* by a tensor's id: its latest transposition, which may be gone by now; or NULL */
  size_t latest_count;
} mover;

/* ---- Orders ---- */

static bool is_transposed(const tensor *t) {
  return t->producer && t->producer->kind == &transpose_kind && has_same_scale(t, t->producer->inputs[0]);
}
static tensor *source_of(tensor *t) { return is_transposed(t) ? t->producer->inputs[0] : t; }

/* From its source. */
static axis_order order_of(const tensor *t) {
  axis_order o = {.rank = t->shape.rank};
  for (size_t i = 0; i < o.rank; i++)
    o.from[i] = is_transposed(t) ? axis_at(t->producer->inputs[1], i, o.rank) : i;
  return o;
}

static axis_order inverse_of(axis_order o) {
  axis_order inverse = {.rank = o.rank};
  for (size_t i = 0; i < o.rank; i++) inverse.from[o.from[i]] = i;
  return inverse;
}

static axis_order followed_by(axis_order first, axis_order second) {
  for (size_t i = 0; i < second.rank; i++) second.from[i] = first.from[second.from[i]];
  return second;
}

static extents reordered_shape(const extents *shape, axis_order o) {
  extents result = *shape;
  for (size_t i = 0; i < o.rank; i++) set_size(&result, i, size_at(shape, o.from[i]));
  return result;
}

/* Whether it moves only axes of size 1, and so no data. */
static bool is_free(const extents *shape, axis_order o) {
  for (size_t i = 0, least = 0; i < o.rank; i++) {
    if (shape->dims[o.from[i]] == 1) continue;
    if (o.from[i] < least) return false;
    least = o.from[i];
  }
  return true;
}

/* The tensor that already is x in that order, or NULL. */
static tensor *existing(const mover *m, tensor *x, axis_order o) {
  tensor *source = source_of(x), *latest = source->id < m->latest_count ? m->latest[source->id] : NULL;
  const axis_order whole = followed_by(order_of(x), o);
  const extents shape = reordered_shape(&source->shape, whole);
  if (is_free(&source->shape, whole) && are_equal(&shape, &source->shape)) return source;
  if (latest == NULL || !is_transposed(latest) || source_of(latest) != source) return NULL;
  const axis_order known = order_of(latest);
  return memcmp(&known, &whole, sizeof known) == 0 ? latest : NULL;
}

static void remember(mover *m, tensor *transposed) {
  const size_t id = source_of(transposed)->id;
  while (m->latest_count <= id)
    MUST(m->formula, ARENA_APPEND(m->formula->planner->scratch, m->latest, m->latest_count));
  m->latest[id] = transposed;
}

static tensor *reordered(mover *m, tensor *x, axis_order o) {
  tensor *y = existing(m, x, o);
  if (y) return y;
  y = with_axes_in_order(m->formula, source_of(x), followed_by(order_of(x), o).from);
  if (is_transposed(y)) remember(m, y);
  return y;
}

static void replace_with_transposition(mover *m, node *n, tensor *source, axis_order o) {
  formula *f = m->formula;
  tensor *inputs[] = {source, list_of(f, o.from, o.rank)};
  MUST(f, turn_into(f->graph, n, &transpose_kind, inputs, 2));
}

/* ---- Nodes that take a change of axes ---- */

/* The inputs of each kind that name axes, and those that have an entry or two for each axis. */
static const struct {
  const node_kind *kind;
  uint32_t axes, lists;
} axis_inputs[] = {{&slice_kind, 0, 2 | 4},  {&strided_slice_kind, 0, 2 | 4 | 8},
                   {&pad_kind, 0, 2},        {&mirror_pad_kind, 0, 2},
                   {&split_kind, 2, 0},      {&reverse_kind, 2, 0},
                   {&reduce_kind, 2, 0},     {&mean_kind, 2, 0},
                   {&arg_reduce_kind, 2, 0}, {&cumulative_sum_kind, 2, 0}};

static bool reduces(const node *n) {
  return n->kind == &reduce_kind || n->kind == &mean_kind || n->kind == &arg_reduce_kind;
}

static tensor *renamed_axes(formula *f, const tensor *axes, axis_order o) {
  size_t list[2 * KERN_MAX_RANK];
  for (size_t i = 0; i < element_count(axes); i++) list[i] = o.from[axis_at(axes, i, o.rank)];
  return list_of(f, list, element_count(axes));
}

static tensor *reordered_list(formula *f, const tensor *given, axis_order o) {
  const size_t each = element_count(given) / o.rank;
  sym_int list[2 * KERN_MAX_RANK];
  for (size_t i = 0; i < o.rank * each; i++) list[o.from[i / each] * each + i % each] = sym_at(given, i);
  return sym_list_of(f, list, o.rank * each);
}

static uint32_t reordered_bits(uint32_t bits, axis_order o) {
  uint32_t result = 0;
  for (size_t i = 0; i < o.rank; i++) result |= (bits >> i & 1) << o.from[i];
  return result;
}

/* Gives its copy the options for the source's axes. False if it cannot take them. */
static bool rename_options(node *copy, axis_order o) {
  if (reduces(copy)) ((reduce_options *)copy->options)->keeps_axes = true;
  if (copy->kind == &concat_kind) {
    concat_options *join = copy->options;
    if (join->adds_axis) return false;
    join->axis = (int32_t)o.from[(size_t)(join->axis + (int32_t)o.rank) % o.rank];
  }
  if (copy->kind == &strided_slice_kind) {
    strided_slice_options *index = copy->options;
    index->from_start = reordered_bits(index->from_start, o),
    index->to_end = reordered_bits(index->to_end, o);
    return !(index->ellipsis | index->new_axis | index->single) && element_count(copy->inputs[1]) == o.rank;
  }
  return copy->kind != &split_kind || !((const split_options *)copy->options)->drops_axis;
}

static bool is_cheap_to_reorder(const mover *m, tensor *x, axis_order o, const tensor *y) {
  enum { SMALL_FRACTION = 8, MOST_CONSTANT = 1 << 20 };
  if (has_no_elements(x)) return false;
  const sym_int most =
      x->data ? fixed(MOST_CONSTANT) : sym_divide(total_size(&y->shape), fixed(SMALL_FRACTION));
  if (!sym_less(most, total_size(&x->shape))) return true;
  return x->shape.rank == o.rank &&
         (existing(m, x, o) || is_free(&source_of(x)->shape, followed_by(order_of(x), o)));
}

/* The largest of its data that is a transposition, with the rank that the node works in; or NULL. */
static tensor *leading_input(const node *n, size_t data_count) {
  tensor *leader = NULL;
  for (size_t i = 0; i < data_count; i++)
    if (is_transposed(n->inputs[i]) && n->inputs[i]->shape.rank >= output_of(n)->shape.rank &&
        (leader == NULL || has_fewer_elements(leader, n->inputs[i])))
      leader = n->inputs[i];
  return leader;
}

static void move_past(mover *m, node *n, size_t data_count, uint32_t axes, uint32_t lists) {
  formula *f = m->formula;
  const tensor *leader = leading_input(n, data_count), *y = output_of(n);
  if (leader == NULL || leader->shape.rank == 0) return;
  const axis_order o = order_of(leader), back = inverse_of(o);
  for (size_t i = 0; i < data_count; i++)
    if (!is_cheap_to_reorder(m, n->inputs[i], back, reduces(n) ? leader : y)) return;
  node *copy = NULL;
  MUST(f, new_node(f->graph, n, &copy));
  if (!rename_options(copy, o)) return;
  for (size_t i = 0; i < n->input_count; i++) {
    tensor **x = &copy->inputs[i];
    if (i < data_count)
      *x = element_count(*x) == 1 && n->kind != &concat_kind && *x != leader
               ? *x
               : reordered(m, with_rank(f, *x, o.rank), back);
    else if ((axes | lists) >> i & 1)
      *x = axes >> i & 1 ? renamed_axes(f, *x, o) : reordered_list(f, *x, o);
  }
  tensor *result =
      apply(f, (operation){n->kind, n->function, copy->options}, y, copy->inputs, n->input_count);
  if (y->shape.rank == o.rank) {
    replace_with_transposition(m, n, result, o);
  } else { /* a reduction that drops its axes */
    MUST(f, replace_with_view(f, n, reordered(m, result, o)));
  }
}

/* ---- Reshaping ---- */

/* A reshape turns each group of neighbouring axes into another. If each group lies together in the source
 * too, then the source can be reshaped instead. Each new axis gets the place that its group has there. */
static bool find_places(const extents *from, axis_order o, const extents *to, size_t places[KERN_MAX_RANK]) {
  const extents source = reordered_shape(from, inverse_of(o));
  size_t place = 0, previous = 0;
  for (size_t i = 0, k = 0; k < to->rank; places[k++] = place)
    for (; sym_less(size_between(from, 0, i), size_between(to, 0, k + 1)); i++) {
      if (from->dims[i] == 1) continue;
      const bool starts_group = sym_equal(size_between(from, 0, i), size_between(to, 0, k));
      if (!starts_group && (o.from[i] < previous || elements_between(&source, previous + 1, o.from[i]) > 1))
        return false;
      if (starts_group) place = o.from[i] + 1;
      previous = o.from[i];
    }
  return true;
}

static void move_past_reshape(mover *m, node *n) {
  tensor *x = n->inputs[0];
  const extents *to = &output_of(n)->shape;
  size_t places[KERN_MAX_RANK] = {0};
  if (!is_transposed(x) || !has_same_scale(x, output_of(n))) return;
  if (!is_free(&source_of(x)->shape, order_of(x)) && !find_places(&x->shape, order_of(x), to, places)) return;
  axis_order o = {.rank = to->rank};
  for (size_t i = 0; i < o.rank; i++)
    for (size_t k = 0; k < o.rank; k++)
      o.from[i] += places[k] < places[i] || (places[k] == places[i] && k < i);
  replace_with_transposition(m, n, reshaped(m->formula, source_of(x), reordered_shape(to, inverse_of(o))), o);
}

/* ---- The pass ---- */

/* Joins it with one before it. It may then be nothing, or one that is there already. */
static void simplify_transposition(mover *m, node *n) {
  formula *f = m->formula;
  tensor *x = n->inputs[0], *y = output_of(n);
  if (!is_transposed(y)) return;
  tensor *same = existing(m, x, order_of(y));
  if (same) {
    MUST(f, turn_into(f->graph, n, &identity_kind, &same, 1));
    return;
  }
  if (is_transposed(x)) replace_with_transposition(m, n, source_of(x), followed_by(order_of(x), order_of(y)));
  remember(m, y);
}

static void skip_identities(graph *g, node *n) {
  for (size_t i = 0; i < n->input_count; i++) {
    const node *source = n->inputs[i] ? n->inputs[i]->producer : NULL;
    if (source && source->kind == &identity_kind && has_same_scale(source->inputs[0], n->inputs[i]))
      replace_input(g, n, i, source->inputs[0]);
  }
}

/* Zeros around images that have just got their channels last can become a convolution's padding. */
static bool pads_images(const node *n) {
  static const axis_order to_images = {4, {0, 2, 3, 1}};
  if (n->kind != &pad_kind || !adds_zeros(n)) return false;
  const axis_order o = order_of(n->inputs[0]);
  return memcmp(&o, &to_images, sizeof o) == 0 && last_dim(output_of(n)) == last_dim(n->inputs[0]);
}

static kern_status move_forward(planner *p, mover *m, node *n) {
  if (pads_images(n)) return KERN_OK;
  START_FORMULA(f, formula_in_front_of(p, n));
  m->formula = f;
  if (n->kind->flags & IS_ELEMENTWISE || n->kind == &concat_kind) move_past(m, n, n->input_count, 0, 0);
  for (size_t i = 0; i < COUNT_OF(axis_inputs); i++)
    if (n->kind == axis_inputs[i].kind) move_past(m, n, 1, axis_inputs[i].axes, axis_inputs[i].lists);

  if (is_view(n) && n->kind != &identity_kind) move_past_reshape(m, n);
  if (n->kind == &transpose_kind) simplify_transposition(m, n);
  m->formula = NULL;
  return KERN_OK;
}

kern_status move_transpositions(planner *p) {
  mover m = {0};
  for (node *n = p->graph->first; n; n = n->next) {
    skip_identities(p->graph, n);
    TRY(blame(n->origin, move_forward(p, &m, n)));
  }
  remove_unused_nodes(p->graph);
  return KERN_OK;
}
