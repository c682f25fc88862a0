/* What the testkit knows of an operator. Each has a file in operators/, and a row in the table
 * in problem.c. */
#pragma once

#include "testkit/types.h"

#include <stdio.h>

#define EVERY_TYPE (KERN_TYPE_BIT(KERN_TYPE_F32) | KERN_TYPE_BIT(KERN_TYPE_S8) | KERN_TYPE_BIT(KERN_TYPE_U8))

/* How to draw a random problem. */
typedef struct {
  rng *r;
  kern_type type;
  size_t index;  /* of the case; lengths count up with it */
  uint32_t kept; /* a bit for each aspect of the shape that is to stay as it is; the kit numbers them */
  bool is_rare;  /* draw from all shapes that a plugin might be written for, not just from small ones */
  bool is_large; /* draw a few megabytes of data */
  uint32_t kernel_flags; /* of the kernel that it is for, if any */
} draw_request;

typedef struct {
  kern_operator op;
  const char *name;
  uint32_t types;          /* of KERN_TYPE_BIT */
  bool is_called_directly; /* it has no public function, whose checks and guards would surround the kernel */

  bool can_be_cut; /* it heeds an instance's `is_cut` */

  void (*draw)(problem *p, const draw_request *request);
  /* Close enough to what the library would pass to `accepts`, to try millions of shapes quickly. */
  kern_shape (*shape)(const problem *p);
  layout (*output_layout)(const problem *p);
  /* Everything but the output. */
  void (*allocate)(problem *p, placement place);
  /* NULL, or changes the usual values: to edge values if `for_checking`. */
  void (*adjust)(problem *p, bool for_checking, rng *r);
  expectation (*expect)(const problem *p, size_t row, size_t index, float_order order);

  void (*label)(const problem *p, FILE *to);    /* short, for benchmarks */
  void (*describe)(const problem *p, FILE *to); /* enough to repeat a failure */
  size_t (*multiply_adds)(const problem *p);    /* for each output; NULL if it is no convolution */

  kern_status (*create)(instance *i);
  kern_status (*run)(const instance *i);
  void (*destroy)(void *op); /* or NULL */
  /* The kernel whose loops a run would use now, and why. NULL if that is always the instance's. */
  const kern_kernel_info *(*path)(const instance *i, const char **reason);
} operator_kit;
