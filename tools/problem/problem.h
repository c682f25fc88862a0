/* One call of any operator, with its data: what `kern check`, `kern bench` and the tests all run. */
#pragma once

#include "buffer.h"
#include "random.h"

#include <kern/kern.h>

/* Set the description, then call problem_allocate. After that a problem must not be moved. */
typedef struct {
  kern_operator op;
  kern_dwconv_desc dwconv; /* weights are HWC or CHW as it says */
  kern_pointwise_desc pointwise;
  kern_requantize_desc requantize; /* a `channels` other than 0 asks for scales per channel */
  size_t batch, height, width;     /* dwconv. The rows of window are its batch */
  size_t n; /* elements of rmax and requantize, length of window, pixels of pointwise */
  size_t hop;
  uint32_t shift;
  bool no_bias, has_residual;
  bool in_place; /* window's input, or pointwise's residual, is in the output */

  size_t output_height, output_width;
  buffer input, weights, bias, scales, residual, output;
} problem;

/* One image, with `pad` pixels of padding on every side. */
problem square_dwconv(kern_type type, size_t side, size_t channels, uint32_t taps, uint32_t stride,
                      uint32_t pad);

enum { UNTOUCHED_BYTE = 0xA5 };

/* False if the description has no output, or is too large to address. */
bool problem_allocate(problem *p, placement place);
void problem_destroy(problem *p);
/* Values as a network would have them. */
void problem_fill(problem *p, rng *r);
/* Fills the output with UNTOUCHED_BYTE, and with the operand of a call in place. */
void problem_reset_output(const problem *p);
void problem_describe(const problem *p, char *text, size_t capacity);

/* The output is `rows` runs of `length` elements, `stride` apart. */
typedef struct {
  size_t rows, length, stride, element_size;
  bool is_float;
} layout;
layout problem_output_layout(const problem *p);

static inline size_t or_default(size_t value, size_t fallback) { return value ? value : fallback; }
/* Along one axis of a dwconv. */
size_t problem_pad_before(const problem *p, bool vertical);

const char *type_name(kern_type type);
const char *scheme_name(kern_requantize_scheme scheme);
const char *operator_name(kern_operator op);

/* A problem made ready to run in one context. */
typedef struct {
  const problem *problem;
  kern_context *ctx;
  kern_requantizer *requantizer;
  kern_dwconv *dwconv;
  kern_pointwise *pointwise;
  const kern_kernel_info *kernel;
} instance;

kern_status instance_create(const problem *p, kern_context *ctx, instance *made);
kern_status instance_run(const instance *i);
void instance_destroy(instance *i);
