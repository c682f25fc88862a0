/* The product of rows and constant weights, which plugin.h defines. It has no public function. */
#pragma once

#include "operators/epilogue.h"

typedef struct {
  /* Its window makes the depth. It has the output's type, the bias and all that follows the sums. */
  const kern_conv_desc *layer;
  bool rounds_once; /* as for conv_create */
  kern_type input_type, weight_type;
  kern_precision precision;
  size_t block_size, typical_rows; /* a block of 0 is the whole depth */
  /* Without the bias and the scales of 8-bit outputs. Floats may be NULL, for choosing. */
  kern_product_weights weights;
  size_t zero_point_count;
} product_desc;

typedef struct {
  binding bound;
  kern_shape window; /* the layer's shape as a convolution */
  epilogue epilogue;
  bool has_host_epilogue;
} product;

/* The kernel that would take the layer. It is NULL if the kernel of a convolution is to keep it. */
kern_status product_kernel_for(kern_context *ctx, const product_desc *desc, const table_kernel **kernel);
kern_status product_create(kern_context *ctx, const product_desc *desc, product **made);
void product_destroy(void *op);

/* It fills in the call, but for its scratch. An 8-bit residual passes for one of floats, with its own stride.
 */
void product_run(const product *op, kern_product_args *args);

/* ---- For any kernel of a product ---- */

/* A product of that depth and those columns, with no epilogue. */
kern_extended_shape product_shape(kern_type input, kern_type weights, kern_type output, size_t depth,
                                  size_t columns);

/* Whether it takes over from the kernel that an older operator's shape would get, as plugin.h says. */
bool takes_over(const kernel_table *table, const table_kernel *kernel, const kern_shape *former);

static inline size_t column_step_of(const binding *bound) {
  return bound->kernel->code.column_step ? bound->kernel->code.column_step : KERN_POINTWISE_CHANNEL_STEP;
}
static inline void enter_kernel(const binding *bound) {
  if (bound->kernel->code.enter) bound->kernel->code.enter(&bound->shape);
}
static inline void leave_kernel(const binding *bound) {
  if (bound->kernel->code.leave) bound->kernel->code.leave();
}
