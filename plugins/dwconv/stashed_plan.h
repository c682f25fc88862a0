/* What the parts of stashed.h share: the packed layout, and the plan of a call. */
#pragma once

#include "dwconv/repetition.h"
#include "dwconv/view.h"

#define BUNDLE (2 * LANES)
#define MAX_TILE ((size_t)(SIMD_REGISTERS > 8 ? 7 : 3))

typedef struct {
  lanes plane[2];
} entry;

/* Taps run along x in groups, so a kernel of one column is turned on its side. */
INLINE size_t kernel_rows(const kern_shape *shape) { return is_one_column(shape) ? 1 : shape->kernel_height; }
INLINE size_t kernel_columns(const kern_shape *shape) {
  return is_one_column(shape) ? shape->kernel_height : shape->kernel_width;
}

INLINE size_t bundle_size(const kern_shape *shape) {
  return header_size(shape) + kernel_rows(shape) * divide_up(kernel_columns(shape), GROUP) * sizeof(entry);
}

static size_t stashed_size(const kern_shape *shape) {
  return divide_up(shape->output_channels, BUNDLE) * bundle_size(shape);
}

typedef struct {
  decoder decode;
  view v;
  size_t spacing;                 /* pixels from one entry to the next */
  size_t output_step, group_step; /* entries from one output to the next, and from one group of taps */
  size_t groups;
  size_t ahead, pixels_per_bundle;
  bool gathers;
  /* Of the bundle in hand: */
  const char *bundle;
  size_t channel;
  repetition repeated; /* with a multiplier */
} plan;
