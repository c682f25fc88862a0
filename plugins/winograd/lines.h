/* How f32_lines.c cuts a kernel into lines and sections. */
#pragma once

#include "taps.h"
#include "winograd/f32_tiles.h"
#include "winograd/line_transforms.h"

/* This builds on the arithmetic. */
#include "winograd/layout.h"

/* The last section ends with its line. Where it overlaps the one before, its weights are zero. */
typedef struct {
  bool is_vertical;
  size_t length, dilation;
  size_t sections, taps; /* of each line, and of each section */
  size_t count, spacing; /* of the lines; the second in pixels */
} lines;

INLINE lines lines_along(const kern_shape *s, bool is_vertical) {
  const size_t length = is_vertical ? s->kernel_height : s->kernel_width,
               sections = divide_up(length, MOST_TAPS);
  return (lines){is_vertical,
                 length,
                 is_vertical ? s->dilation_height : s->dilation_width,
                 sections,
                 divide_up(length, sections),
                 is_vertical ? s->kernel_width : s->kernel_height,
                 is_vertical ? s->dilation_width : s->dilation_height};
}

INLINE size_t multiplies_of(lines l) { return l.count * l.sections * points_for(l.taps); }

NOINLINE lines lines_of(const kern_shape *s) {
  const lines rows = lines_along(s, false), columns = lines_along(s, true);
  if (columns.length < LEAST_TAPS || s->stride_height > 1) return rows;
  if (rows.length < LEAST_TAPS || s->stride_width > 1) return columns;
  return multiplies_of(columns) < multiplies_of(rows) ? columns : rows;
}

INLINE size_t first_tap(const lines *l, size_t section) {
  return min_size(section * l->taps, l->length - l->taps);
}

INLINE products products_of(const kern_shape *s) {
  const lines l = lines_of(s);
  return (products){points_for(l.taps), l.count * l.sections * s->input_channels, s->output_channels,
                    sizeof(vf32)};
}

/* Runs the statement with `taps` as a constant. */
#define WITH_TAPS(l, ...)                                                                                    \
  WITH_CONSTANT(extra, (l).taps - 2, MOST_TAPS - 2, const size_t taps = extra + 2; __VA_ARGS__)
