/* The part of stashed.h that copies an input row into the ring. */
#pragma once

#include "dwconv/stashed_plan.h"

/* A row of bundles: column c, if it is below `width`, is at `origin + c * step`. Columns left of the image
 * have wrapped around to huge values, so addresses are integers. */
typedef struct {
  uintptr_t origin;
  size_t step, width;
  size_t ahead; /* bytes to the line that is worth prefetching */
} line;

INLINE pixel take_pixel(const decoder *decode, const line *from, size_t *column, uintptr_t *address) {
  const uint8_t *at = (const uint8_t *)*address; // NOLINT(performance-no-int-to-ptr)
  *address += from->step;
  if (__builtin_expect((*column)++ >= from->width, 0)) return padding_pixel(decode);
  prefetch(at, from->ahead);
  return load_pixel(decode, at);
}

INLINE void fill_spaced(const plan *p, line from, size_t column, size_t count, entry *to, size_t spacing) {
  const decoder decode = p->decode;
  uintptr_t address = from.origin + column * from.step;
  pixel taps[GROUP];
  UNROLLED (i, GROUP - spacing) taps[i + spacing] = take_pixel(&decode, &from, &column, &address);
  for (const entry *end = to + count; to != end; to++) {
    UNROLLED (i, GROUP)
      taps[i] = i + spacing < GROUP ? taps[i + spacing] : take_pixel(&decode, &from, &column, &address);
    make_entry(taps, to->plane);
  }
}

INLINE void fill(const plan *p, line from, size_t column, size_t count, entry *to) {
  WITH_CONSTANT(spacing, p->spacing, GROUP,
                if (GROUP % spacing == 0) fill_spaced(p, from, column, count, to, spacing));
}

/* For a multiplier, or fewer channels than a bundle: whole bundles are put together first. */
NOINLINE void fill_gathered(const plan *p, line from, size_t column, size_t count, entry *to) {
  enum { PART = 16 };
  _Alignas(CACHE_LINE)
      element bundles[PART * GROUP + 1][BUNDLE]; /* one to spare, since a bundle may be half of a shuffle */
  if (STORES_DIRECTLY && p->v.shape->output_channels < BUNDLE)
    memset(bundles, 0, sizeof bundles); /* the spare lanes must not hold denormals, which are slow */
  const size_t multiplier = p->v.shape->multiplier, channels = p->v.shape->output_channels;
  /* Before this column, reading past a pixel stays inside the row. */
  const size_t overlong = multiplier > 1 ? pixels_to_read_past(&p->repeated, from.width, from.step)
                          : from.step == channels * sizeof(element)
                              ? from.width - min_size(from.width, p->pixels_per_bundle)
                              : 0;
  for (size_t done = 0; done < count; done += PART, column += PART * p->spacing) {
    const size_t entries = min_size(PART, count - done), pixels = (entries - 1) * p->spacing + GROUP;
    for (size_t x = 0; x < pixels; x++) {
      if (column + x >= from.width) continue;
      const element *input =
          (const element *)(from.origin + (column + x) * from.step); // NOLINT(performance-no-int-to-ptr)
      element *bundle = bundles[x];
      if (multiplier > 1)
        repeat_pixel(&p->repeated, (const char *)input, column + x < overlong, sizeof bundles[0], bundle);
      else if (column + x < overlong)
        memcpy(bundle, input, sizeof bundles[0]);
      else
        copy_short(bundle, input, channels % BUNDLE * sizeof(element));
    }
    const line gathered = {(uintptr_t)bundles - column * sizeof bundles[0], sizeof bundles[0], from.width, 0};
    fill(p, gathered, column, entries, to + done);
  }
}

/* `count` entries of padded row `y`, from padded column `x`. */
INLINE void stash_row(const plan *p, size_t y, size_t x, size_t count, entry *to) {
  const view *v = &p->v;
  const size_t row = y - v->y.pad;
  const line from = {(uintptr_t)v->input + row * v->y.input_step +
                         (v->shape->multiplier > 1 ? 0 : p->channel) * sizeof(element),
                     v->x.input_step, row < v->y.inputs ? v->x.inputs : 0, p->ahead};
  if (p->gathers)
    fill_gathered(p, from, x - v->x.pad, count, to);
  else
    fill(p, from, x - v->x.pad, count, to);
}
