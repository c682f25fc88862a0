/* What follows a convolution's own arithmetic: a quantized residual, and an activation. Elementwise kernels
 * do these on each piece of the output while it is in the cache, so they work after any plugin's kernel. */
#pragma once

#include "operators/elementwise.h"
#include "operators/geometry.h"

typedef struct {
  binding *add, *activate; /* either may be NULL */
  kern_activation activation;
  void *operand; /* the slopes, or a table */
} epilogue;

/* For a convolution of this shape. The descriptors may be NULL. On failure too, it must be destroyed. */
kern_status epilogue_create(kern_context *ctx, const kern_shape *shape,
                            const kern_requantize_desc *requantize, const kern_residual_desc *residual,
                            const kern_activation_desc *activation, epilogue *e);
void epilogue_destroy(epilogue *e);

/* In place, on channels `begin` up to `end` of the rectangle's output. */
void epilogue_activate(const epilogue *e, const rectangle *r, size_t begin, size_t end);

/* Little enough output for L2 to hold it beside the inputs, and enough to repay starting a kernel. */
enum { PIECE_BYTES = 96 << 10 };

/* Calls `task` on rectangles of at most `pixels` outputs that together cover `whole`. */
void for_each_piece(const rectangle *whole, size_t pixels, rectangle_task task, void *job);
