/* The calls that differ between oneDNN 2 and 3, in one form. */
#pragma once

#include <dnnl.h>
#include <stdbool.h>
#include <stddef.h>

/* A stored_layout owns a memory descriptor, and a memory_layout refers to one. */
#if DNNL_VERSION_MAJOR >= 3
typedef const_dnnl_memory_desc_t memory_layout;
typedef dnnl_memory_desc_t stored_layout;
#  define LAYOUT_OF(stored) (stored)
#  define store_layout dnnl_memory_desc_create_with_tag
#  define release_layout(stored) dnnl_memory_desc_destroy(stored)
#  define append_sum(after) dnnl_post_ops_append_sum(after, 1, 0, dnnl_data_type_undef)
#  define append_clamp(after, min, max) dnnl_post_ops_append_eltwise(after, dnnl_eltwise_clip, min, max)
#else
typedef const dnnl_memory_desc_t *memory_layout;
typedef dnnl_memory_desc_t stored_layout;
#  define LAYOUT_OF(stored) (&(stored))
#  define store_layout dnnl_memory_desc_init_by_tag
#  define release_layout(stored) ((void)0)
#  define append_sum(after) dnnl_post_ops_append_sum(after, 1)
#  define append_clamp(after, min, max) dnnl_post_ops_append_eltwise(after, 1, dnnl_eltwise_clip, min, max)
#endif

/* Version 3 takes the scales as an argument of each run, and adds the bias after scaling. */
#define SCALES_AT_RUN_TIME (DNNL_VERSION_MAJOR >= 3)

static inline void set_scales(dnnl_primitive_attr_t attributes, size_t count, const float *scales,
                              bool has_groups) {
#if SCALES_AT_RUN_TIME
  (void)count, (void)scales;
  dnnl_primitive_attr_set_scales_mask(attributes, DNNL_ARG_WEIGHTS, has_groups ? 3 : 1); /* for each output */
#else
  (void)has_groups;
  dnnl_primitive_attr_set_output_scales(attributes, (dnnl_dim_t)count, 1 << 1, scales);
#endif
}

typedef struct {
  memory_layout source, weights, bias, target;
  dnnl_dims_t stride, gaps, pad_before, pad_after;
} geometry;

static inline bool choose_convolution(dnnl_primitive_desc_t *chosen, dnnl_engine_t engine, const geometry *g,
                                      const_dnnl_primitive_attr_t attributes) {
#define ARGUMENTS                                                                                            \
  dnnl_forward_inference, dnnl_convolution_direct, g->source, g->weights, g->bias, g->target, g->stride,     \
      g->gaps, g->pad_before, g->pad_after
#if DNNL_VERSION_MAJOR >= 3
  return !dnnl_convolution_forward_primitive_desc_create(chosen, engine, ARGUMENTS, attributes);
#else
  dnnl_convolution_desc_t desc;
  return !dnnl_dilated_convolution_forward_desc_init(&desc, ARGUMENTS) &&
         !dnnl_primitive_desc_create(chosen, &desc, attributes, engine, NULL);
#endif
#undef ARGUMENTS
}

static inline bool choose_inner_product(dnnl_primitive_desc_t *chosen, dnnl_engine_t engine,
                                        const geometry *g, const_dnnl_primitive_attr_t attributes) {
#define ARGUMENTS dnnl_forward_inference, g->source, g->weights, g->bias, g->target
#if DNNL_VERSION_MAJOR >= 3
  return !dnnl_inner_product_forward_primitive_desc_create(chosen, engine, ARGUMENTS, attributes);
#else
  dnnl_inner_product_desc_t desc;
  return !dnnl_inner_product_forward_desc_init(&desc, ARGUMENTS) &&
         !dnnl_primitive_desc_create(chosen, &desc, attributes, engine, NULL);
#endif
#undef ARGUMENTS
}

/* The window is as large as the stride. */
static inline bool choose_pooling(dnnl_primitive_desc_t *chosen, dnnl_engine_t engine, const geometry *g) {
#define ARGUMENTS                                                                                            \
  dnnl_forward_inference, dnnl_pooling_avg_exclude_padding, g->source, g->target, g->stride, g->stride,      \
      g->gaps, g->pad_before, g->pad_after
#if DNNL_VERSION_MAJOR >= 3
  return !dnnl_pooling_forward_primitive_desc_create(chosen, engine, ARGUMENTS, NULL);
#else
  dnnl_pooling_v2_desc_t desc;
  return !dnnl_pooling_v2_forward_desc_init(&desc, ARGUMENTS) &&
         !dnnl_primitive_desc_create(chosen, &desc, NULL, engine, NULL);
#endif
#undef ARGUMENTS
}
