/* One call of a PRODUCT, as its loops share it. Each packed group has a header, which starts with its first
 * sums. */
#pragma once

#include "product/panels.h"

INLINE bool has_flag(const kern_shape *s, kern_product_flag flag) {
  return kern_extended(s)->product_flags & flag;
}

/* Whether a shape has that form, from plugin.h's table. */
INLINE bool has_types(const kern_shape *s, uint32_t weight_types, kern_type output, bool weights_vary) {
  return (weight_types & KERN_TYPE_BIT(kern_extended(s)->weight_type)) &&
         kern_extended(s)->output_type == output && has_flag(s, KERN_PRODUCT_WEIGHTS_VARY) == weights_vary;
}

INLINE bool gives_bytes(const kern_shape *s) {
  return s->type != KERN_TYPE_F32 && kern_extended(s)->output_type == s->type;
}

#ifdef HAS_BYTE_OUTPUTS
INLINE size_t output_size(const kern_shape *s) { return gives_bytes(s) ? 1 : sizeof(float); }
#else
INLINE size_t output_size(const kern_shape *s) { return (void)s, sizeof(float); }
#endif

enum { FEW_ROWS = 8, MOST_STASHED_ROWS = 240, MOST_STEP_UNITS = 8 };

/* Room for a block of rows in the form that the multiply takes. */
typedef struct {
  char *rows;
  size_t pitch;
  kern_row_scale scales[MOST_STASHED_ROWS];
  int32_t sums[MOST_STASHED_ROWS];
} row_stash;

typedef struct {
  const kern_product_args *args;
  size_t units;
  size_t vector_bytes; /* the packed header and weights of one vector of columns; 0 if the weights vary */
  size_t row;          /* the first of the block */
  /* The block's rows as the tiles read them. Tiles move the job's own pointers on. */
  const char *input;
  const kern_row_scale *scales;
  const int32_t *sums; /* NULL, or the pixel terms */
  lanes *partial;
  job job;
  lanes *channel_terms;     /* room for those of a decoded panel */
  bool has_transposed_rows; /* for outliers.h */
} product_call;

/* A matrix that varies is wide if its rows are so many bytes apart that the CPU does not fetch the next. */
enum { WIDE_STRIDE = 512 };

/* How far ahead a few rows fetch such a matrix. They go across a wide one, and down any other. */
INLINE size_t bytes_ahead(size_t stride) { return stride >= WIDE_STRIDE ? 4 * CACHE_LINE : 16 * stride; }

INLINE const char *header_of(const product_call *p, size_t column) {
  static const lanes zeros[MAX_VECTORS];
  return p->vector_bytes ? (const char *)p->args->call.constants + column / LANES * p->vector_bytes
                         : (const char *)zeros;
}

/* Points the job at a group, from a row of the block. */
INLINE job *aim_at(product_call *p, panel group, size_t row) {
  const kern_product_args *a = p->args;
  job *j = &p->job;
  j->first_channel = group.column;
  j->channels = group.columns;
  j->header = header_of(p, group.column);
  j->input = p->input + row * j->input_step;
  j->scales = p->scales ? p->scales + row * j->scale_step : NULL;
  j->pixel_terms = p->sums ? p->sums + row : NULL;
  j->output = (char *)a->output + (p->row + row) * j->output_step + group.column * output_size(j->shape);
  if (a->residual)
    j->residual = (const char *)(a->residual + (p->row + row) * a->residual_stride + group.column);
  j->partial = p->partial;
  j->rows = 1;
  return j;
}

/* `spare` has room for a tile. */
INLINE job job_for(const kern_product_args *a, lanes *spare) {
  return (job){.shape = &a->call.shape->base,
               .activation = a->call.shape->activation,
               .slopes = a->slopes,
               .residual_channels = a->residual_columns,
               .runs = 1,
               .spare = spare,
               .upcoming = (uintptr_t)a->call.constants,
               .output_step = a->output_stride * output_size(&a->call.shape->base),
               .residual_step = a->residual_stride * sizeof(float)};
}
