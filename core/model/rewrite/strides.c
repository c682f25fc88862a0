/* The transpositions, slices, broadcasts and changes of shape before an input that can be read by strides
 * become one strided view. Attention also takes the factors among them into its scale.
 *
 * An axis of a view is a product of factors, each with a stride of its own. So heads that have been merged
 * with the batch, or repeated for a group, need not lie evenly. */
#include "model/operators/attention/attention.h"
#include "model/operators/broadcast.h"
#include "model/operators/movement/rearrange.h"
#include "model/operators/movement/slice.h"
#include "model/operators/movement/views.h"
#include "model/rewrite/rewrite.h"

typedef struct {
  size_t axis;
  sym_int size, stride;
} factor;

typedef struct {
  sym_int offset;
  size_t count;                      /* it may pass the limit, and then has failed */
  factor factors[MOST_VIEW_FACTORS]; /* the outermost first. None has size 1 */
} view;

static void add_factor(view *v, size_t axis, sym_int size, sym_int stride) {
  if (!sym_is(size, 1) && v->count++ < MOST_VIEW_FACTORS)
    v->factors[v->count - 1] = (factor){axis, size, stride};
}

static void add_factors_of(view *v, size_t axis, const view *source, size_t source_axis) {
  for (const factor *f = source->factors; f < source->factors + source->count; f++)
    if (f->axis == source_axis) add_factor(v, axis, f->size, f->stride);
}

static view dense_view(const extents *shape) {
  view v = {.count = 0};
  for (size_t i = 0; i < shape->rank; i++)
    add_factor(&v, i, size_at(shape, i), size_between(shape, i + 1, shape->rank));
  return v;
}

/* ---- Each of these makes `to`, which starts with no factors, the view of a node's output ---- */

static bool reshape(view from, const extents *shape, view *to) {
  factor *next = from.factors;
  for (size_t axis = 0; axis < shape->rank; axis++)
    for (sym_int left = size_at(shape, axis); !sym_is(left, 1);) {
      if (next == from.factors + from.count) return false;
      const bool splits = sym_less(left, next->size);
      if (!sym_is(splits ? sym_remainder(next->size, left) : sym_remainder(left, next->size), 0))
        return false;
      if (splits) {
        next->size = sym_divide(next->size, left);
        add_factor(to, axis, left, sym_multiply(next->stride, next->size));
        break;
      }
      add_factor(to, axis, next->size, next->stride);
      left = sym_divide(left, next++->size);
    }
  return true;
}

static void transpose(const node *n, const view *from, view *to) {
  const size_t rank = output_of(n)->shape.rank;
  for (size_t axis = 0; axis < rank; axis++)
    add_factors_of(to, axis, from, axis_at(n->inputs[1], axis, rank));
}

/* For a broadcast, or for tiles. */
static void repeat(const node *n, const view *from, view *to) {
  const extents *x = &n->inputs[0]->shape, *y = &output_of(n)->shape;
  for (size_t axis = 0; axis < y->rank; axis++) {
    add_factor(to, axis,
               n->kind == &tile_kind              ? sym_at(n->inputs[1], axis)
               : dim_under(x, y->rank, axis) == 1 ? size_at(y, axis)
                                                  : fixed(1),
               fixed(0));
    add_factors_of(to, axis, from, axis + x->rank - y->rank);
  }
}

static bool slice(const node *n, const axis_range *ranges, const view *from, view *to) {
  view box = {.count = 0};
  for (const factor *f = from->factors; f < from->factors + from->count; f++) {
    const axis_range r = ranges[f->axis];
    const sym_int size = size_at(&n->inputs[0]->shape, f->axis);
    const bool is_whole = r.increment == 1 && sym_equal(r.count, size);
    if (!is_whole && (r.increment < 1 || !sym_equal(f->size, size))) return false;
    to->offset = sym_add(to->offset, is_whole ? fixed(0) : sym_multiply(r.first, f->stride));
    add_factor(&box, f->axis, is_whole ? f->size : r.count, sym_multiply(f->stride, fixed(r.increment)));
  }
  return reshape(box, &output_of(n)->shape, to);
}

