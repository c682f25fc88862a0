#include "model/phases.h"
#include "operators/table.h"

#include <string.h>

enum { MOST_STEPS = 4 * KERN_MAX_MODEL_OPERATORS };
#define MOST_FOLDED_WORK (UINT64_C(1) << 24)

static void destroy_binding(void *bound) { binding_destroy(bound); }
owned_operator owned_binding(binding *bound) { return (owned_operator){bound, destroy_binding}; }

void share_storage(tensor *t, tensor *source) {
  t->data = source->data;
  t->storage = storage_of(source);
}

kern_status view_of(planner *p, tensor *source, extents shape, tensor **view) {
  TRY(new_tensor(p->scratch, source, shape, view));
  share_storage(*view, source);
  return KERN_OK;
}

kern_status describe_tensor(arena *memory, const tensor *t, kern_tensor_info *info) {
  size_t *dims = NULL;
  TRY(arena_copy(memory, t->shape.dims, t->shape.rank * sizeof *dims, (void *)&dims));
  *info = (kern_tensor_info){"",
                             (kern_type)t->type,
                             t->shape.rank,
                             dims,
                             byte_count(t),
                             (float)t->q.scale,
                             .zero_point = t->q.zero_point};
  return KERN_OK;
}

static step step_from(const step_request *r) {
  step s = {.run = r->run,
            .details = (void *)r->details,
            .operands = {r->a, r->b, r->y},
            .division = r->division,
            .choose_path = r->choose_path,
            .part = r->part,
            .owned = r->owned};
  s.division.unit = max_size(s.division.unit, 1);
  if (s.division.work == 0)
    s.division.work = byte_count(r->y.tensor) + 4 * (uint64_t)element_count(r->y.tensor);
  return s;
}

static const char *data_of(operand o) { return o.tensor ? o.tensor->data : NULL; }

static kern_status run_now(planner *p, const step_request *r) {
  p->folded_work += r->multiply_adds + r->folding_work;
  if (p->folded_work > MOST_FOLDED_WORK)
    return REFUSE("the model's constants take more than the limit of 2^24 operations to compute");
  tensor *y = storage_of(r->y.tensor);
  void *contents = (void *)y->data;
  if (contents == NULL) TRY(make_constant(p->scratch, y, (void *)&contents));
  r->y.tensor->data = contents;
  step s = step_from(r);
  if (s.choose_path) s.choose_path(&s, s.division.items);
  s.run(&s, &(step_args){data_of(r->a), data_of(r->b), contents, {0, s.division.items}});
  return KERN_OK;
}

static kern_status append(planner *p, const step_request *r) {
  kern_model *m = p->model;
  if (m->step_count == MOST_STEPS)
    return REFUSE("the model takes more than the limit of %d steps", MOST_STEPS);
  struct {
    step step;
    kern_tensor_info input, output;
    kern_conv_desc layer;
    max_align_t details[];
  } *made = NULL;
  TRY(arena_allocate(&m->memory, 1, sizeof *made + r->details_size, (void *)&made));
  TRY(describe_tensor(&m->memory, r->a.tensor ? r->a.tensor : r->y.tensor, &made->input));
  TRY(describe_tensor(&m->memory, r->y.tensor, &made->output));
  if (r->layer) made->layer = *r->layer;
  const char *name = r->name ? r->name : find_operator(operator_table, r->kernel->op)->name;
  made->step = step_from(r);
  made->step.details = memcpy(made->details, r->details, r->details_size);
  made->step.info =
      (kern_step_info){name,          r->kernel,        &made->input,
                       &made->output, r->multiply_adds, .layer = r->layer ? &made->layer : NULL};
  *(p->last ? &p->last->next : &m->first) = &made->step;
  p->last = &made->step;
  m->step_count++;
  return KERN_OK;
}

kern_status add_step(planner *p, step_request request) {
  const kern_status status = p->is_folding ? run_now(p, &request) : append(p, &request);
  if ((p->is_folding || status != KERN_OK) && request.owned.op) request.owned.destroy(request.owned.op);
  return status;
}

kern_status fold_node(planner *p, const node *n) {
  p->is_folding = true;
  const kern_status status = n->kind->lower(p, n);
  p->is_folding = false;
  return status;
}

kern_status lower_graph(planner *p) {
  const graph *g = p->graph;
  for (size_t i = 0; i < (g->order ? g->order_count : g->node_count); i++) {
    const node *n = g->order ? g->order[i] : &g->nodes[i];
    if (!n->is_dropped) TRY(blame(n, n->kind->lower(p, n)));
  }
  return KERN_OK;
}
