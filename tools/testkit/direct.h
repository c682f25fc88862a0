/* For the kits of operators that have no public function, and so call a kernel themselves. */
#pragma once

#include "testkit/kit.h"

/* An instance's `op`. */
typedef struct {
  union {
    kern_shape shape;
    kern_extended_shape extended;
  };
  const void *constants; /* as the kernel wants them */
  kern_scale *scales;
  kern_product_weights plain; /* other operators have only its base */
  buffer packed, scratch;
} direct_kernel;

kern_status direct_create(instance *i);
/* For a product. This adds the scales of 8-bit outputs. */
kern_status direct_create_with(instance *i, kern_product_weights constants);
void direct_destroy(void *op);
static inline kern_call direct_call(const instance *i, size_t arguments_size) {
  const direct_kernel *k = i->op;
  return (kern_call){arguments_size, &k->extended, k->constants, k->scratch.data};
}

/* Defines name_kit. Its other functions are those of the same names in the file that uses this. */
#define DIRECT_KIT(name, id, types, labeller, describer)                                                     \
  DIRECT_KIT_WITH(name, id, types, labeller, describer, .path = NULL)
#define DIRECT_KIT_WITH(name, id, types, labeller, describer, ...)                                           \
  const operator_kit name##_kit = {KERN_OPERATOR_##id,                                                       \
                                   #name,                                                                    \
                                   (types),                                                                  \
                                   .draw = draw,                                                             \
                                   .shape = shape,                                                           \
                                   .output_layout = output_layout,                                           \
                                   .allocate = allocate,                                                     \
                                   .adjust = adjust,                                                         \
                                   .expect = expect,                                                         \
                                   .label = (labeller),                                                      \
                                   .describe = (describer),                                                  \
                                   .create = direct_create,                                                  \
                                   .run = run,                                                               \
                                   .destroy = direct_destroy,                                                \
                                   .is_called_directly = true,                                               \
                                   __VA_ARGS__}
