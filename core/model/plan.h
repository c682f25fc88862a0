/* A model as steps, and the planner that layers add them to. */
#pragma once

#include "model/graph.h"

/* What a step does to its tensors a, b and y. `details` is the step's own struct. */
typedef void (*step_function)(const void *details, const char *a, const char *b, char *y);

/* An operator that a step owns, or nothing. */
typedef struct {
  void *op;
  void (*destroy)(void *op);
} owned_operator;

enum { OPERAND_A, OPERAND_B, OPERAND_Y, OPERANDS };
enum { WORKSPACE_ALIGNMENT = 64 };

typedef struct step {
  step_function run;
  const void *details;
  location places[OPERANDS];
  owned_operator owned;
  kern_step_info info;
  struct step *next;
  tensor *tensors[OPERANDS]; /* only while loading */
} step;

struct kern_model {
  kern_context *ctx;
  arena memory;
  step *first, **steps;
  kern_tensor_info *inputs, *outputs;
  size_t step_count, input_count, output_count, workspace_size;
};

typedef struct {
  kern_model *model;
  arena *scratch; /* the graph's */
  bool is_exact;
  bool is_folding; /* steps then run at once, and their outputs become constants */
  uint64_t folded_work;
  step *last;
} planner;

typedef struct {
  const char *name; /* or NULL, for that of the kernel's operator */
  const kern_kernel_info *kernel;
  step_function run;
  const void *details; /* copied */
  size_t details_size;
  owned_operator owned; /* the plan takes it, even if adding the step fails */
  tensor *a, *b, *y;    /* a and b may be NULL */
  uint64_t multiply_adds, other_work;
  const kern_conv_desc *layer; /* copied */
} step_request;

#define DETAILS(value) .details = &(value), .details_size = sizeof(value)

kern_status add_step(planner *p, step_request request);
owned_operator owned_binding(binding *bound);

/* For what a step's details point to. */
static inline arena *step_memory(planner *p) { return p->is_folding ? p->scratch : &p->model->memory; }
static inline threads *model_threads(const planner *p) { return &p->model->ctx->threads; }
static inline kern_requantize_scheme model_scheme(const planner *p) {
  return p->is_exact ? KERN_REQUANTIZE_TFLITE : KERN_REQUANTIZE_FP32;
}

/* Makes `t` another name for the bytes of `source`. */
void share_storage(tensor *t, tensor *source);
/* The same bytes in another shape. */
kern_status view_of(planner *p, tensor *source, extents shape, tensor **view);
/* Without its name. */
kern_status describe_tensor(arena *memory, const tensor *t, kern_tensor_info *info);
