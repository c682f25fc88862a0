/* The planner, to which operators add their steps. */
#pragma once

#include "model/plan/plan.h"
#include "model/weights/store.h"

/* What all the plans of a model have in common. */
typedef struct {
  kern_context *ctx;
  bool is_exact, is_fast;
  bool rescales_in_floats; /* its format's reference does */
  bool has_fixed_point;    /* it is exact, in a format whose reference rescales integers without floats */
  bool keeps_constants;    /* whether its constants and its programs outlast its plans */
  bool has_open_axes;
  bool has_fixed_sizes;   /* it has one plan, which loading makes */
  bool plans_placeholder; /* while it plans for sizes that no run is likely to have, only to show the steps */
  uint64_t stored_bytes;  /* of its files */
  size_t most_memory;     /* kern_model_options.max_memory */
  weight_store packed_weights;
} plan_settings;

/* An empty one, for a program, a plan or what is needed to make them. */
static inline arena arena_for_plans(const plan_settings *s) {
  return (arena){.left = arena_for_file(s->stored_bytes).left + s->most_memory / 16};
}

/* Steps that run in turn on each band of the last one's items. */
typedef struct {
  step *const *steps;
  size_t step_count;
  size_t grain, parts, bands; /* parts are whole grains of those items, and each has up to so many bands */
} stage;

/* What may yet be spent on computing constants. The run computes those that would take more. */
typedef struct {
  uint64_t work, bytes;
  uint64_t largest_bytes; /* of a result that is much larger than its inputs */
  bool is_exceeded;       /* by the last step, which was therefore refused */
} fold_budget;

typedef struct planner {
  plan_settings *settings;
  graph *graph;
  plan *plan;          /* NULL while compiling */
  arena *scratch;      /* lasts while planning does */
  weight_store *store; /* lasts as long as the plan, or longer */
  node_origin origin;  /* of the node whose steps are being added */
  bool is_folding;     /* steps then run at once, and their outputs become constants */
  bool describes_steps;
  bool is_nested; /* its plan is made while compiling, and runs within a step of another, on one thread */
  bool needs_same_bits; /* as that node says */
  fold_budget *budget;  /* NULL while whatever is folded has to be */

  struct storage **storages; /* by the tensors' ids */
  size_t storage_count, check_count;
  unsigned use_count_round;
  step **steps; /* until the plan gets its own list */
  stage *stages;
  size_t stage_count, buffers_end; /* the offset in the workspace at which whole tensors start */
} planner;

typedef struct {
  const operand *items;
  size_t count;
} operand_list;

/* The list lasts to the end of the enclosing block. */
#define OPERANDS(...)                                                                                        \
  ((operand_list){(const operand[]){__VA_ARGS__}, COUNT_OF(((const operand[]){__VA_ARGS__}))})

typedef struct {
  const char *name;               /* or NULL, for that of the kernel's operator */
  const binding *bound;           /* NULL, or its kernel, which also tells its scratch */
  const kern_kernel_info *kernel; /* for a step that runs others */
  step_function run;
  const void *details; /* copied */
  size_t details_size;
  owned_operator owned; /* the plan takes it, even if adding the step fails */
  operand_list inputs, outputs;
  size_t scratch_bytes;   /* the kernel's come after these */
  step_division division; /* without `work`, it is taken to be that of streaming the first output */
  void (*choose_path)(step *s, size_t items);
  part_place part, slice;
  bool can_run_in_place;
  uint64_t multiply_adds, folding_work; /* both count toward a fold_budget */
  const kern_conv_desc *layer;          /* copied */
} step_request;

#define DETAILS(value) .details = &(value), .details_size = sizeof(value)

kern_status add_step(planner *p, step_request request);
/* From the planner's store, which gets it if it has none such. */
kern_status find_kernel(planner *p, kernel_desc desc, const binding **found);
/* A step with that kernel. */
kern_status add_kernel_step(planner *p, kernel_desc desc, step_request request);
/* A step with a kernel of its own, which the plan takes. */
kern_status add_step_with(planner *p, binding *own, step_request request);

/* A step that reads all of `t`, and calls fail_check if the steps after it could not use those values. Of the
 * request it takes the function and the details. */
kern_status add_check(planner *p, tensor *t, step_request request);
owned_operator owned_binding(binding *bound);

/* Adds the node's steps. */
kern_status lower_node(planner *p, const node *n);
/* For a step's scratch. It cannot overflow, but stops just past what a workspace can hold. */
#define MOST_WORKSPACE_BYTES (SIZE_MAX > UINT32_MAX ? SIZE_MAX >> 20 : SIZE_MAX >> 1)
static inline size_t bytes_of(uint64_t count, size_t size) {
  return count > MOST_WORKSPACE_BYTES / size ? MOST_WORKSPACE_BYTES + 1 : (size_t)count * size;
}

/* For what a step's details point to. */
static inline arena *step_memory(planner *p) { return p->is_folding ? p->scratch : &p->plan->memory; }
static inline kern_context *context_of(const planner *p) { return p->settings->ctx; }
static inline const kern_machine *machine_of(const planner *p) { return context_of(p)->table.machine; }
/* That can share its steps. */
static inline size_t threads_of(const planner *p) {
  return p->is_nested ? 1 : min_size(context_of(p)->threads.count, MOST_MEMBERS);
}
/* Whether a node's floats get the fast mode. */
static inline bool allows_16_bits(const planner *p, const node_origin *origin) {
  return (p->settings->is_fast || origin->is_float16) && !origin->keeps_floats && !p->settings->is_exact &&
         !p->is_folding;
}
static inline kern_requantize_scheme scheme_of(const planner *p) {
  return p->settings->has_fixed_point ? KERN_REQUANTIZE_TFLITE : KERN_REQUANTIZE_FP32;
}

/* Makes one if the tensor has none yet. */
kern_status storage_of(planner *p, const tensor *t, struct storage **found);
/* Makes `t` another name for the bytes of `source`. */
kern_status share_storage(planner *p, tensor *t, const tensor *source);
/* The same bytes in another shape. */
kern_status view_of(planner *p, const tensor *source, extents shape, tensor **view);
/* Likewise, with the type and the scale of `like`. */
kern_status retyped_view(planner *p, const tensor *source, const tensor *like, extents shape, tensor **view);
/* Sets the type, shape, size and scale. Complex values show as floats, with one more axis. */
kern_status describe_tensor(arena *memory, const tensor *t, kern_tensor_info *info);
