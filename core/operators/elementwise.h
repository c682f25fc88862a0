/* The elementwise operators, which end convolutions and are steps of models. plugin.h defines them. */
#pragma once

#include "base/sizes.h"
#include "operators/binding.h"

#include <float.h>

/* What one step of an 8-bit value stands for, and the value that stands for 0. */
typedef struct {
  double scale;
  int32_t zero_point;
} quantization;

/* Converters give a tensor that was always 0 a scale near the smallest float, so all of these occur. */
static inline bool is_usable_scale(double scale) { return scale >= FLT_TRUE_MIN && scale <= FLT_MAX; }

typedef struct {
  kern_operator op;
  kern_type type;
  float min, max; /* the clamp of ADD, SUBTRACT and MULTIPLY; in steps if they are quantized */
  kern_requantize_scheme scheme;
  quantization a, b, output;
  bool may_round_otherwise; /* a SOFTMAX need not give the same bits on every ISA */
} elementwise_desc;

/* Destroy it with binding_destroy. */
kern_status elementwise_create(kern_context *ctx, const elementwise_desc *desc, binding **op);

/* Fills in the size, the shape and the constants. */
static inline void elementwise_run(const binding *op, kern_elementwise_args args) {
  args.struct_size = sizeof args;
  args.shape = &op->shape;
  args.constants = op->constants;
  if (args.a_stride == args.length && args.output_stride == args.length &&
      (args.b_stride == args.length || args.b == NULL || op->shape.op == KERN_OPERATOR_LOOKUP) &&
      op->shape.op != KERN_OPERATOR_SOFTMAX) { /* dense rows are one long row */
    args.length *= args.rows;
    args.rows = 1;
  }
  op->kernel->code.elementwise(&args);
}

/* A binding of UNARY, or of a later operator without constants. The clamp is BINARY's. */
typedef struct {
  kern_operator op;
  kern_function function;
  kern_type type, output_type;
  float min, max;
  const char *kernel;  /* NULL, or the name of the one to take */
  quantization output; /* of KERN_FUNCTION_QUANTIZE */
} family_desc;

kern_status family_create(kern_context *ctx, const family_desc *desc, binding **op);

enum { TABLE_BYTES = 256 };

typedef struct {
  kern_function function;
  kern_type input_type, output_type;
  quantization input, output;
  /* As dequantizing, the function and KERN_FUNCTION_QUANTIZE would. Otherwise the true result is rounded
   * once, with ties away from zero. */
  bool rounds_as_floats;
} table_desc;

/* A table for LOOKUP. It saturates. A NaN gives the lowest value. */
void fill_table(const table_desc *desc, uint8_t table[TABLE_BYTES]);
