/* The step's inputs are the sequence and the states. Its outputs are the first state's values, and the last
 * values of the others. Each of those others goes back and forth between its output and the scratch, after
 * which comes the inner plan's workspace. */
#include "model/operators/sequence/scan.h"

#include "base/memory.h"
#include "model/plan/phases.h"

#include <stdlib.h>

typedef struct {
  const plan *body;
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
    plan_run(s->body, (plan_buffers){inputs, outputs, .workspace = scratch + s->offsets[s->count]});
  }
}

static kern_status infer(node *n) {
  extents all = n->inputs[1]->shape;
  size_t axis = 0;
  TRY(insert_axis(&all, 0, size_at(&n->inputs[0]->shape, 0), &axis));
  for (size_t k = 0; k < n->output_count; k++)
    TRY(set_shape(n->outputs[k], k ? n->inputs[1 + k]->shape : all));
  return KERN_OK;
}

static kern_status lower(planner *p, const node *n) {
  const plan *body = *(const plan *const *)n->options;
  const size_t turns = n->inputs[0]->shape.dims[0], count = n->output_count;
  scan_step s = {body, turns, count, byte_count(n->inputs[0]) / turns, byte_count(output_of(n)) / turns, {0}};
  operand inputs[1 + MOST_STATES] = {whole(n->inputs[0])}, outputs[MOST_STATES];
  for (size_t k = 0; k < count; k++) {
    inputs[1 + k] = whole(n->inputs[1 + k]), outputs[k] = whole(n->outputs[k]);
    s.offsets[k + 1] = s.offsets[k] + (k ? room_for(byte_count(n->outputs[k])) : 0);
  }
  step_request request = {"scan",
                          .run = run_scan,
                          DETAILS(s),
                          .inputs = {inputs, 1 + count},
                          .outputs = {outputs, count},
                          .scratch_bytes = bytes_of((uint64_t)s.offsets[count] + body->workspace_size + 1, 1),
                          .division.items = 1};
  for (size_t i = body->step_count; i-- > 0;) {
    request.multiply_adds += work_of(turns, body->steps[i]->info->multiply_adds);
    if (body->steps[i]->info->kernel) request.kernel = body->steps[i]->info->kernel;
  }
  return add_step(p, request);
}

/* Its options point to the plan of one time step. */
static const node_kind scan_kind = {
    .options_size = sizeof(plan *), .flags = TAKES_OPEN_SIZES, .infer = infer, .lower = lower};

/* ---- Planning a time step, which compiling does ---- */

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
  planner p = {outer->settings,        &g, inner, outer->scratch, outer->store, .is_nested = true,
               .describes_steps = true};
  tensor *given[1 + MOST_STATES] = {0};
  for (size_t k = 0; k <= r.count; k++) {
    extents shape = k ? r.inputs[k]->shape : without_axis(r.inputs[k]->shape, 0);
    pin_shape(&shape);
    TRY(new_tensor(&g, r.inputs[k], shape, &given[k]));
    TRY(add_input(&g, given[k]));
  }
  START_FORMULA(f, formula_of_steps(&p, r.node));
  p.origin = f->origin;
  r.body(f, r.node, given[0], given + 1);
  for (size_t k = 1; k <= r.count; k++) TRY(add_output(&g, given[k]));
  return make_plan(&p);
}

static kern_status keep_body(planner *p, body_request r, const plan **kept) {
  plan *inner = allocate(1, sizeof *inner, "a plan");
  if (inner == NULL) return KERN_ERROR_MEMORY;
  *inner = (plan){context_of(p), .memory.left = p->scratch->left};
  TRY(keep_in_store(p->store, NO_KEY, (owned_operator){inner, destroy_plan}));
  TRY(plan_body(p, r, inner));
  p->store->bytes += inner->memory.size;
  *kept = inner;
  return arena_charge(p->scratch, inner->memory.size);
}

tensor *scanned(formula *f, const node *n, scan_body *body, tensor *sequence, tensor **states, size_t count) {
  tensor *inputs[1 + MOST_STATES] = {sequence};
  const plan *inner = NULL;
  for (size_t k = 0; k < count; k++) inputs[1 + k] = states[k];
  MUST(f, keep_body(f->planner, (body_request){n, body, inputs, count}, &inner));
  apply_for_several(f, WITH_OPTIONS(scan, (const void *)&inner), inputs, 1 + count, states, count);
  return states[0];
}
