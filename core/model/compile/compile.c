#include "model/compile/compile.h"

#include "base/validate.h"
#include "model/compile/fold.h"
#include "model/compile/pack.h"
#include "model/compile/resolve.h"
#include "model/compile/support.h"
#include "model/operators/elementwise/unary.h"
#include "model/operators/layers/fully_connected.h"
#include "model/operators/movement/views.h"
#include "model/operators/sequence/control.h"
#include "model/rewrite/rewrite.h"

static kern_status prepare_node(planner *p, node *n) {
  for (size_t i = 0; i < n->output_count; i++)
    if (n->outputs[i]->lacking) return KERN_OK;
  START_FORMULA(f, early_formula_in_front_of(p->graph, n));
  f->planner = p;
  n->kind->prepare(f, n);
  return KERN_OK;
}

/* Fusing comes first, since preparing puts nodes between a layer and its weights. */
static kern_status prepare_graph(plan_settings *settings, graph *g) {
  TRY(fuse_quantized_operators(g));
  for (node *n = g->first; n; n = n->next)
    if (n->kind->prepare) TRY(blame(n->origin, prepare_node(&(planner){settings, .graph = g}, n)));
  return KERN_OK;
}

static kern_status reshape_inputs(network *net, const kern_model_options *options) {
  if (options->input_shape_count == 0) return KERN_OK;
  if (options->input_shape_count != net->input_count)
    return REFUSE("options.input_shape_count is %zu, but the model has %zu inputs",
                  options->input_shape_count, net->input_count);
  for (size_t i = 0; i < net->input_count; i++) {
    const kern_tensor *given = &options->input_shapes[i];
    if (given->shape == NULL) continue;
    TRY(check_range("the rank of an input's shape", given->rank, 0, KERN_MAX_RANK));
    extents shape = {.rank = given->rank};
    for (size_t axis = 0; axis < shape.rank; axis++) shape.dims[axis] = given->shape[axis];
    tensor *t = net->graphs[0]->inputs[i];
    if (shape.rank != t->shape.rank) net->inputs[i].open_axes = 0, net->inputs[i].axis_names = NULL;
    net->inputs[i].has_open_rank = 0;
    TRY(set_shape(t, shape));
  }
  return KERN_OK;
}

/* State that no run changes is a constant, and may then serve as weights. */
static void fix_unchanging_state(network *net) {
  graph *g = net->graphs[0], *start = net->start;
  tensor **before = g->inputs + net->input_count, **after = g->outputs + net->output_count;
  size_t kept = 0;
  for (size_t i = 0; i < net->state_count; i++) {
    if (before[i] == after[i] && start->outputs[i]->data) {
      before[i]->is_input = false;
      before[i]->readers--;
      before[i]->shape = start->outputs[i]->shape;
      before[i]->data = start->outputs[i]->data;
      continue;
    }
    before[kept] = before[i], after[kept] = after[i], start->outputs[kept] = start->outputs[i];
    net->state[kept++] = net->state[i];
  }
  net->state_count = start->output_count = kept;
  g->input_count = net->input_count + kept;
  g->output_count = net->output_count + kept;
}

static kern_status find_weights_that_vary(const graph *g) {
  bool *is_known = NULL;
  TRY(find_known_tensors(g, &is_known));
  for (node *n = g->first; n; n = n->next)
    for (size_t i = WEIGHTS_INPUT; i <= BIAS_INPUT; i++)
      if (n->kind == &fully_connected_kind && n->inputs[i] && !is_known[n->inputs[i]->id])
        n->kind = &varying_fully_connected_kind;
  return KERN_OK;
}

static bool makes_whole_numbers(const node *n) {
  const tensor *x = optional_input(n, 0);
  return (n->kind == &cast_kind || has_role(n, ROLE_CAST)) && x && x->type == KERN_TYPE_F32 &&
         is_integer(output_of(n));
}

/* A computed float may decide a size, as the durations of a voice do. The smallest error could then change a
 * result's shape, so all that comes before that size is kept from the fast mode. */