static bool follow(const node *n, view *v) {
  const view from = *v;
  axis_range ranges[KERN_MAX_RANK];
  v->count = 0;
  if (n->kind == &transpose_kind)
    transpose(n, &from, v);
  else if (n->kind == &broadcast_kind || n->kind == &tile_kind)
    repeat(n, &from, v);
  else if (!(find_ranges(n, ranges) ? slice(n, ranges, &from, v) : reshape(from, &output_of(n)->shape, v)))
    return false;
  return v->count <= MOST_VIEW_FACTORS;
}

/* ---- The pass ---- */

static bool has_plain_matrices(const view *v, const extents *shape) {
  const size_t rank = shape->rank, with_columns = shape->dims[rank - 1] > 1,
               count = with_columns + (shape->dims[rank - 2] > 1);
  if (v->count > count && v->factors[v->count - count - 1].axis + 2 >= rank) return false;
  return !with_columns || sym_is(v->factors[v->count - 1].stride, 1);
}

enum { MOST_MOVES = 16 };

/* One of the nodes that a view can stand for. They are listed from the nearest to its reader. */
typedef struct {
  const node *node;
  tensor *input;
  float factor;
} move;

static size_t list_moves(tensor *t, bool takes_factors, move moves[MOST_MOVES]) {
  size_t count = 0;
  for (; count < MOST_MOVES && t->producer; t = moves[count++].input) {
    const node *n = t->producer;
    moves[count] = (move){n, n->inputs[0], 1};
    if (is_view(n) || n->kind == &transpose_kind || n->kind == &broadcast_kind || n->kind == &tile_kind ||
        find_ranges(n, (axis_range[KERN_MAX_RANK]){0}))
      continue;
    if (!takes_factors || (moves[count].factor = factor_of(n, &moves[count].input)) == 0) break;
  }
  return count;
}

static bool find_view(const move *moves, size_t count, view *v) {
  *v = dense_view(&moves[count - 1].input->shape);
  for (size_t i = count; i-- > 0;)
    if (!follow(moves[i].node, v)) return false;
  return has_plain_matrices(v, &output_of(moves[0].node)->shape);
}

/* A formula would fold the view of a constant. */
static kern_status replace_with_strided(planner *p, node *n, size_t index, tensor *source, const view *v) {
  START_FORMULA(f, formula_in_front_of(p, n));
  sym_int numbers[1 + 3 * MOST_VIEW_FACTORS] = {v->offset};
  for (size_t i = 0; i < v->count; i++)
    numbers[1 + 3 * i] = fixed((int64_t)v->factors[i].axis), numbers[2 + 3 * i] = v->factors[i].size,
                    numbers[3 + 3 * i] = v->factors[i].stride;
  const extents *shape = &n->inputs[index]->shape;
  tensor *y = new_temporary(f, source, *shape), *inputs[] = {behind_views(source), list_of_sizes(f, shape),
                                                             sym_list_of(f, numbers, 1 + 3 * v->count)};
  TRY(add_node(p->graph, &(node){&strided_view_kind, .origin = n->origin, COUNT_OF(inputs), 1, inputs, &y},
               n));
  replace_input(p->graph, n, index, y);
  return KERN_OK;
}

/* It reaches back as far as it can. What is too tangled is computed by its own nodes. */
static kern_status view_input(planner *p, node *n, size_t index) {
  const bool takes_factors = n->kind == &attention_kind && index <= KEYS_INPUT && !p->settings->is_exact;
  move moves[MOST_MOVES];
  view v;
  size_t count = list_moves(n->inputs[index], takes_factors, moves);
  while (count > 0 && (is_view(moves[count - 1].node) || !find_view(moves, count, &v))) count--;
  if (count == 0) return KERN_OK;
  for (size_t i = 0; takes_factors && i < count; i++)
    ((attention_options *)n->options)->scale *= moves[i].factor;
  return replace_with_strided(p, n, index, moves[count - 1].input, &v);
}

kern_status read_by_strides(planner *p) {
  for (node *n = p->graph->first; n; n = n->next)
    for (size_t i = 0; i < min_size(n->input_count, 32); i++)
      if (n->kind->strided_inputs >> i & 1 && n->inputs[i]) TRY(blame(n->origin, view_input(p, n, i)));
  return KERN_OK;
}
