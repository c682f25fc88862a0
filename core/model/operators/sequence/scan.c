/* The step's inputs are the sequence and the states. Its outputs are the first state's values, and the last
 * values of the others. Each of those others goes back and forth between its output and the scratch, after
 * which comes the inner plan's workspace. */
#include "model/operators/sequence/scan.h"

#include "base/memory.h"
#include "model/plan/phases.h"

#include <stdlib.h>

typedef struct {
  size_t turns, count, slice_bytes, first_bytes;
  size_t offsets[MOST_STATES + 1]; /* in the scratch: of each state but the first, and of the workspace */
} scan_step;

static void run_scan(const step *given, const step_args *args) {
  const scan_step *s = given->details;
  char *scratch = args->scratch;
  const void *inputs[1 + MOST_STATES];
  void *outputs[MOST_STATES];
  for (size_t k = 0; k < s->count; k++) outputs[k] = args->inputs[1 + k];
  for (size_t turn = 0; turn < s->turns && !must_stop(args->failure); turn++) {
    inputs[0] = args->inputs[0] + turn * s->slice_bytes;
    for (size_t k = 0; k < s->count; k++) {
      inputs[1 + k] = outputs[k];
      outputs[k] = k == 0                  ? args->outputs[0] + turn * s->first_bytes
                   : (s->turns - turn) % 2 ? args->outputs[k]
                                           : scratch + s->offsets[k];
    }
    plan_run(given->owned.op, (plan_buffers){inputs, outputs, .workspace = scratch + s->offsets[s->count]});
  }
}

static void destroy_plan(void *inner) {
  plan_release(inner);
  free(inner);
}

typedef struct {
  const node *node;
  scan_body *body;
  tensor *const *inputs;
  size_t count; /* of the states */
} body_request;

/* Its tensors are numbered on from those of the outer graph, so that it can use that one's constants. */
static kern_status plan_body(const planner *outer, body_request r, plan *inner) {
  graph g = {outer->graph->memory, outer->graph->constants, .tensor_count = outer->graph->tensor_count};
  planner p = {
      outer->settings,        &g, inner, outer->scratch, outer->store, outer->origin, .is_nested = true,
      .describes_steps = true};
  tensor *given[1 + MOST_STATES] = {0};
  for (size_t k = 0; k <= r.count; k++) {
    extents shape = r.inputs[k]->shape;
    if (k == 0) shape = without_axis(shape, 0);
    TRY(new_tensor(&g, r.inputs[k], shape, &given[k]));
    TRY(add_input(&g, given[k]));
  }
  formula f = formula_of_steps(&p, r.node);
  r.body(&f, r.node, given[0], given + 1);
  TRY(f.status);
  for (size_t k = 1; k <= r.count; k++) TRY(add_output(&g, given[k]));
  return make_plan(&p);
}

static kern_status add_scan(planner *p, body_request r, tensor *const *results) {
  plan *inner = allocate(1, sizeof *inner, "a plan");
  if (inner == NULL) return KERN_ERROR_MEMORY;
  *inner = (plan){context_of(p), .memory.left = step_memory(p)->left};
  const kern_status status = plan_body(p, r, inner);
  if (status != KERN_OK) return destroy_plan(inner), status;
  step_memory(p)->left =
      inner->memory.left < step_memory(p)->left ? inner->memory.left : step_memory(p)->left;
  if (!p->is_folding) p->plan->owned_bytes += plan_size(inner);
  const size_t turns = r.inputs[0]->shape.dims[0];
  scan_step s = {turns, r.count, byte_count(r.inputs[0]) / turns, byte_count(results[0]) / turns, {0}};
  operand inputs[1 + MOST_STATES] = {whole(r.inputs[0])}, outputs[MOST_STATES];
  for (size_t k = 0; k < r.count; k++) {
    inputs[1 + k] = whole(r.inputs[1 + k]), outputs[k] = whole(results[k]);
    s.offsets[k + 1] = s.offsets[k] + (k ? room_for(byte_count(results[k])) : 0);
  }
  step_request request = {"scan",
                          .run = run_scan,
                          DETAILS(s),
                          .owned = {inner, destroy_plan},
                          .inputs = {inputs, 1 + r.count},
                          .outputs = {outputs, r.count},
                          .scratch_bytes =
                              bytes_of((uint64_t)s.offsets[r.count] + inner->workspace_size + 1, 1),
                          .division.items = 1};
  for (size_t i = inner->step_count; i-- > 0;) {
    request.multiply_adds += work_of(turns, inner->steps[i]->info->multiply_adds);
    if (inner->steps[i]->info->kernel) request.kernel = inner->steps[i]->info->kernel;
  }
  return add_step(p, request);
}

tensor *scanned(formula *f, const node *n, scan_body *body, tensor *sequence, tensor **states, size_t count) {
  tensor *inputs[1 + MOST_STATES] = {sequence}, *results[MOST_STATES] = {&f->stand_in};
  extents all = states[0]->shape;
  size_t axis = 0;
  if (f->status != KERN_OK || !goes_on(f, insert_axis(&all, 0, size_at(&sequence->shape, 0), &axis)))
    return &f->stand_in;
  for (size_t k = 0; k < count; k++) {
    inputs[1 + k] = states[k];
    states[k] = results[k] = new_temporary(f, states[k], k ? states[k]->shape : all);
  }
  if (f->status == KERN_OK) f->status = add_scan(f->planner, (body_request){n, body, inputs, count}, results);
  return results[0];
}