static kern_status keep_floats_before_sizes(const graph *g, const bool *is_known) {
  bool *is_from_float = NULL;
  TRY(ARENA_NEW(g->memory, is_from_float, g->tensor_count));
  node *unmarked = g->first;
  for (const node *n = g->first; n; n = n->next) {
    bool reads_such = false, is_sized_by_such = false;
    for (size_t i = 0; i < n->input_count; i++)
      if (n->inputs[i] && is_from_float[n->inputs[i]->id])
        reads_such = true, is_sized_by_such |= is_parameter(n->kind, i);
    for (; is_sized_by_such && unmarked != n; unmarked = unmarked->next) unmarked->origin.keeps_floats = true;
    for (size_t i = 0; i < n->output_count; i++)
      is_from_float[n->outputs[i]->id] =
          !is_known[n->outputs[i]->id] && !is_sized_by_such && (reads_such || makes_whole_numbers(n));
  }
  return KERN_OK;
}

/* Each output of the main graph gets a buffer of its own, which a segment or a branch must fill. */
static kern_status give_outputs_own_nodes(graph *g) {
  for (size_t i = 0; i < g->output_count; i++) {
    tensor *t = g->outputs[i], *copy = NULL;
    skip_identity(g, t); /* a branch writes straight to the caller's buffers only if no node follows it */
    const node *source = t->producer;
    if (source && source->kind != &loop_kind && t->readers == 1) continue;
    TRY(new_tensor(g, t, t->shape, &copy));
    TRY(add_node(g,
                 &(node){&identity_kind, .origin = {i, .name = "an output"}, .input_count = 1,
                         .output_count = 1, .inputs = &t, .outputs = &copy},
                 NULL));
    t->readers--;
    copy->readers++;
    g->outputs[i] = copy;
  }
  return KERN_OK;
}

bool has_open_axes(const network *net) {
  for (size_t i = 0; i < net->input_count; i++)
    if (net->inputs[i].open_axes || net->inputs[i].has_open_rank) return true;
  return false;
}

bool has_one_plan(const network *net, const outline *outlines) {
  return outlines->is_one_segment && net->state_count == 0 && !has_open_axes(net);
}

static kern_status make_outlines(network *net, outline **outlines) {
  TRY(ARENA_NEW(&net->memory, *outlines, net->graph_count));
  for (size_t i = 0; i < net->graph_count; i++) TRY(make_outline(net->graphs[i], &(*outlines)[i]));
  return KERN_OK;
}

kern_status compile_network(plan_settings *settings, constant_owner *owner, const kern_model_options *options,
                            outline **outlines) {
  network *net = owner->net;
  fold_budget budget = budget_for_loading(settings);
  for (size_t i = 0; i < net->graph_count; i++) TRY(prepare_graph(settings, net->graphs[i]));
  /* What the wanted outputs do not need may be anything. Unless the caller names outputs, an operator that
   * kern lacks counts even if it is unused, since it may be there for its effect. */
  if (options->output_count) remove_unused_nodes(net->graphs[0]);
  if (net->state_count && is_supported(net->start)) {
    TRY(fold_constants(settings, owner, net->start, NULL));
    fix_unchanging_state(net);
  }
  for (size_t i = 0; i < net->graph_count; i++) TRY(find_weights_that_vary(net->graphs[i]));
  TRY(check_support(net));
  TRY(reshape_inputs(net, options));
  for (size_t i = 0; i < net->graph_count; i++) {
    remove_unused_nodes(net->graphs[i]);
    TRY(fold_constants(settings, owner, net->graphs[i], &budget));
    TRY(rewrite_without_shapes(net->graphs[i]));
    if (i == 0) TRY(give_outputs_own_nodes(net->graphs[i]));
  }
  discard_spent(owner);
  TRY(make_outlines(net, outlines));
  if (has_one_plan(net, *outlines)) return KERN_OK;
  for (size_t i = 0; i < net->graph_count; i++)
    TRY(keep_floats_before_sizes(net->graphs[i], (*outlines)[i].is_known));
  TRY(pack_large_layers(settings, owner));
  discard_spent(owner);
  return make_outlines(net, outlines);
}
