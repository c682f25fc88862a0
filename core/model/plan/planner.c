#include "model/plan/planner.h"

#include "model/plan/storage.h"
#include "operators/table.h"

#include <string.h>

enum { MOST_STEPS = 4 * KERN_MAX_MODEL_OPERATORS };
#define MOST_FOLDED_WORK (UINT64_C(1) << 24)

static void destroy_binding(void *bound) { binding_destroy(bound); }
owned_operator owned_binding(binding *bound) { return (owned_operator){bound, destroy_binding}; }

static kern_status make_room_for(planner *p, const tensor *t) {
  while (p->storage_count <= t->id) TRY(ARENA_APPEND(p->scratch, p->storages, p->storage_count));
  return KERN_OK;
}

kern_status storage_of(planner *p, const tensor *t, storage **found) {
  TRY(make_room_for(p, t));
  if (p->storages[t->id] == NULL)
    TRY(arena_copy(p->scratch, &(storage){t, .checks_before = p->check_count}, sizeof(storage),
                   (void *)&p->storages[t->id]));
  *found = p->storages[t->id];
  return KERN_OK;
}

kern_status share_storage(planner *p, tensor *t, const tensor *source) {
  t->data = source->data;
  t->is_permanent = source->is_permanent;
  if (t->data) return KERN_OK;
  storage *shared = NULL;
  TRY(storage_of(p, source, &shared));
  TRY(make_room_for(p, t));
  p->storages[t->id] = shared;
  return KERN_OK;
}

kern_status view_of(planner *p, const tensor *source, extents shape, tensor **view) {
  return retyped_view(p, source, source, shape, view);
}

kern_status retyped_view(planner *p, const tensor *source, const tensor *like, extents shape, tensor **view) {
  TRY(new_tensor(p->graph, like, shape, view));
  return share_storage(p, *view, source);
}

kern_status describe_tensor(arena *memory, const tensor *t, kern_tensor_info *info) {
  const bool is_complex =
      t->type == TYPE_COMPLEX; // NOLINT(*.NullDereference): first tensors are never left out
  size_t dims[KERN_MAX_RANK + 1];
  memcpy(dims, t->shape.dims, sizeof t->shape.dims);
  dims[t->shape.rank] = 2;
  info->type = is_complex ? KERN_TYPE_F32 : t->type;
  info->rank = t->shape.rank + is_complex;
  info->bytes = byte_count(t);
  info->scale = (float)t->q.scale;
  info->zero_point = t->q.zero_point;
  return arena_copy(memory, dims, info->rank * sizeof *dims, (void *)&info->shape);
}

static const tensor *shown_output(const step_request *r) {
  return (r->outputs.count ? r->outputs : r->inputs).items[0].tensor;
}

static kern_status make_step(planner *p, const step_request *r, step *s) {
  *s = (step){.run = r->run,
              .details = (void *)r->details,
              .input_count = r->inputs.count,
              .operand_count = r->inputs.count + r->outputs.count,
              .scratch_bytes = r->scratch_bytes,
              .division = r->division,
              .choose_path = r->choose_path,
              .part = r->part,
              .slice = r->slice,
              .owned = r->owned,
              .origin = p->origin};
  if (s->operand_count > MOST_OPERANDS)
    return REFUSE("it has more than the limit of %d tensors", MOST_OPERANDS);
  TRY(ARENA_NEW(step_memory(p), s->operands, s->operand_count));
  for (size_t k = 0; k < s->operand_count; k++)
    s->operands[k] = k < s->input_count ? r->inputs.items[k] : r->outputs.items[k - s->input_count];
  s->division.grain = max_size(s->division.grain, 1);
  if (s->division.work == 0)
    s->division.work = byte_count(shown_output(r)) + 4 * (uint64_t)element_count(shown_output(r));
  return KERN_OK;
}

static kern_status run_now(planner *p, const step_request *r) {
  p->folded_work += r->multiply_adds + r->folding_work;
  if (p->folded_work > MOST_FOLDED_WORK)
    return REFUSE("the model's constants take more than the limit of 2^24 operations to compute");
  step s;
  TRY(make_step(p, r, &s));
  char *addresses[MOST_OPERANDS], *scratch = NULL;
  for (size_t k = 0; k < s.operand_count; k++) {
    tensor *t = s.operands[k].tensor;
    addresses[k] = t ? (char *)t->data : NULL;
    if (t && t->data == NULL) TRY(make_constant(p->graph, t, (void *)&addresses[k]));
  }
  if (s.scratch_bytes) TRY(ARENA_NEW(p->scratch, scratch, s.scratch_bytes));
  if (s.choose_path) s.choose_path(&s, s.division.items);
  run_failure failure = {0};
  s.run(&s, &(step_args){addresses, addresses + s.input_count, {0, s.division.items}, scratch, &failure});
  return failure.check ? REFUSE("%s", failure.cause) : KERN_OK;
}

static kern_status append(planner *p, const step_request *r) {
  plan *self = p->plan;
  if (self->step_count == MOST_STEPS)
    return REFUSE("the model takes more than the limit of %d steps", MOST_STEPS);
  struct {
    step step;
    kern_tensor_info input, output;
    kern_conv_desc layer;
    max_align_t details[];
  } *made = NULL;
  TRY(arena_allocate(&self->memory, 1, sizeof *made + r->details_size, (void *)&made));
  step *s = &made->step;
  TRY(make_step(p, r, s));
  for (operand *o = s->operands; o < s->operands + s->operand_count; o++)
    if (o->tensor) TRY(storage_of(p, o->tensor, &o->storage));
  made->input.name = made->output.name = "";
  TRY(describe_tensor(&self->memory, s->operands[0].tensor, &made->input));
  TRY(describe_tensor(&self->memory, shown_output(r), &made->output));
  if (r->layer) made->layer = *r->layer;
  if (r->details) s->details = memcpy(made->details, r->details, r->details_size);
  s->info = (kern_step_info){r->name ? r->name : find_operator(operator_table, r->kernel->op)->name,
                             r->kernel,
                             &made->input,
                             &made->output,
                             r->multiply_adds,
                             .layer = r->layer ? &made->layer : NULL};
  *(p->last ? &p->last->next : &self->first) = s;
  p->last = s;
  self->step_count++;
  return KERN_OK;
}

kern_status add_step(planner *p, step_request request) {
  const kern_status status = p->is_folding ? run_now(p, &request) : append(p, &request);
  if (p->is_folding || status != KERN_OK) release_owned(request.owned);
  return status;
}

kern_status add_kernel_step(planner *p, binding *bound, step_request request) {
  request.kernel = &bound->kernel->info;
  request.owned = owned_binding(bound);
  request.scratch_bytes = binding_scratch_size(bound);
  return add_step(p, request);
}

kern_status add_check(planner *p, tensor *t, step_request request) {
  request.name = "check";
  request.inputs = OPERANDS(whole(t));
  request.division.items = 1;
  if (t->data) return run_now(p, &request);
  TRY(append(p, &request));
  p->check_count++;
  return KERN_OK;
}

kern_status lower_node(planner *p, const node *n) {
  p->origin = n->origin;
  return n->kind->lower(p, n);
}

kern_status fold_node(planner *p, const node *n) {
  const bool was_folding = p->is_folding;
  p->is_folding = true;
  const kern_status status = lower_node(p, n);
  p->is_folding = was_folding;
  return status;
}
