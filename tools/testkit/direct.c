#include "testkit/direct.h"

#include "testkit/draw.h"
#include "testkit/problem.h"

#include <stdlib.h>
#include <string.h>

kern_status direct_create(instance *i) {
  return direct_create_with(
      i, (kern_product_weights){.base = {i->problem->weights.data, i->problem->bias.data, NULL}});
}

kern_status direct_create_with(instance *i, kern_product_weights constants) {
  const problem *p = i->problem;
  direct_kernel *k = i->op = checked_calloc(1, sizeof *k);
  k->extended = problem_shape(p);
  k->shape.large_scales = false;
  k->scales = checked_calloc(k->shape.output_channels + KERN_ELEMENTWISE_SCALES, sizeof *k->scales);
  for (size_t s = 0; p->scales.data && s < k->shape.output_channels; s++) {
    k->scales[s] = fixed_point_scale(p->requantize.scales[s], p->requantize.scheme);
    k->shape.large_scales |= k->scales[s].shift < 32;
  }
  k->plain = constants;
  k->plain.base.scales = k->scales;
  k->constants = &k->plain;
  i->kernel = kern_kernel_for(i->ctx, &k->shape);
  const kern_kernel *code = kern_kernel_code(i->kernel);
  if (code && code->pack && !(p->product.flags & KERN_PRODUCT_WEIGHTS_VARY)) {
    k->packed = buffer_create(code->packed_size(&k->shape), PLACE_ALIGNED);
    code->pack(&k->shape, &k->plain.base, k->packed.data);
    k->constants = k->packed.data;
  }
  if (code && code->scratch_size) { /* whole cache lines, so that it starts at one and ends at a guard page */
    k->scratch = buffer_create((code->scratch_size(&k->shape) + 63) / 64 * 64, PLACE_BEFORE_GUARD);
    memset(k->scratch.data, UNTOUCHED_BYTE, k->scratch.bytes);
  }
  return KERN_OK;
}

void direct_destroy(void *op) {
  buffer_destroy(&((direct_kernel *)op)->packed);
  buffer_destroy(&((direct_kernel *)op)->scratch);
  free(((direct_kernel *)op)->scales);
  free(op);
}
