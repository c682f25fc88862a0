/* The two functions of each kind of node, by the file that has them. resolve.c has checked what kinds.c says
 * of the inputs. A `fold_` function computes a constant without steps. */
#pragma once

#include "model/plan.h"

#include <math.h>

/* window.c */
/* Sets the output's shape from the image, the window and `channels`, and turns SAME into amounts
 * of padding. */
kern_status infer_window(node *n, size_t channels);

/* convolution.c */
kern_status infer_convolution(node *n);
kern_status infer_fully_connected(node *n);
kern_status lower_convolution(planner *p, const node *n);
/* Whether the node must multiply its sums by all 53 bits of their scale, as LiteRT's reference
 * FULLY_CONNECTED does. */
bool rounds_as_double(const planner *p, const node *n);

/* pooling.c */
kern_status infer_pool(node *n);
kern_status infer_reduction(node *n);
kern_status lower_pool(planner *p, const node *n);
kern_status lower_mean(planner *p, const node *n);
/* A bit for each axis that a MEAN or REDUCE_PROD names, once its shape is inferred. */
uint32_t reduced_axes(const node *n);

/* binary.c */
static inline elementwise_desc unclamped(kern_operator op) {
  return (elementwise_desc){.op = op, .min = -INFINITY, .max = INFINITY};
}
kern_status infer_binary(node *n);
kern_status lower_binary(planner *p, const node *n);
/* y = op(a, b), with either input broadcast. Of `desc` it takes the operator and the clamp. */
kern_status add_binary(planner *p, elementwise_desc desc, tensor *a, tensor *b, tensor *y);
/* The same with a number for b, in F32. */
kern_status add_binary_with_number(planner *p, elementwise_desc desc, tensor *a, float number, tensor *y);
/* In elements, along an axis of the output; 0 if the input is broadcast there. */
size_t broadcast_stride(const extents *input, const extents *output, size_t axis);

/* unary.c */
kern_status infer_same_shape(node *n);
kern_status infer_conversion(node *n);
kern_status lower_relu(planner *p, const node *n);
kern_status lower_lookup(planner *p, const node *n); /* its second input is the table */
typedef struct {
  float min, max;
} float_range;
float_range relu_bounds(const node *n);
kern_status lower_leaky_relu(planner *p, const node *n);
kern_status lower_curve(planner *p, const node *n);
kern_status lower_swish(planner *p, const node *n);
kern_status lower_conversion(planner *p, const node *n);
/* y is the entry of the table that the byte x names. */
kern_status add_lookup(planner *p, const uint8_t entries[TABLE_BYTES], tensor *x, tensor *y);
/* y gets the values of x, in its own type and scale. */
kern_status add_conversion(planner *p, tensor *x, tensor *y);
/* A float constant with the values of an 8-bit one, which may have a scale for each channel. */
kern_status dequantize_constant(planner *p, const tensor *from, tensor *to);
/* The 8-bit value nearest to a bound of an activation, or for F32 the bound itself. */
float bound_in(const tensor *t, float bound);

/* softmax.c */
kern_status lower_softmax(planner *p, const node *n);

/* resize.c */
kern_status infer_resize(node *n);
kern_status lower_resize(planner *p, const node *n);

/* reshape.c */
kern_status infer_reshape(node *n);
kern_status infer_squeeze(node *n);
kern_status infer_expand_dims(node *n);
kern_status lower_as_alias(planner *p, const node *n);
kern_status insert_axis(extents *shape, int64_t given, size_t size, size_t *axis);

/* rearrange.c */
kern_status infer_transpose(node *n);
kern_status infer_tile(node *n);
kern_status infer_depth_to_space(node *n);
kern_status lower_as_copy(planner *p, const node *n);

/* slice.c */
kern_status infer_strided_slice(node *n);
kern_status infer_slice(node *n);

/* join.c */
kern_status infer_pad(node *n);
kern_status lower_pad(planner *p, const node *n);
kern_status infer_join(node *n);
kern_status lower_join(planner *p, const node *n);

/* batch_blocks.c */
kern_status infer_batch_blocks(node *n);
kern_status lower_batch_blocks(planner *p, const node *n);

/* integers.c */
kern_status infer_shape_of(node *n);
kern_status infer_gather(node *n);
kern_status fold_shape_of(planner *p, const node *n);
kern_status fold_cast(planner *p, const node *n);
kern_status fold_gather(planner *p, const node *n);
kern_status fold_product(planner *p, const node *n);
kern_status fold_integers(planner *p, const node *n);
