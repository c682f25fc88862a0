/* Random sizes and values, rich in edge cases, that several operators' kits use. */
#pragma once

#include "testkit/kit.h"

/* Whether to draw this aspect of the shape anew. */
static inline bool redraws(const draw_request *request, unsigned aspect) {
  return !(request->kept >> aspect & 1);
}

size_t draw_channels(const draw_request *request);
size_t draw_pixel_stride(size_t channels, rng *r);
int32_t draw_in_type(kern_type type, rng *r);
double draw_scale(double typical, rng *r);
void draw_requantize(kern_requantize_desc *q, kern_type type, size_t channels, rng *r);
void draw_clamp(bool *clamp, float *min, float *max, rng *r);

/* Adds what the library would make of the descriptor. */
void add_requantize_to_shape(const kern_requantize_desc *q, kern_shape *shape);
/* The layer's zero points and clamp, and that too if it has 8 bits. */
void add_arithmetic_to_shape(const kern_dwconv_desc *layer, const kern_requantize_desc *q, kern_shape *shape);

kern_scale fixed_point_scale(double scale, kern_requantize_scheme scheme);

void fill_bytes(const buffer *b, rng *r);
void fill_floats(const buffer *b, rng *r);
void fill_integers(const buffer *b, int32_t magnitude, rng *r);
/* Replaces a few floats with NaN, infinities or -0. */
void scatter_non_finite(const buffer *b, rng *r);
/* Replaces about half the elements, or all, with the least or greatest value of their type. */
void scatter_extremes(const buffer *b, size_t element_size, bool is_signed, rng *r);
/* The `adjust` of a convolution. */
void adjust_convolution(problem *p, bool for_checking, rng *r);
