#include "scalar/scalar.h"

#include <string.h>

static void matmul(const kern_call *call) {
  const kern_matmul_args *m = (const kern_matmul_args *)call;
  for (size_t i = 0; i < m->rows; i++)
    for (size_t j = 0; j < m->columns; j++) {
      const float *a = (const float *)m->a + i * m->a_row_stride,
                  *b = (const float *)m->b + j * m->b_column_stride;
      float sum = 0;
      for (size_t k = 0; k < m->depth; k++)
        sum = multiply_add(sum, a[k * m->a_depth_stride], b[k * m->b_depth_stride]);
      ((float *)m->output)[i * m->output_stride + j] = sum;
    }
}

const kern_kernel scalar_matmul = {sizeof(kern_kernel), "matmul", KERN_OPERATOR_MATMUL, F32_TYPE,
                                   .run = matmul};

INLINE void transpose_planes(kern_transpose_args t, size_t size) {
  for (size_t plane = 0; plane < t.planes; plane++)
    for (size_t j = 0; j < t.columns; j++)
      for (size_t i = 0; i < t.rows; i++)
        memcpy((char *)t.output + plane * t.output_plane_step + j * t.output_step + i * size,
               (const char *)t.input + plane * t.input_plane_step + i * t.input_step + j * size, size);
}

/* The vector plugin has no kernel for this, so the common sizes are constants here. */
static void transpose(const kern_call *call) {
  const kern_transpose_args *t = (const kern_transpose_args *)call;
  if (t->element_bytes == 1)
    transpose_planes(*t, 1);
  else if (t->element_bytes == 4)
    transpose_planes(*t, 4);
  else
    transpose_planes(*t, t->element_bytes);
}

const kern_kernel scalar_transpose = {sizeof(kern_kernel), "transpose", KERN_OPERATOR_TRANSPOSE,
                                      .run = transpose};
