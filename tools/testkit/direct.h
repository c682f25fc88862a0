/* For the kits of operators that have no public function, and so call a kernel themselves. */
#pragma once

#include "testkit/kit.h"

/* An instance's `op`. */
typedef struct {
  kern_shape shape;
  const void *constants; /* as the kernel wants them */
  kern_scale scales[KERN_ELEMENTWISE_SCALES];
  kern_constants plain;
  buffer packed;
} direct_kernel;

kern_status direct_create(instance *i);
void direct_destroy(void *op);
