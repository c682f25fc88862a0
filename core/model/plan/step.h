/* A step: one kernel, or one copy, over whole tensors. README.md defines the words. */
#pragma once

#include "model/graph/graph.h"
#include "model/weights/store.h"
#include <stdatomic.h>

typedef struct {
  size_t begin, end;
} span;

typedef struct step step;

/* A bit for each output of a plan. The last stands for all later ones too. */
typedef uint64_t output_set;
static inline output_set output_bit(size_t index) { return UINT64_C(1) << min_size(index, 63); }
#define ALL_OUTPUTS UINT64_MAX

/* Why a run ends early: it is cancelled, or a check has found something wrong. */
typedef struct {
  const atomic_bool *is_cancelled; /* or NULL */
  const step *check;               /* NULL while all is well */
  char cause[128];
} run_failure;
static inline bool must_stop(const run_failure *f) {
  return f->check || (f->is_cancelled && atomic_load_explicit(f->is_cancelled, memory_order_relaxed));
}

typedef struct {
  /* Where each tensor starts. If a buffer holds only some of a tensor's rows, that is where it would start,
   * so only the bytes of the items may be touched. */
  char *const *inputs, *const *outputs; /* the second list follows the first */
  span items;                           /* not empty */
  void *scratch;                        /* as many bytes as the step asked for, aligned to 64 */
  run_failure *failure;
} step_args;

typedef void (*step_function)(const step *s, const step_args *args);

typedef enum { NOWHERE, IN_WORKSPACE, IN_INPUT, IN_OUTPUT, IN_CONSTANT } memory_area;

/* Where a step finds a tensor. */
typedef struct {
  memory_area area;
  size_t index, offset; /* which input or output, and bytes from its start */
  const char *constant;
} location;

/* A tensor as one step sees it. */
typedef struct {
  tensor *tensor;   /* NULL if it is left out */
  size_t pitch;     /* bytes from one item, or pixel, to the next */
  bool is_itemwise; /* whether each item touches only its own stretch of it, and all together cover it */
  bool allows_gaps; /* whether the step works with any larger pitch too */
  bool is_optional; /* of the last of several outputs: its address is NULL in a run that does not need it */

  /* The planner sets these. Only `place` outlasts planning. */
  struct storage *storage;
  location place;
} operand;

enum { MOST_OPERANDS = 16 }; /* of one step */

static inline operand whole(tensor *t) { return (operand){.tensor = t}; }
static inline operand in_items_of(size_t bytes, tensor *t) {
  return (operand){t, bytes, .is_itemwise = true};
}
/* In these two, the tensor may be NULL. */
static inline operand in_rows(tensor *t) { return in_items_of(t ? last_dim(t) * element_size(t) : 0, t); }
static inline operand in_pixels(tensor *t) {
  return (operand){t, in_rows(t).pitch, true, .allows_gaps = true};
}

/* Steps on images keep pace with each other best if all are cut between the images' rows. A tensor of four
 * axes is taken for such images, which affects only speed. 0 for any other. */
static inline size_t image_rows(size_t rank, const size_t *dims) {
  return rank == 4 && dims[1] > 1 ? dims[0] * dims[1] : 0;
}

/* How a step's work can be cut, and what that costs, in work as machine/threads.h measures it. */
typedef struct {
  size_t items;
  size_t grain; /* spans start at multiples of it. 0 stands for 1 */
  /* The items of the first input that some items read. NULL if they are the same. Neither end may go down as
   * the items go up. */
  span (*reads)(const step *s, span items);
  uint64_t work, work_per_call;
} step_division;

/* Where all of one of a copy's tensors lies in the other: side by side from `offset`, or if `pitch` is not 0,
 * in pixels of `pixel_bytes`. */
typedef struct {
  bool exists;
  size_t offset, pixel_bytes, pitch;
} part_place;

struct step {
  step_function run;
  void *details;     /* its own struct */
  operand *operands; /* the inputs, and then the outputs. A step without outputs is a check */
  size_t input_count, operand_count;
  output_set users;          /* the outputs that need it */
  output_set optional_users; /* those that need its optional output; else ALL_OUTPUTS */
  size_t scratch_bytes;
  step_division division;
  /* NULL, or called once the pitches are final, with the number of items in a typical call. */
  void (*choose_path)(step *s, size_t items);
  part_place part, slice; /* the input in the output, and the output in the input */
  const binding *bound;   /* NULL, or its kernel */
  owned_operator owned;
  node_origin origin;
  kern_step_info *info; /* NULL unless the plan describes its steps */
  size_t index;
  bool is_chained;
  bool can_run_in_place; /* its first output may start where its first input does */
  step *next_owner;
};

static inline operand *first_output(const step *s) { return &s->operands[s->input_count]; }
static inline bool has_one_output(const step *s) { return s->operand_count == s->input_count + 1; }
