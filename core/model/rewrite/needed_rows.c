/* A classifier reads one token of its last block, and a decoder the last. Nodes that work on each row alone
 * then compute only the rows that are read: the slice moves back past them.
 *
 *   backwards: find the tensors of which all readers need the same few rows
 *   forwards: compute only those */
#include "model/operators/layers/convolution.h"
#include "model/operators/layers/fully_connected.h"
#include "model/operators/movement/gather.h"
#include "model/operators/movement/slice.h"
#include "model/operators/movement/views.h"
#include "model/operators/reduce/normalize.h"
#include "model/rewrite/rewrite.h"

/* Some places along one axis, which is not the last. */
typedef struct {
  size_t axis;
  sym_int first;
  size_t count; /* 0 for none */
} rows;

typedef struct {
  rows needed;
  size_t readers; /* that need just those */
  tensor *part;   /* once it has been made */
} tensor_facts;

/* What a slice or a gather takes of its input, if that is at most half of one axis. */
static rows rows_taken_by(const node *n) {
  const extents *shape = &n->inputs[0]->shape;
  axis_range ranges[KERN_MAX_RANK];
  rows taken = {0};
  if (n->kind == &gather_kind) {
    const gather_options *o = n->options;
    if (o->batch_axes || o->has_tuples || !n->inputs[1]->data || element_count(n->inputs[1]) != 1)
      return taken;
    const int64_t index = integer_at(n->inputs[1], 0);
    const size_t axis = (size_t)(o->axis < 0 ? o->axis + (int32_t)shape->rank : o->axis);
    /* These two places exist on any axis of several, so the gather has nothing to check. */
    if (index == 0 || (index == -1 && o->counts_from_end))
      taken = (rows){axis, index ? sym_subtract(size_at(shape, axis), fixed(1)) : fixed(0), 1};
  } else if (find_ranges(n, ranges)) {
    for (size_t axis = 0; axis < shape->rank; axis++) {
      if (ranges[axis].increment != 1) return (rows){0};
      if (are_identical(ranges[axis].count, size_at(shape, axis))) continue;
      if (taken.count || ranges[axis].count.symbol) return (rows){0};
      taken = (rows){axis, ranges[axis].first, (size_t)ranges[axis].count.value};
    }
  }
  return taken.axis + 1 < shape->rank && 2 * taken.count <= shape->dims[taken.axis] ? taken : (rows){0};
}

/* A dynamic-range layer may scale its input by the largest value of several rows. */
static bool works_on_each_row(const node *n) {
  const bool is_layer = is_fully_connected(n);
  if (is_layer || n->kind == &convolution_kind) {
    const bool is_dynamic = !is_layer && n->inputs[WEIGHTS_INPUT]->type != output_of(n)->type;
    return !epilogue_of(n)->shares_scale && !is_dynamic &&
           (is_layer || is_pointwise_window(&convolution_of(n)->window));
  }
  return n->kind == &layer_norm_kind || n->kind->flags & IS_ELEMENTWISE || is_view(n);
}

/* The same rows in one of the node's inputs; none if it does not have that axis. */
static rows rows_of_input(const node *n, size_t index, rows r) {
  const tensor *x = n->inputs[index], *y = output_of(n);
  if (x == NULL || is_parameter(n->kind, index)) return (rows){0};
  const bool broadcasts = n->kind->flags & IS_ELEMENTWISE;
  for (size_t axis = 0; axis + 1 < x->shape.rank; axis++) {
    const bool corresponds =
        broadcasts ? x->shape.rank - axis == y->shape.rank - r.axis
                   : are_identical(size_between(&x->shape, 0, axis), size_between(&y->shape, 0, r.axis));
    if (corresponds && are_identical(size_at(&x->shape, axis), size_at(&y->shape, r.axis)))
      return (rows){axis, r.first, r.count};
  }
  return (rows){0};
}

/* Each input must have the rows, or be the same for all of them. */
static bool can_compute_only(const node *n, rows r) {
  bool can = n->output_count == 1 && n->input_count <= LAYER_INPUTS && works_on_each_row(n);
  for (size_t i = 0; can && i < n->input_count; i++) {
    const tensor *x = n->inputs[i];
    can = x == NULL || is_parameter(n->kind, i) || rows_of_input(n, i, r).count ||
          ((i > 0 || n->kind->flags & IS_ELEMENTWISE) && element_count(x) == last_dim(x));
  }
  return can;
}

static void note_need(tensor_facts *facts, const tensor *t, rows r) {
  if (r.count == 0) return;
  tensor_facts *known = &facts[t->id];
  if (known->readers == 0) known->needed = r;
  known->readers += known->needed.axis == r.axis && known->needed.count == r.count &&
                    are_identical(known->needed.first, r.first);
}

/* Or none, if the node is to stay as it is. */
static rows rows_to_compute(const tensor_facts *facts, const node *n) {
  const tensor_facts *y = &facts[output_of(n)->id];
  return y->readers && y->readers == output_of(n)->readers && can_compute_only(n, y->needed) ? y->needed
                                                                                             : (rows){0};
}

static kern_status compute_part(planner *p, tensor_facts *facts, node *n, rows r) {
  START_FORMULA(f, formula_in_front_of(p, n));
  f->needs_same_bits = n->needs_same_bits;
  tensor *inputs[LAYER_INPUTS] = {0}, *y = output_of(n);
  for (size_t i = 0; i < n->input_count; i++) {
    const rows own = rows_of_input(n, i, r);
    inputs[i] = n->inputs[i];
    if (own.count == 0) continue;
    tensor *part = facts[inputs[i]->id].part;
    inputs[i] = part ? part : sym_sliced(f, inputs[i], own.axis, own.first, fixed((int64_t)own.count));
  }
  extents shape = y->shape;
  set_size(&shape, r.axis, fixed((int64_t)r.count));
  facts[y->id].part =
      is_view(n) ? with_scale(f, reshaped(f, inputs[0], shape), y->q)
                 : apply(f, (operation){n->kind, n->function, n->options}, y, inputs, n->input_count);
  return KERN_OK;
}

static kern_status pass_on_part(planner *p, node *slice, tensor *part) {
  START_FORMULA(f, formula_in_front_of(p, slice));
  return replace_with_view(f, slice, part);
}

kern_status compute_needed_rows(planner *p) {
  tensor_facts *facts = NULL;
  TRY(ARENA_NEW(p->scratch, facts, p->graph->tensor_count));
  for (const node *n = p->graph->last; n; n = n->previous) {
    if (n->output_count == 0 || n->input_count == 0 || n->inputs[0] == NULL) continue;
    const rows r = rows_to_compute(facts, n);
    if (r.count == 0) facts[output_of(n)->id].readers = 0;
    for (size_t i = 0; r.count && i < n->input_count; i++)
      note_need(facts, n->inputs[i], rows_of_input(n, i, r));
    note_need(facts, n->inputs[0], rows_taken_by(n));
  }
  for (node *n = p->graph->first; n; n = n->next) {
    if (n->output_count == 0 || n->input_count == 0 || n->inputs[0] == NULL) continue;
    const tensor_facts *y = &facts[output_of(n)->id];
    tensor *part = facts[n->inputs[0]->id].part;
    if (y->readers)
      TRY(compute_part(p, facts, n, y->needed));
    else if (part)
      TRY(pass_on_part(p, n, part));
  }
  return KERN_OK;
}
