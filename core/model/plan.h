/* A model as steps, and the planner that layers add them to. README.md defines the words. */
#pragma once

#include "machine/team.h"
#include "model/graph.h"

typedef struct {
  size_t begin, end;
} span;

/* The pointers are to where each tensor starts. If a buffer holds only some of a tensor's rows, that is where
 * it would start, so only the bytes of the items may be touched. */
typedef struct {
  const char *a, *b;
  char *y;
  span items; /* not empty */
} step_args;

typedef struct step step;
typedef void (*step_function)(const step *s, const step_args *args);

/* An operator that a step owns, or nothing. */
typedef struct {
  void *op;
  void (*destroy)(void *op);
} owned_operator;

/* A tensor as one step sees it. */
typedef struct {
  tensor *tensor;   /* NULL if there is none. It lasts only while the model loads */
  size_t pitch;     /* bytes from one item, or pixel, to the next */
  bool is_itemwise; /* whether the step's items touch only their own stretch of it, and all together cover it
                     */
  bool allows_gaps; /* whether the step works with any larger pitch too */
  location place;
} operand;

enum { OPERAND_A, OPERAND_B, OPERAND_Y, OPERANDS };
enum { WORKSPACE_ALIGNMENT = 64, GAP_BYTES = 64 /* after each pixel of a tensor of its own that has gaps */ };

/* Whole cache lines, and a few more where the next tensor would else start at the same place in a page. Its
 * loads would then wait for this one's stores, and both would map to the same L1 sets. */
static inline size_t room_for(size_t bytes) {
  const size_t lines = divide_up(bytes, WORKSPACE_ALIGNMENT);
  return (lines + (lines % 16 ? 0 : 5)) * WORKSPACE_ALIGNMENT;
}

static inline operand whole(tensor *t) { return (operand){.tensor = t}; }
static inline operand in_items_of(size_t bytes, tensor *t) {
  return (operand){t, bytes, .is_itemwise = true};
}
static inline operand in_pixels(tensor *t) {
  return (operand){t, t ? last_dim(t) * element_size(t) : 0, true, .allows_gaps = true};
}

/* How a step's work can be cut, and what that costs, in the units of machine/threads.h. */
typedef struct {
  size_t items;
  size_t unit; /* spans start at multiples of it. 0 stands for 1 */
  /* The items of operand A that some items read. NULL if they are the same. Neither end may go down as the
   * items go up. */
  span (*reads)(const step *s, span items);
  uint64_t work, work_per_call;
} step_division;

/* Where a copy puts all of its input: side by side from `offset`, or if `pitch` is not 0, in pixels of
 * `pixel_bytes`. */
typedef struct {
  bool exists;
  size_t offset, pixel_bytes, pitch;
} part_place;

struct step {
  step_function run;
  void *details; /* its own struct */
  operand operands[OPERANDS];
  step_division division;
  /* NULL, or called once the pitches are final, with the number of items in a typical call. */
  void (*choose_path)(step *s, size_t items);
  part_place part;
  owned_operator owned;
  kern_step_info info;
  size_t index;
  bool is_chained;
  step *next;
};

/* Some items of one step. */
typedef struct {
  const step *step;
  span items;
  size_t shifts[OPERANDS]; /* added to the operands' addresses, wrapping */
  /* Bytes of the output that are still needed move first, `distance` towards the start of their buffer. */
  size_t kept_offset, kept_bytes, distance;
} call;

struct kern_model {
  kern_context *ctx;
  arena memory;
  step *first, **steps;
  call *calls;
  size_t *first_calls; /* of each of the team's parts, and then the number of calls */
  team_plan team;
  kern_tensor_info *inputs, *outputs;
  size_t step_count, input_count, output_count, workspace_size;
};

/* Steps that run in turn on each band of the last one's items. */
typedef struct {
  step *const *steps;
  size_t step_count;
  size_t unit, parts, bands; /* parts are whole units of those items, and each has up to so many bands */
} stage;

typedef struct {
  kern_model *model;
  graph *graph;
  arena *scratch; /* the graph's */
  bool is_exact;
  bool is_folding; /* steps then run at once, and their outputs become constants */
  uint64_t folded_work;
  step *last;
  stage *stages;
  size_t stage_count, buffers_end; /* the offset in the workspace at which whole tensors start */
} planner;

typedef struct {
  const char *name; /* or NULL, for that of the kernel's operator */
  const kern_kernel_info *kernel;
  step_function run;
  const void *details; /* copied */
  size_t details_size;
  owned_operator owned; /* the plan takes it, even if adding the step fails */
  operand a, b, y;
  step_division division; /* without `work`, it is taken to be that of streaming the output */
  void (*choose_path)(step *s, size_t items);
  part_place part;
  uint64_t multiply_adds, folding_work; /* both count toward the limit on folding */
  const kern_conv_desc *layer;          /* copied */
} step_request;

#define DETAILS(value) .details = &(value), .details_size = sizeof(value)

kern_status add_step(planner *p, step_request request);
owned_operator owned_binding(binding *bound);
/* Lowers a node whose inputs are constants, so that its output becomes one. */
kern_status fold_node(planner *p, const node *n);

/* For what a step's details point to. */
static inline arena *step_memory(planner *p) { return p->is_folding ? p->scratch : &p->model->memory; }
static inline const kern_machine *model_machine(const planner *p) { return p->model->ctx->table.machine; }
static inline kern_requantize_scheme model_scheme(const planner *p) {
  return p->is_exact ? KERN_REQUANTIZE_TFLITE : KERN_REQUANTIZE_FP32;
}

/* Makes `t` another name for the bytes of `source`. */
void share_storage(tensor *t, tensor *source);
/* The same bytes in another shape. */
kern_status view_of(planner *p, tensor *source, extents shape, tensor **view);
/* Its type, shape and scale. */
kern_status describe_tensor(arena *memory, const tensor *t, kern_tensor_info *info);

/* NULL if the step has no such operand. */
static inline storage_plan *plan_of(const step *s, size_t index) {
  tensor *t = s->operands[index].tensor;
  return t ? &storage_of(t)->plan : NULL;
}
